//! The values of the root module's variables.

use std::collections::BTreeMap;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::{InputValue, Inputs, Module, Variable};

use super::Project;
use crate::flags::InputFlag;
use crate::log;
use crate::os::SavedTerminal;
use crate::signals::Supervisor;

pub type Variables = BTreeMap<String, InputValue>;

/// The `TF_VAR_` settings of the process. One that is not text is an error, or its default would quietly apply.
pub(super) fn from_environment(diagnostics: &mut Diagnostics) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    for (name, value) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TF_VAR_")) {
        let name = name.to_string_lossy().into_owned();
        match value.into_string() {
            Ok(value) => settings.push((name, value)),
            Err(_) => diagnostics.push(
                Diagnostic::error("Invalid environment variable", format!("The value of {name} is not valid UTF-8."))
                    .with_hint("Set it as UTF-8, or as base64 if it is not text."),
            ),
        }
    }
    settings
}

/// Keeps the values of sensitive and ephemeral variables out of the log. Mistakes in them are reported elsewhere.
pub(super) fn conceal_in_log(root: &Module, inputs: &Inputs) {
    for variable in root.variables.iter().filter(|variable| variable.is_secret() && log::is_on()) {
        let given = inputs.value(variable).and_then(Result::ok).map(|input| input.value);
        given.iter().chain(&variable.default).for_each(log::conceal);
    }
}

impl Project {
    /// The variables that the environment, files and flags set.
    pub fn given_variables(&self) -> Result<Variables, Diagnostics> {
        let root = self.root()?;
        self.checked(|diagnostics| Some(self.inputs.values(root, diagnostics)))
    }

    /// An error for each required variable that nothing sets, or the mistakes that keep the root module from loading.
    pub(super) fn unset_variables(&self) -> Diagnostics {
        self.root().map_or_else(std::convert::identity, |root| {
            let unset = root.variables.iter().filter(|variable| !self.inputs.contains(&variable.name));
            unset.filter_map(|variable| variable.finalize(None, None).err()).collect()
        })
    }

    /// As [`Self::given_variables`], after asking for the required ones that are not set. The engine reports any
    /// that are still missing.
    pub fn variables(&self, input: InputFlag) -> Result<Variables, Diagnostics> {
        let ui = &self.context.ui;
        let mut values = self.given_variables()?;
        let required = self.root()?.variables.iter().filter(|variable| variable.default.is_none());
        let mut missing: Vec<_> = required.filter(|variable| !values.contains_key(&*variable.name)).collect();
        if missing.is_empty() || !input.allowed() || ui.is_json() {
            return Ok(values);
        }
        // Nobody should type answers only to hear that the configuration is wrong.
        self.config()?;

        missing.sort_by_key(|variable| &variable.name);
        let mut answers = Inputs::default();
        for variable in missing {
            let Some(answer) = self.ask_for(variable)? else { break };
            answers.set_text(&variable.name, &answer);
            values.extend(answers.value(variable).transpose()?.map(|value| (variable.name.to_string(), value)));
        }
        conceal_in_log(self.root()?, &answers);
        Ok(values)
    }

    /// `None` means that the input has ended.
    fn ask_for(&self, variable: &Variable) -> Result<Option<String>, Diagnostic> {
        let (ui, supervisor) = (&self.context.ui, Supervisor::start(self.context)?);
        let question = format!("var.{}", variable.name);
        let description = variable.description.as_deref().unwrap_or_default().to_owned();
        // Typing shows again when this is dropped, after Ctrl-C too.
        let _hidden = SavedTerminal::take().filter(|_| variable.is_secret()).inspect(SavedTerminal::hide_typing);
        supervisor.wait_for(move || ui.ask(&question, &description))
    }
}
