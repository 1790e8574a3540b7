//! The broker's side of the gate: setting one up, and recording a bypass.

use serde_json::json;

use crate::admission::persons_objection;
use crate::gate::{Checkout, Gate, Step};
use crate::store::{self, file_transitions, records};
use crate::transitions::Transitions;
use crate::{Actor, Broker, Code, Error, Event, request};

impl Broker {
    /// A gate that asks this broker's reviews about changes to `checkout`.
    pub fn gate<'a>(&'a self, checkout: &'a dyn Checkout) -> Gate<'a> {
        Gate::new(self, checkout, self.rules)
    }

    /// Lets exactly these steps through any gate that [allows it](Gate::with_overrides), and
    /// writes who did so, and why, to the audit log as `gate_overridden`. Only a person may do that
    /// for what a person has turned down.
    pub fn record_override(
        &self,
        bypassed: &[Step],
        by: &Actor,
        reason: &str,
    ) -> Result<(), Error> {
        by.check()?;
        let reason = request::reason(Some(reason))?
            .ok_or_else(|| Error::invalid("an override needs a reason"))?;
        let files: Vec<&str> = bypassed.iter().map(|step| step.path.as_str()).collect();
        let event = Event {
            id: 0,
            review_id: None,
            event_type: "gate_overridden".to_owned(),
            actor: Some(by.name.clone()),
            old_status: None,
            new_status: None,
            metadata: json!({"reason": reason, "origin": by.origin, "files": files}),
            created_at: store::now(),
        };
        self.shared.store.write(|db| {
            let change = Transitions::of_steps(bypassed);
            if !self.is_person(by.origin)
                && let Some(why) = persons_objection(db, &change, self.rules)?
            {
                let message = format!("{why}, and only a person may let it through");
                return Err(Error::new(Code::NeedsPerson, message).into());
            }
            let event = records::add_event(db, &event)?;
            bypassed
                .iter()
                .try_for_each(|step| file_transitions::add_override(db, event, step))
        })
    }
}
