//! What a deliberation would cost, without asking anyone.

use gdd_peer_registry::Peer;
use gdd_synod::{Plan, Seat};

use super::{Council, CouncilError};
use crate::cost::{COUNCIL, DryRun, Estimate};

/// About what a prompt's role and task take.
const INSTRUCTION_BYTES: usize = 1000;
/// About what a later prompt quotes of each seat's first answer.
const QUOTED_BYTES: usize = 3000;

impl Council {
    /// What a plan would take, and the caps that it would pass. It stores nothing and calls no one.
    pub fn dry_run(&self, plan: &Plan) -> Result<DryRun, CouncilError> {
        Ok(self.account.dry_run(vec![vec![self.estimate(plan)?]])?)
    }

    /// What it would take to review each of these prompts.
    pub(crate) fn estimate_review(&self, prompts: &[String]) -> Result<Estimate, CouncilError> {
        let mut parts = Vec::new();
        for prompt in prompts {
            let request = self.seated(self.question(prompt, None).subject("estimate"))?;
            parts.push(self.estimate(&request.plan()?)?);
        }
        Ok(Estimate::sum(COUNCIL, &parts))
    }

    fn estimate(&self, plan: &Plan) -> Result<Estimate, CouncilError> {
        let panel = plan
            .roster()
            .panel()
            .map(|(_, seat)| self.first_choice(seat));
        let panel: Vec<Peer> = panel.collect::<Result<_, _>>()?;
        let chair = self.first_choice(plan.roster().chair())?;
        let first_prompt = plan.repeated_bytes() + INSTRUCTION_BYTES;
        let later_prompt = first_prompt + panel.len() * QUOTED_BYTES;

        // Each seat answers and the chair sums up. A debate's calls are shared out among the seats.
        let answers = panel.iter().map(|peer| (peer, first_prompt));
        let later = std::iter::once(&chair).chain(panel.iter().cycle());
        let calls = answers.chain(later.map(|peer| (peer, later_prompt)));
        let course = |length: &usize| self.account.estimate(COUNCIL, calls.clone().take(*length));
        Ok(Estimate {
            reviewer: COUNCIL.to_owned(),
            totals: course(plan.calls().end()),
            fewest: course(plan.calls().start()),
        })
    }

    /// A seat's peer, with the model that is tried first.
    fn first_choice(&self, seat: &Seat) -> Result<Peer, CouncilError> {
        let model = seat.models().next().map(|model| format!(":{model}"));
        let spec = format!("{}{}", seat.provider(), model.unwrap_or_default());
        Ok(self.peers.named(&spec)?)
    }
}
