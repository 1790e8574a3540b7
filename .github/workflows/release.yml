name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  manifest:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v4
      - name: Check what `cargo binstall` will read
        run: |
          cargo metadata --no-deps --format-version 1 | jq '.packages[] | select(.name == "gdd")' >gdd.json
          if [[ v$(jq -r .version gdd.json) != "$GITHUB_REF_NAME" ]]; then
            echo "::error file=Cargo.toml::the version is not that of the tag $GITHUB_REF_NAME"
            exit 1
          fi
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          if [[ $(jq -r .repository gdd.json) != "$home" ]]; then
            echo "::error file=Cargo.toml::set repository = \"$home\" for the workspace and its crates"
            exit 1
          fi

  build:
    needs: manifest
    strategy:
      matrix:
        include:
          # The oldest image, so that the binary asks for an old glibc.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, program: gdd }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, program: gdd }
          - { os: macos-15-intel, target: x86_64-apple-darwin, program: gdd }
          - { os: macos-latest, target: aarch64-apple-darwin, program: gdd }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, program: gdd.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: target/${{ matrix.target }}/dist/${{ matrix.program }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --locked --profile dist --target "$TARGET"
      - run: '"$PROGRAM" --version'
      - run: .github/scripts/package "$PROGRAM" "$TARGET" archives
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archives

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: archives
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes archives/*
        env:
          GH_TOKEN: ${{ github.token }}
