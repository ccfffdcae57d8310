//! Remembers what a provider said of each `provider` block.
//!
//! Each phase validates the block anew, and the AWS provider takes a tenth of a second over that, or
//! several seconds if the block has `endpoints`.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use ferrosol_provider::{Diagnostic, Diagnostics};
use ferrosol_value::Value;
use tokio::sync::OnceCell;

#[derive(Default)]
pub struct Verdicts(Mutex<Vec<(Value, Arc<OnceCell<Diagnostics>>)>>);

impl Verdicts {
    /// Runs `ask` unless an equal configuration has passed. An error is not remembered, as the
    /// configuration may name a file that an apply has made since.
    pub async fn of(&self, config: &Value, ask: impl Future<Output = Diagnostics>) -> Diagnostics {
        let ask = || async {
            let said = ask.await;
            if said.iter().any(Diagnostic::is_error) { Err(said) } else { Ok(said) }
        };
        self.cell(config).get_or_try_init(ask).await.map_or_else(|said| said, Clone::clone)
    }

    fn cell(&self, config: &Value) -> Arc<OnceCell<Diagnostics>> {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, cell)) = cells.iter().find(|(known, _)| known == config) {
            return Arc::clone(cell);
        }
        let cell = Arc::default();
        cells.push((config.clone(), Arc::clone(&cell)));
        cell
    }
}

/// The configurations hold credentials.
impl fmt::Debug for Verdicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verdicts").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_pass_of_the_same_configuration_is_reused() {
        let verdicts = Verdicts::default();
        let (error, old, new) =
            (Diagnostic::error("e", ""), Diagnostic::warning("old", ""), Diagnostic::warning("new", ""));
        for (config, answer, expected) in
            [("a", &error, &error), ("a", &old, &old), ("a", &new, &old), ("b", &new, &new)]
        {
            assert_eq!(
                verdicts.of(&config.into(), async { vec![answer.clone()] }).await,
                std::slice::from_ref(expected)
            );
        }
    }
}
