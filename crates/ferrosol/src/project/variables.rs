//! The values of the root module's variables.

use std::collections::BTreeMap;

use ferrosol_hcl::Diagnostics;
use ferrosol_lang::InputValue;

use super::Project;
use crate::flags::InputFlag;

pub type Variables = BTreeMap<String, InputValue>;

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
        let mut answers = ferrosol_lang::Inputs::default();
        for variable in missing {
            let question = format!("var.{}", variable.name);
            let description = variable.description.as_deref().unwrap_or_default();
            let answer = if variable.is_secret() {
                ui.ask_secret(&question, description)
            } else {
                ui.ask(&question, description)
            };
            let Some(answer) = answer else { break };
            answers.set_text(&variable.name, &answer);
            values.extend(answers.value(variable).transpose()?.map(|value| (variable.name.to_string(), value)));
        }
        Ok(values)
    }
}
