#!/usr/bin/env bash
# A real wrapper library, tftest, drives init, plan, apply, output and destroy.
set -euo pipefail
# shellcheck source=.ci/checks/support/tools.sh
. .ci/checks/support/tools.sh
python=$(python_with tftest 1.8.8)
binary=$(realpath "$FERROSOL")
enter_scratch_folder
mkdir -p project/pet

cat >project/main.tf <<'HCL'
variable "names" { type = set(string) }
module "pet" {
  source   = "./pet"
  for_each = var.names
  prefix   = each.key
}
output "names" { value = var.names }
output "ids" {
  value     = [for pet in module.pet : pet.id]
  sensitive = true
}
HCL
cat >project/pet/main.tf <<'HCL'
variable "prefix" {}
resource "random_pet" "this" { prefix = var.prefix }
output "id" { value = random_pet.this.id }
HCL

"$python" - "$binary" <<'PYTHON'
import logging, os, sys, tftest

logging.disable()

project = tftest.TerraformTest("project", basedir=os.getcwd(), binary=sys.argv[1])
variables = {"names": '["a", "b"]'}
project.setup(workspace_name="staging", cleanup_on_exit=False)

plan = project.plan(output=True, tf_vars=variables)
assert plan.outputs["names"] == ["a", "b"], plan.outputs
assert plan.modules['module.pet["a"]'].resources["random_pet.this"]["values"]["prefix"] == "a"
assert [change["change"]["actions"] for change in plan.resource_changes.values()] == [["create"]] * 2

assert "Resources: 2 added, 0 changed, 0 destroyed" in project.apply(tf_vars=variables)
outputs = project.output()
assert [id[:2] for id in outputs["ids"]] == ["a-", "b-"] and outputs.sensitive == ("ids",), outputs
assert len(project.state_pull().resources) == 2
assert "No changes." in project.plan(tf_vars=variables)
try:
    project.plan()
    sys.exit("a plan without its variable did not fail")
except tftest.TerraformTestError as error:
    assert "names" in error.cmd_error
assert "Resources: 2 destroyed" in project.destroy(tf_vars=variables)
print("wrapper: ok")
PYTHON
