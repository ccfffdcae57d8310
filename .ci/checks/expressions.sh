#!/usr/bin/env bash
# Compares a fixed sample of generated expressions with Terraform's results.
set -euo pipefail
tools/differential/expressions.py --engine "$FERROSOL" --seed 3 --count 1000
