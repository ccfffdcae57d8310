# Needs no provider, no network and no `init`:
#
#   ferrosol apply -auto-approve
#   ferrosol plan -var name=Ada

variable "name" {
  description = "Whom to greet."
  type        = string
  default     = "world"
}

resource "terraform_data" "greeting" {
  input = "Hello, ${var.name}!"
}

# Replaced whenever the greeting changes, so its command runs again.
resource "terraform_data" "announcement" {
  triggers_replace = terraform_data.greeting.output

  provisioner "local-exec" {
    command = "echo There is a new greeting."
  }
}

output "greeting" {
  value = terraform_data.greeting.output
}
