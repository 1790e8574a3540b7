//! The CI job that runs the attested gate, for each forge.

use std::path::PathBuf;

use super::edit::{Edit, Step};
use super::lines::Block;
use super::shell::{quote, with_forward_slashes};
use super::{Plan, Setup};
use crate::Error;

const PURPOSE: &str = "the job that checks signed approvals";

/// Where gdd's source is published. It is empty in a build that does not say.
const SOURCE: &str = env!("CARGO_PKG_REPOSITORY");

/// Forgejo reads only the first of these that exists, and Gitea the first of the last two.
const WORKFLOWS: [&str; 3] = [
    ".forgejo/workflows",
    ".gitea/workflows",
    ".github/workflows",
];
const GITLAB_JOB: &str = ".gitlab/gdd.yml";
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";

/// Whose CI a job is written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Forge {
    /// GitHub Actions.
    GitHub,
    /// GitLab CI.
    GitLab,
    /// The Actions of Gitea or Forgejo.
    Gitea,
}

impl Forge {
    /// The forge that a remote's host is named after.
    fn of_address(url: &str) -> Option<Forge> {
        let place = url.split_once("://").map_or(url, |(_, place)| place);
        let host = place.split('/').next()?.rsplit('@').next()?;
        let host = host.split(':').next()?.to_ascii_lowercase();
        let names = [
            ("github", Forge::GitHub),
            ("gitlab", Forge::GitLab),
            ("gitea", Forge::Gitea),
            ("forgejo", Forge::Gitea),
            ("codeberg", Forge::Gitea),
        ];
        let named = names.into_iter().find(|(name, _)| host.contains(name));
        named.map(|(_, forge)| forge)
    }
}

impl Setup {
    /// Names the forge that [`Part::Team`](super::Part::Team) writes a job for. Without it, that is
    /// told from `origin`'s host, or else from the CI files that the repository has.
    pub fn with_forge(mut self, forge: Option<Forge>) -> Setup {
        self.forge = forge;
        self
    }

    fn at_top(&self, path: &str) -> PathBuf {
        self.project.work_tree().join(path)
    }

    fn find_forge(&self) -> Result<Option<Forge>, Error> {
        let url = ["config", "--get", "remote.origin.url"];
        let url = self.project.git()?.optional_line(&url)?;
        let traces = [
            (GITLAB_PIPELINE, Forge::GitLab),
            (WORKFLOWS[0], Forge::Gitea),
            (WORKFLOWS[1], Forge::Gitea),
            (WORKFLOWS[2], Forge::GitHub),
        ];
        let traced = traces
            .into_iter()
            .find(|(path, _)| self.at_top(path).exists());
        let named = self.forge.or(url.as_deref().and_then(Forge::of_address));
        Ok(named.or(traced.map(|(_, forge)| forge)))
    }

    /// A job that is there is the team's to edit, so it is never written again.
    pub(super) fn add_job(&self, plan: &mut Plan) -> Result<(), Error> {
        if self.forge.is_none() && self.possible_jobs().iter().any(Step::is_present) {
            return Ok(());
        }
        let job = match self.find_forge()? {
            Some(Forge::GitHub) => self.workflow(WORKFLOWS[2]),
            Some(Forge::GitLab) => self.gitlab_job(),
            Some(Forge::Gitea) => {
                let in_use = WORKFLOWS
                    .into_iter()
                    .find(|path| self.at_top(path).exists());
                self.workflow(in_use.unwrap_or(WORKFLOWS[1]))
            }
            None => {
                plan.note(
                    "gdd cannot tell which forge `origin` is on, so it writes no CI job; run \
                     `gdd init --team --forge NAME`",
                );
                return Ok(());
            }
        };
        if job.is_present() {
            return Ok(());
        }
        plan.add(&job)?;
        let shown = self.show(&job.path);
        if SOURCE.is_empty() {
            plan.note(format!(
                "set GDD_SOURCE in {shown} to the address of gdd's git repository; the job fails until then"
            ));
        }
        if job.path.ends_with(GITLAB_JOB) {
            self.include_in_pipeline(plan)?;
        }
        Ok(())
    }

    /// A job for merge requests changes which of a team's pipelines run, so theirs is not edited.
    fn include_in_pipeline(&self, plan: &mut Plan) -> Result<(), Error> {
        let pipeline = self.gitlab_pipeline();
        if !pipeline.path.exists() {
            return plan.add(&pipeline);
        }
        plan.note(format!(
            "add `- local: {GITLAB_JOB}` under `include:` in {GITLAB_PIPELINE}; the job is of the \
             stage `test`, and runs in pipelines for merge requests"
        ));
        Ok(())
    }

    /// Every place where gdd may have written a job.
    pub(super) fn possible_jobs(&self) -> Vec<Step> {
        let workflows = WORKFLOWS.into_iter().map(|folder| self.workflow(folder));
        workflows
            .chain([self.gitlab_job(), self.gitlab_pipeline()])
            .collect()
    }

    fn workflow(&self, folder: &str) -> Step {
        let text = self.fill_in_job(include_str!("text/job-actions.yml"));
        self.job_file(&format!("{folder}/gdd.yml"), text)
    }

    fn gitlab_job(&self) -> Step {
        self.job_file(
            GITLAB_JOB,
            self.fill_in_job(include_str!("text/job-gitlab.yml")),
        )
    }

    fn gitlab_pipeline(&self) -> Step {
        self.job_file(
            GITLAB_PIPELINE,
            format!("include:\n  - local: {GITLAB_JOB}"),
        )
    }

    fn job_file(&self, path: &str, text: String) -> Step {
        let block = Block::comment("team", "", text);
        Step::new(self.at_top(path), PURPOSE, Edit::OwnFile(block))
    }

    fn fill_in_job(&self, template: &str) -> String {
        let mut lines = Vec::new();
        for line in template.lines() {
            match line.strip_suffix("{script}") {
                Some(indent) => {
                    let script = include_str!("text/job-script.txt").lines();
                    lines.extend(script.map(|line| format!("{indent}{line}")));
                }
                None => lines.push(line.to_owned()),
            }
        }
        let (source, tag) = match SOURCE {
            "" => ("\"\" # FILL IN: the address of gdd's git repository", ""),
            known => (known, concat!("--tag v", env!("CARGO_PKG_VERSION"), " ")),
        };
        let inside = self.project.root().strip_prefix(self.project.work_tree());
        let folder = match inside
            .map(with_forward_slashes)
            .unwrap_or_default()
            .as_str()
        {
            "" => String::new(),
            inside => format!("-C ./{} ", quote(inside)),
        };
        (lines.join("\n"))
            .replace("{source}", source)
            .replace("{tag}", tag)
            .replace("{folder}", &folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forge_is_told_by_its_host_and_not_by_a_repositorys_name() {
        for (url, forge) in [
            ("git@github.com:team/gitlab-tools.git", Some(Forge::GitHub)),
            (
                "https://github@gitlab.example.org:8443/a/b",
                Some(Forge::GitLab),
            ),
            ("ssh://git@codeberg.org/a/b", Some(Forge::Gitea)),
            ("git@code.example.org:github/b", None),
            ("/srv/github/b.git", None),
        ] {
            assert_eq!(Forge::of_address(url), forge, "{url}");
        }
    }
}
