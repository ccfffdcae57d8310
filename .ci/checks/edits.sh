#!/usr/bin/env bash
# Compares the plans and states of a fixed sample of edit sequences with Terraform's.
set -euo pipefail
tools/differential/edits.py --engine "$FERROSOL" --seed 1 --sequences 15
