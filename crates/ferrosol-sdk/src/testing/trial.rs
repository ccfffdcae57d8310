//! Takes one object through two configurations, making the calls and the checks that an engine makes.

use ferrosol_change::{
    Block, Breach, check_compatible, check_plan, filter_requires_replace, identical, lists, proposed_new,
    write_only_paths,
};
use ferrosol_provider::{
    ApplyRequest, Diagnostics, Object, PlanRequest, Planned, Provider, ReadRequest, Reply, SchemaKind, ValidateRequest,
};
use ferrosol_value::Value;

use super::edits::with_unknowns;
use crate::host::{LEFT_UNKNOWN, PANICKED};

/// Why a trial ended early.
pub(super) enum Stop {
    /// The provider answered with an error, as is its right.
    Rejected(String),
    Breach(String),
}

type Outcome<T = ()> = Result<T, Stop>;

pub(super) struct Trial<'a> {
    pub provider: &'a dyn Provider,
    pub type_name: &'a str,
    pub block: &'a Block,
}

impl Trial<'_> {
    /// Creates `first`, changes it to `second`, and deletes it whatever happened.
    pub async fn run(&self, first: &Value, second: &Value) -> Outcome {
        let mut object = self.nothing();
        let mut outcome = self.converge(&mut object, first).await;
        if outcome.is_ok() {
            outcome = self.converge(&mut object, second).await;
        }
        outcome.and(self.delete(&mut object).await)
    }

    fn nothing(&self) -> Object {
        Object::new(Value::null(self.block.implied_type().clone()))
    }

    async fn converge(&self, object: &mut Object, config: &Value) -> Outcome {
        let sets =
            |config: &Value| lists::to_sets(self.block, config).map_err(|error| Stop::Rejected(error.to_string()));
        let (early, late) = (sets(&with_unknowns(config))?, sets(&config.unmarked_deep())?);
        for config in [&early, &late] {
            let request = ValidateRequest::new(SchemaKind::Resource, self.type_name, config.clone());
            accepted(Reply { value: Some(()), diagnostics: self.provider.validate(request).await })?;
        }

        let mut saved = self.plan(object, &early, Vec::new()).await?;
        if self.replaces(object, &saved)? {
            self.delete(object).await?;
            saved = self.plan(object, &early, Vec::new()).await?;
        }
        if !identical(&saved.object.value, &object.value) {
            let last = self.plan(object, &late, saved.object.private).await?;
            if self.replaces(object, &last)? {
                return Err(Stop::Breach("inconsistent final plan: an update became a replacement".to_owned()));
            }
            none("inconsistent final plan", &check_compatible(self.block, &saved.object.value, &last.object.value))?;
            self.apply(object, &late, last).await?;
        }

        let read = accepted(self.provider.read(ReadRequest::new(self.type_name, object.clone())).await)?;
        let again = self.plan(&read.object, &late, Vec::new()).await?.object.value;
        if identical(&again, &read.object.value) {
            *object = read.object;
            return Ok(());
        }
        Err(Stop::Breach(format!(
            "the plan after apply is not empty: from {:?} to {again:?}",
            self.shown(&read.object.value),
            again = self.shown(&again)
        )))
    }

    fn shown(&self, value: &Value) -> Value {
        value.with_sensitive_paths(&ferrosol_change::sensitive_paths(self.block, value))
    }

    async fn plan(&self, prior: &Object, config: &Value, planned_private: Vec<u8>) -> Outcome<Planned> {
        let proposed = proposed_new(self.block, &prior.value, config);
        let mut request = PlanRequest::new(self.type_name, prior.clone(), config.clone(), proposed);
        request.planned_private = planned_private;
        let planned = accepted(self.provider.plan(request).await)?;
        none("invalid plan", &check_plan(self.block, &prior.value, config, &planned.object.value))?;
        self.require_no_write_only(&planned.object.value)?;
        Ok(planned)
    }

    fn replaces(&self, prior: &Object, planned: &Planned) -> Outcome<bool> {
        let paths = filter_requires_replace(self.block, &prior.value, &planned.object.value, &planned.requires_replace);
        Ok(!paths
            .map_err(|path| Stop::Breach(format!("invalid plan: {path} requires replacement, but does not exist")))?
            .is_empty())
    }

    async fn apply(&self, object: &mut Object, config: &Value, planned: Planned) -> Outcome {
        if identical(&planned.object.value, &object.value) {
            return Ok(());
        }
        let request = ApplyRequest::new(self.type_name, object.value.clone(), config.clone(), planned.object.clone());
        let reply = self.provider.apply(request).await;
        if let Some(applied) = reply.value.as_ref().filter(|applied| !applied.object.value.is_null()) {
            *object = applied.object.clone();
        }
        let result = accepted(reply)?.object.value;
        self.require_no_write_only(&result)?;
        none("inconsistent result after apply", &check_compatible(self.block, &planned.object.value, &result))
    }

    async fn delete(&self, object: &mut Object) -> Outcome {
        if !object.value.is_null() {
            let planned = Object::with(self.nothing().value, object.private.clone(), None);
            let request = ApplyRequest::new(self.type_name, object.value.clone(), self.nothing().value, planned);
            accepted(self.provider.apply(request).await)?;
            *object = self.nothing();
        }
        Ok(())
    }

    fn require_no_write_only(&self, value: &Value) -> Outcome {
        write_only_paths(self.block, value)
            .first()
            .map_or(Ok(()), |path| Err(Stop::Breach(format!("{path} is write-only, but was returned"))))
    }
}

fn accepted<T>(reply: Reply<T>) -> Outcome<T> {
    reply.into_result().map_err(|diagnostics: Diagnostics| {
        let text = diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
        let is_bug =
            diagnostics.iter().any(|diagnostic| [PANICKED, LEFT_UNKNOWN].contains(&diagnostic.summary.as_str()));
        if is_bug { Stop::Breach(text) } else { Stop::Rejected(text) }
    })
}

fn none(rule: &str, breaches: &[Breach]) -> Outcome {
    breaches.first().map_or(Ok(()), |breach| Err(Stop::Breach(format!("{rule}: {breach}"))))
}
