#!/usr/bin/env bash
# Builds a release archive for this machine, with shell completions, the manual and a checksum.
#
#   scripts/release.sh [BINARY]
#
# With BINARY it packs that one instead of building. Prints the archive's path.
set -euo pipefail
binary=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}

if [[ -z $binary ]]; then
  cargo build --release --locked -p ferrosol
  binary=$target/release/ferrosol
fi
package=$(cargo pkgid -p ferrosol)
name=ferrosol-${package##*[#@]}-$(rustc --print host-tuple)

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging/$name/completions" "$target/dist"
cp "$binary" "$staging/$name/ferrosol"
cp -R LICENSE README.md docs "$staging/$name/"
for pair in bash:ferrosol.bash zsh:_ferrosol fish:ferrosol.fish powershell:ferrosol.ps1 elvish:ferrosol.elv; do
  "$binary" completions "${pair%:*}" >"$staging/$name/completions/${pair#*:}"
done

tar -czf "$target/dist/$name.tar.gz" -C "$staging" "$name"
(cd "$target/dist" && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$target/dist/$name.tar.gz"
