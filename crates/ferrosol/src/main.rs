//! An infrastructure-as-code engine that runs Terraform and OpenTofu projects.

fn main() {}
