name: gdd
on:
  # The base's copy of this file runs, so a request cannot edit it. Never run a request's code here.
  pull_request_target:
    types: [opened, reopened, synchronize, edited]
permissions:
  contents: read
jobs:
  attested:
    runs-on: ubuntu-latest
    container: rust:1
    steps:
      - name: Check that signed approvals cover the request
        env:
          GDD_SOURCE: {source}
          SERVER: ${{ github.server_url }}
          LOGIN: x-access-token:${{ github.token }}
          URL: ${{ github.event.pull_request.base.repo.clone_url }}
          FORK: ${{ github.event.pull_request.head.repo.clone_url }}
          DEFAULT: ${{ github.event.repository.default_branch }}
          BASE: ${{ github.event.pull_request.base.ref }}
          REQUEST: refs/pull/${{ github.event.pull_request.number }}/head
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          {script}
