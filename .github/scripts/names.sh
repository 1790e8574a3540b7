# What the release workflow and the action agree on. crates/cli/Cargo.toml tells `cargo binstall` the same.
# shellcheck shell=bash

SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

source_version() { sed -n 's/^version = "\(.*\)".*/\1/p' "$SOURCE/Cargo.toml"; }

# archive_name TARGET
archive_name() { echo "gdd-$1.tar.gz"; }

# checksum FILE: macOS has no sha256sum, and Git for Windows has openssl too.
checksum() { openssl dgst -sha256 -r <"$1" | cut -d' ' -f1; }
