name: gdd
description: Installs gdd, and runs it to check signed approvals or to review a pull request.
branding:
  icon: check-circle
  color: green

inputs:
  args:
    description: >-
      The arguments for gdd, split at white space, such as `gate --range origin/main...HEAD --attested`.
      Without them, gdd is only put on the PATH.
    default: ""
  version:
    description: >-
      The release to download, such as `0.1.0`, or `source` to build this action's own commit.
      By default, the version that this action's commit names.
    default: ""

runs:
  using: composite
  steps:
    - name: Install gdd
      shell: bash
      env:
        GDD_VERSION: ${{ inputs.version }}
        GDD_RELEASES: ${{ github.server_url }}/${{ github.action_repository || github.repository }}/releases/download
      run: bash "$GITHUB_ACTION_PATH/.github/scripts/install"
    - name: Run gdd
      if: inputs.args != ''
      shell: bash
      env:
        GDD_ARGS: ${{ inputs.args }}
      run: |
        set -f
        # shellcheck disable=SC2086
        gdd $GDD_ARGS
