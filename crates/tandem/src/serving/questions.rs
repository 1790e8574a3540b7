//! Finds the model that a person questions on the page.

use std::sync::Arc;

use gdd_review_broker::reviewer::{Pool, Reviewer, Runner};

use super::Service;

impl Service {
    /// Code goes only to a peer that is enabled, or that the user has named for this server's pool.
    pub(super) fn reviewer_finder(
        &self,
        pool: Option<&Pool>,
    ) -> impl Fn(&str) -> Result<(Runner, Arc<dyn Reviewer>), String> + use<> {
        let pooled = pool.into_iter().flat_map(|pool| pool.reviewers());
        let pooled: Vec<String> = pooled.map(str::to_owned).collect();
        let service = self.clone();
        move |name: &str| {
            let bench = service.host.bench()?;
            // Only a peer will do: a council would deliberate again.
            (service.host.peers()?.named(name)).map_err(|error| error.to_string())?;
            let is_pooled = |panel: &String| bench.members_of(panel).contains(&name);
            let lineup = if pooled.iter().any(is_pooled) {
                bench.named(name)
            } else {
                bench.permitted(name)
            };
            let lineup = lineup.map_err(|error| error.to_string())?;
            let runner = bench.runner(&service.broker, &lineup);
            match lineup.reviewers() {
                [reviewer] => Ok((runner.map_err(|error| error.to_string())?, reviewer.clone())),
                _ => Err(format!("{name} is not a model")),
            }
        }
    }
}
