#!/usr/bin/env bash
# Every dependency has a licence that deny.toml allows, and comes from crates.io. Each crate packs its own.
set -euo pipefail
# shellcheck source=.ci/checks/support/tools.sh
. .ci/checks/support/tools.sh
"$(conda_program cargo-deny 0.19.0)" --locked check licenses sources
for crate in crates/*; do
  cmp LICENSE "$crate/LICENSE"
done
