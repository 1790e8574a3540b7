//! Sets a team's member up: their key among the signers, a hook that attests, and the team's job.

use super::edit::{Edit, Step};
use super::file::text_or_empty;
use super::lines::Block;
use super::manager_kind::Manager;
use super::{Plan, Setup};
use crate::Error;
use crate::attest::{ALLOWED_SIGNERS, SigningKey};

const PURPOSE: &str = "your key, as one whose records count";

impl Setup {
    pub(super) fn add_team(&self, plan: &mut Plan) -> Result<(), Error> {
        let hook = self.hooks()?.before_push("");
        let (key, entry) = self.signer_entry()?;
        if !self
            .listed_signers()
            .iter()
            .any(|line| line.contains(&key.public))
        {
            plan.add(&entry)?;
            plan.note(format!(
                "your records count once {ALLOWED_SIGNERS} has landed with your key in it"
            ));
        }
        if self
            .project
            .git()?
            .ignores(&self.project.in_work_tree(ALLOWED_SIGNERS))?
        {
            plan.note(format!(
                "git ignores {ALLOWED_SIGNERS}; add it with `git add -f`"
            ));
        }
        if let Some(manager) = Manager::of_hook(&hook.path) {
            plan.note(format!(
                "{} writes {} anew when it is installed; run `gdd init --team` again after that",
                manager.name(),
                self.show(&hook.path)
            ));
        }
        plan.add(&hook)?;
        self.add_job(plan)
    }

    /// The hook, at each place where a manager may have moved it.
    pub(super) fn push_hooks(&self) -> Vec<Step> {
        let suffixes = [""].into_iter().chain(Manager::ALL.map(Manager::suffix));
        let steps =
            |hooks: super::hook::Hooks| suffixes.map(|suffix| hooks.before_push(suffix)).collect();
        self.hooks().map(steps).unwrap_or_default()
    }

    /// What a removal takes out. The job stays for as long as the team has another signer.
    pub(super) fn team_steps(&self) -> Vec<Step> {
        let mut steps = self.push_hooks();
        let mut others = self.listed_signers();
        if let Ok((key, entry)) = self.signer_entry() {
            others.retain(|line| !line.contains(&key.public));
            steps.push(entry);
        }
        if others.is_empty() {
            steps.extend(self.possible_jobs());
        }
        steps
    }

    fn listed_signers(&self) -> Vec<String> {
        let text = text_or_empty(&self.project.root().join(ALLOWED_SIGNERS));
        let lines = text.lines().map(str::trim);
        let entries = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        entries.map(str::to_owned).collect()
    }

    fn signer_entry(&self) -> Result<(SigningKey, Step), Error> {
        let git = self.project.git()?;
        let key = SigningKey::of(&git, self.project.work_tree())?;
        let id = format!("{:.12}", key.id());
        // Other characters would be read as a pattern, or as the end of the name.
        let is_plain = |c: char| c.is_alphanumeric() || "@._+-".contains(c);
        let email = git.optional_line(&["config", "--get", "user.email"])?;
        let email = email.filter(|email| !email.is_empty() && email.chars().all(is_plain));
        let line = key.allowance(email.as_ref().unwrap_or(&id));
        let block = Block::comment(&format!("signer {id}"), "", line);
        let path = self.project.root().join(ALLOWED_SIGNERS);
        Ok((key, Step::new(path, PURPOSE, Edit::Section(block))))
    }
}
