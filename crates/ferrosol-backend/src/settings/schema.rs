//! The arguments of each kind of backend.

use ferrosol_hcl::Diagnostic;
use ferrosol_value::Type;

use self::Shape::{Flag, Map, Nested, Number, Set, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Local,
    S3,
    Pg,
    Http,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Terraform,
    OpenTofu,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Flag,
    Number,
    Set,
    Map,
    Nested(&'static [Argument]),
}

pub struct Argument {
    pub name: &'static str,
    pub shape: Shape,
    /// The peer that knows it, unless both do.
    pub only: Option<Peer>,
}

/// The peers have these too.
const UNSUPPORTED: &[&str] = &[
    "artifactory",
    "azure",
    "azurerm",
    "cloud",
    "consul",
    "cos",
    "etcd",
    "etcdv3",
    "gcs",
    "kubernetes",
    "manta",
    "oci",
    "oss",
    "remote",
    "swift",
];

impl Kind {
    const ALL: [Self; 4] = [Self::Local, Self::S3, Self::Pg, Self::Http];

    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
            let supported = "Ferrosol stores state with the backends local, s3, pg and http.";
            if UNSUPPORTED.contains(&name) {
                let hint = "Move the state to one of those with \"terraform init -migrate-state\".";
                let detail = format!("The {name:?} backend is not supported. {supported}");
                return Diagnostic::error("Unsupported backend type", detail).with_hint(hint);
            }
            Diagnostic::error("Unsupported backend type", format!("There is no backend named {name:?}. {supported}"))
                .suggesting(name, Self::ALL.map(Self::name))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::S3 => "s3",
            Self::Pg => "pg",
            Self::Http => "http",
        }
    }

    pub fn arguments(self) -> &'static [Argument] {
        match self {
            Self::Local => LOCAL,
            Self::S3 => S3,
            Self::Pg => PG,
            Self::Http => HTTP,
        }
    }
}

impl Shape {
    pub fn ty(self) -> Type {
        match self {
            Text => Type::String,
            Flag => Type::Bool,
            Number => Type::Number,
            Set => Type::set(Type::String),
            Map => Type::map(Type::String),
            Nested(arguments) => {
                Type::object_with_optional(arguments.iter().map(|one| (one.name, one.shape.ty(), true)))
            }
        }
    }
}

const fn both(name: &'static str, shape: Shape) -> Argument {
    Argument { name, shape, only: None }
}

const fn terraform(name: &'static str, shape: Shape) -> Argument {
    Argument { name, shape, only: Some(Peer::Terraform) }
}

const fn opentofu(name: &'static str, shape: Shape) -> Argument {
    Argument { name, shape, only: Some(Peer::OpenTofu) }
}

const LOCAL: &[Argument] = &[both("path", Text), both("workspace_dir", Text)];

const PG: &[Argument] = &[
    both("conn_str", Text),
    opentofu("index_name", Text),
    both("schema_name", Text),
    both("skip_index_creation", Flag),
    both("skip_schema_creation", Flag),
    both("skip_table_creation", Flag),
    opentofu("table_name", Text),
];

const HTTP: &[Argument] = &[
    both("address", Text),
    both("client_ca_certificate_pem", Text),
    both("client_certificate_pem", Text),
    both("client_private_key_pem", Text),
    opentofu("headers", Map),
    both("lock_address", Text),
    both("lock_method", Text),
    both("password", Text),
    both("retry_max", Number),
    both("retry_wait_max", Number),
    both("retry_wait_min", Number),
    both("skip_cert_verification", Flag),
    both("unlock_address", Text),
    both("unlock_method", Text),
    both("update_method", Text),
    both("username", Text),
];

const S3: &[Argument] = &[
    both("access_key", Text),
    both("acl", Text),
    both("allowed_account_ids", Set),
    both("assume_role", Nested(ASSUME_ROLE)),
    opentofu("assume_role_duration_seconds", Number),
    opentofu("assume_role_policy", Text),
    opentofu("assume_role_policy_arns", Set),
    opentofu("assume_role_tags", Map),
    opentofu("assume_role_transitive_tag_keys", Set),
    both("assume_role_with_web_identity", Nested(WEB_IDENTITY)),
    both("bucket", Text),
    both("custom_ca_bundle", Text),
    both("dynamodb_endpoint", Text),
    both("dynamodb_table", Text),
    both("ec2_metadata_service_endpoint", Text),
    both("ec2_metadata_service_endpoint_mode", Text),
    both("encrypt", Flag),
    both("endpoint", Text),
    both("endpoints", Nested(ENDPOINTS)),
    opentofu("external_id", Text),
    both("forbidden_account_ids", Set),
    both("force_path_style", Flag),
    both("http_proxy", Text),
    both("https_proxy", Text),
    both("iam_endpoint", Text),
    both("insecure", Flag),
    both("key", Text),
    both("kms_key_id", Text),
    opentofu("lock_tags", Map),
    both("max_retries", Number),
    both("no_proxy", Text),
    both("profile", Text),
    both("region", Text),
    both("retry_mode", Text),
    opentofu("role_arn", Text),
    both("secret_key", Text),
    opentofu("session_name", Text),
    both("shared_config_files", Set),
    both("shared_credentials_file", Text),
    both("shared_credentials_files", Set),
    both("skip_credentials_validation", Flag),
    both("skip_metadata_api_check", Flag),
    both("skip_region_validation", Flag),
    both("skip_requesting_account_id", Flag),
    both("skip_s3_checksum", Flag),
    both("sse_customer_key", Text),
    opentofu("state_tags", Map),
    both("sts_endpoint", Text),
    both("sts_region", Text),
    both("token", Text),
    both("use_dualstack_endpoint", Flag),
    both("use_fips_endpoint", Flag),
    both("use_lockfile", Flag),
    both("use_path_style", Flag),
    both("workspace_key_prefix", Text),
];

const ENDPOINTS: &[Argument] =
    &[both("dynamodb", Text), both("iam", Text), both("s3", Text), terraform("sso", Text), both("sts", Text)];

const ASSUME_ROLE: &[Argument] = &[
    both("duration", Text),
    both("external_id", Text),
    both("policy", Text),
    both("policy_arns", Set),
    both("role_arn", Text),
    both("session_name", Text),
    terraform("source_identity", Text),
    both("tags", Map),
    both("transitive_tag_keys", Set),
];

const WEB_IDENTITY: &[Argument] = &[
    both("duration", Text),
    both("policy", Text),
    both("policy_arns", Set),
    both("role_arn", Text),
    both("session_name", Text),
    both("web_identity_token", Text),
    both("web_identity_token_file", Text),
];
