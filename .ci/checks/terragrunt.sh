#!/usr/bin/env bash
# Real Terragrunt runs a stack of two units on Ferrosol, where one takes the other's output.
set -euo pipefail
# shellcheck source=.ci/checks/support/tools.sh
. .ci/checks/support/tools.sh
terragrunt=$(conda_program terragrunt 1.0.6)
binary=$(realpath "$FERROSOL")
export TG_NON_INTERACTIVE=true TG_NO_COLOR=true TG_LOG_LEVEL=error TG_TF_FORWARD_STDOUT=true
enter_scratch_folder
# Terragrunt reads the version banner, which is Terraform's under that name.
export TG_TF_PATH=$PWD/bin/terraform
mkdir bin && ln -s "$binary" "$TG_TF_PATH"
mkdir -p modules/{network,app,naming} live/{network,app}

cat >modules/network/main.tf <<'HCL'
variable "zones" { type = list(string) }
resource "random_id" "network" { byte_length = 4 }
output "network" { value = { id = random_id.network.hex, zones = var.zones } }
HCL
cat >modules/naming/main.tf <<'HCL'
variable "parts" { type = list(string) }
output "name" { value = join("-", var.parts) }
HCL
cat >modules/app/main.tf <<'HCL'
variable "network" { type = object({ id = string, zones = list(string) }) }
module "naming" {
  source = "../naming"
  parts  = concat([var.network.id], var.network.zones)
}
resource "terraform_data" "app" { input = module.naming.name }
output "name" { value = terraform_data.app.output }
HCL
cat >live/root.hcl <<'HCL'
terraform { source = "${get_parent_terragrunt_dir()}/../modules//${path_relative_to_include()}" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_parent_terragrunt_dir()}/${path_relative_to_include()}.tfstate" }
}
HCL
cat >live/network/terragrunt.hcl <<'HCL'
include "root" { path = find_in_parent_folders("root.hcl") }
inputs = { zones = ["a", "b"] }
HCL
cat >live/app/terragrunt.hcl <<'HCL'
include "root" { path = find_in_parent_folders("root.hcl") }
dependency "network" {
  config_path                             = "../network"
  mock_outputs                            = { network = { id = "mock", zones = [] } }
  mock_outputs_allowed_terraform_commands = ["init", "plan"]
}
inputs = { network = dependency.network.outputs.network }
HCL

cd live
stack() { "$terragrunt" run --all -- "$@"; }
expect() { [[ $2 == "$3" ]] || { echo "$1: expected '$3', got '$2'" >&2 && exit 1; }; }

expect "units that plan a create" "$(stack plan | grep -c 'Plan: 1 to add, 0 to change, 0 to destroy')" 2
stack apply >/dev/null
id=$(terraform output -state=network.tfstate -json network | python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])')
expect "the dependant's output" "$("$terragrunt" output -raw name --working-dir app)" "$id-a-b"
stack plan -detailed-exitcode >/dev/null
# The way back: Terraform finds nothing to do either.
TG_TF_PATH=terraform stack plan -detailed-exitcode >/dev/null
stack destroy >/dev/null
expect "objects left" "$(terraform state list -state=network.tfstate; terraform state list -state=app.tfstate)" ""
echo "terragrunt: ok"
