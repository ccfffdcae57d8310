#!/usr/bin/env bash
# Records which code the benchmark runs most, for profile-guided optimisation, and prints the flag that uses the record.
#
#   RUSTFLAGS=$(scripts/profile.sh [TARGET]) cargo build --release -p ferrosol [--target TARGET]
#
# It needs Linux, what tools/install-peers needs, and the llvm-profdata of rustc's own LLVM: from
# `rustup component add llvm-tools`, or on the path.
set -euo pipefail
cd "$(dirname "$0")/.."
platform=${1:-}
folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/profile")
PATH=$(rustc --print target-libdir)/../bin:$PATH

{
  llvm-profdata --version
  settings=$(tools/install-peers)
  # shellcheck source=/dev/null
  . "$settings"
  RUSTFLAGS=-Cprofile-generate cargo build --release --locked -p ferrosol --target-dir "$folder" \
    ${platform:+--target "$platform"}
  rm -rf "$folder/runs"
  LLVM_PROFILE_FILE=$folder/runs/%m.profraw bench/run --peers-only --peers "$folder/${platform:+$platform/}release/ferrosol" \
    --runs 2 tiny wide-plan wide-apply fan-in modules module-graph provider-plan expressions big-state destroy
  llvm-profdata merge --output "$folder/ferrosol.profdata" "$folder/runs"
} >&2
echo "-Cprofile-use=$folder/ferrosol.profdata"
