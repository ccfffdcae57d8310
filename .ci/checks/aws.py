#!/usr/bin/env python3
"""The real AWS provider, on an emulator: write-only attributes, attributes as blocks, nested dynamic blocks and import
by identity give the plans that Terraform gives."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from support import state_servers

FERROSOL = str(Path(os.environ["FERROSOL"]).resolve())
SECRET = "marmalade-on-toast"

MAIN = """
provider "aws" {
  skip_credentials_validation = true
  skip_metadata_api_check     = true
}
variable "secret" { ephemeral = true }
variable "day" { type = number }
resource "aws_ssm_parameter" "password" {
  name             = "password"
  type             = "SecureString"
  value_wo         = var.secret
  value_wo_version = var.day
}
resource "aws_security_group" "web" {
  name = "web"
  dynamic "ingress" {
    for_each = [80, 442 + var.day]
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["10.0.0.0/8"]
    }
  }
}
data "aws_iam_policy_document" "trust" {
  dynamic "statement" {
    for_each = { a = ["ec2"], b = slice(["ecs", "lambda"], 0, var.day) }
    content {
      actions = ["sts:AssumeRole"]
      dynamic "principals" {
        for_each = statement.value
        content {
          type        = "Service"
          identifiers = ["${principals.value}.amazonaws.com"]
        }
      }
    }
  }
}
resource "aws_iam_role" "app" {
  name               = "app"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}
"""

IMPORT = """
import {
  to       = aws_iam_role.app
  identity = { name = "app" }
}
"""


def main() -> None:
    with state_servers.aws() as aws, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kept = {key: value for key, value in os.environ.items() if "PROXY" not in key.upper() and key[:4] != "AWS_"}
        # As the proxy too, the emulator gets any call that ignores the endpoint, and forwards none.
        environment = kept | {
            **dict.fromkeys(["AWS_ENDPOINT_URL", "HTTP_PROXY", "HTTPS_PROXY"], aws.url),
            **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
            **dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "dummy"),
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "TF_VAR_secret": SECRET,
        }

        def run(*command: str) -> str:
            done = subprocess.run(command, cwd=folder, env=environment, text=True, capture_output=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        def changes(engine: str, day: int) -> Any:
            run(engine, "plan", f"-var=day={day}", "-out=plan")
            return json.loads(run(engine, "show", "-json", "plan"))["resource_changes"]

        def plan_alike_and_apply(day: int, actions: list[str]) -> None:
            theirs, ours = changes("terraform", day), changes(FERROSOL, day)
            assert ours == theirs, f"day {day}:\n{ours}\n{theirs}"
            assert [change["change"]["actions"][0] for change in ours] == actions, ours
            run(FERROSOL, "apply", "plan")
            assert not any(SECRET.encode() in path.read_bytes() for path in folder.iterdir() if path.is_file())

        (folder / "main.tf").write_text(MAIN)
        run(FERROSOL, "init")
        plan_alike_and_apply(1, ["create"] * 3)
        plan_alike_and_apply(2, ["update"] * 3)
        run(FERROSOL, "state", "rm", "aws_iam_role.app")
        (folder / "import.tf").write_text(IMPORT)
        plan_alike_and_apply(2, ["no-op"] * 3)
    print("aws: the same plans as Terraform")


if __name__ == "__main__":
    main()
