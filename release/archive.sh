#!/usr/bin/env bash
# Builds the ten commands for this machine, and packs them with their man pages, completions and manual.
# It prints the archive's path. NIGHTKIT_BIN names a folder of commands that are built already.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}

if [ -z "${NIGHTKIT_BIN:-}" ]; then
  cargo build --release --locked --target-dir "$target"
  NIGHTKIT_BIN=$target/release
fi
nightkit=$NIGHTKIT_BIN/nightkit
name=nightkit-$("$nightkit" --version | cut -d' ' -f2)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
top=$scratch/$name
mkdir -p "$top/bin" "$top/share/doc/nightkit" "$target"
for source in src/bin/*.rs; do
  cp "$NIGHTKIT_BIN/$(basename "$source" .rs)" "$top/bin"
done
"$nightkit" man "$top/share/man/man1"
"$nightkit" completions bash "$top/share/bash-completion/completions"
"$nightkit" completions fish "$top/share/fish/vendor_completions.d"
"$nightkit" completions zsh "$top/share/zsh/site-functions"
cp -R README.md ARCHITECTURE.md LICENSE docs examples "$top/share/doc/nightkit"

tar -C "$scratch" -czf "$target/$name.tar.gz" "$name"
echo "$target/$name.tar.gz"
