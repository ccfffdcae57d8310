//! Binds a function's name.

use ferrosol_hcl::{self as hcl, Diagnostic};

use super::{Compiler, Names};
use crate::node::{Call, Callee, Kind, SHARED};
use crate::{Subject, TypeConstraint};

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &hcl::Call) -> Kind {
        if self.names == Names::None {
            let error = Diagnostic::error("Function calls not allowed", "Only a constant value can be used here.");
            return self.mistake(error.at(&call.name.span));
        }
        self.uses(SHARED);
        let name = call.name.name.strip_prefix("core::").unwrap_or(&call.name.name);
        let mut arguments = call.arguments.as_slice();
        let callee = match (name, arguments) {
            ("convert", [_, constraint]) if !call.expand_last => {
                arguments = &arguments[..1];
                TypeConstraint::parse_in_call(constraint).map(Callee::Convert)
            }
            ("convert", _) => {
                Err(Diagnostic::error("Wrong number of arguments", "convert takes a value and a type.")
                    .at(&call.name.span))
            }
            _ => Ok(self.callee(name, &call.name)),
        };
        let arguments = self.nodes(arguments);
        match callee {
            Ok(callee) => {
                Kind::Call(Box::new(Call { callee, name: name.into(), arguments, expand_last: call.expand_last }))
            }
            Err(error) => Kind::Invalid(error),
        }
    }

    fn callee(&mut self, name: &str, written: &hcl::Ident) -> Callee {
        if name.starts_with("provider::terraform::") {
            self.symbols.built_in_calls.push(written.span.clone());
        }
        match name.split("::").collect::<Vec<_>>()[..] {
            ["try"] => Callee::Try,
            ["can"] => Callee::Can,
            ["templatefile"] => Callee::TemplateFile,
            ["templatestring"] => Callee::TemplateString,
            ["provider", "terraform", "encode_expr"] => Callee::EncodeExpr,
            ["provider", "terraform", "encode_tfvars"] => Callee::EncodeTfvars,
            ["provider", "terraform", "decode_tfvars"] => Callee::DecodeTfvars,
            ["provider", provider, function] if provider != "terraform" => {
                let subject =
                    Subject::ProviderFunction { provider: provider.to_owned(), function: function.to_owned() };
                let reference = self.symbols.mention(subject, written.span.clone(), Vec::new());
                self.references.push(reference.clone());
                Callee::Provider(reference)
            }
            _ => ferrosol_functions::lookup(name).map_or(Callee::Unknown, Callee::BuiltIn),
        }
    }
}
