//! The gate as a git hook, and the hook that attests a push.

use std::path::{Path, PathBuf};

use super::edit::{Edit, Step};
use super::lines::Block;
use super::manager_kind::Manager;
use super::shell::{quote, with_forward_slashes};
use super::{Setup, file};
use crate::Error;

pub(super) const PURPOSE: &str = "the gate";

/// Git runs the second in place of the first for a merge without conflicts.
pub(super) const BEFORE_COMMIT: [&str; 2] = ["pre-commit", "pre-merge-commit"];

/// git-lfs refuses to install any of its hooks while `post-commit` is not its own. So gdd leaves
/// that hook free, and hears of a commit when git moves the branch to it.
const AFTER_COMMIT: &str = "reference-transaction";

/// Husky has no [`AFTER_COMMIT`], and gdd 0.1 did not use it.
pub(super) const POST_COMMIT: &str = "post-commit";

/// Where one project's hooks go, and the words that they are made of.
pub(super) struct Hooks {
    folder: PathBuf,
    pub(super) is_husky: bool,
    pub(super) git_folder: PathBuf,
    /// The name of this project's block, among those of others in the same file.
    pub(super) name: String,
    /// The variable that is set while gdd's block runs the rest of a hook.
    flag: String,
    /// The shell's test for whether gdd's block is to act.
    condition: String,
    program: String,
    /// The program, with the project's folder.
    gdd: String,
}

impl Setup {
    pub(super) fn hooks(&self) -> Result<Hooks, Error> {
        let (project, Some(repository)) = (&self.project, self.project.repository()) else {
            return Err(Error::git(format!(
                "{} is not in a git repository, so it has no hooks; run `git init`",
                self.project.root().display()
            )));
        };
        let mut folder = match self.hooks_path()? {
            Some(path) => repository.work_tree.join(path),
            None => repository.common_dir.join("hooks"),
        };
        // Husky writes `.husky/_` anew at each install. It runs the scripts above it with `sh -e`.
        let is_husky = folder.ends_with("_")
            && (folder.ends_with(".husky/_") || folder.join("husky.sh").exists());
        if is_husky {
            folder.pop();
        }
        let folder = file::resolve(&folder).map_err(Error::io(&folder))?;
        let own = [
            &repository.work_tree,
            &repository.main_work_tree,
            &repository.common_dir,
        ];
        let serves_others = !own.iter().any(|it| folder.starts_with(it));

        let mut name = "gate".to_owned();
        let mut condition = String::new();
        if serves_others {
            let git_folder = quote(&with_forward_slashes(&repository.common_dir));
            name = format!("{name} {git_folder}");
            condition = format!(r#" && [ "$(git rev-parse --git-common-dir)" -ef {git_folder} ]"#);
        }
        let program = quote(&self.program);
        let mut gdd = program.clone();
        if let Ok(inside) = project.root().strip_prefix(&repository.work_tree)
            && inside != Path::new("")
        {
            let inside = quote(&with_forward_slashes(inside));
            name = format!("{name} {inside}");
            gdd = format!("{gdd} -C ./{inside}");
        }
        let flag: String = name
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() {
                    c.to_ascii_uppercase()
                } else {
                    '_'
                }
            })
            .collect();
        let flag = format!("GDD_{flag}_IN");
        Ok(Hooks {
            folder,
            is_husky,
            git_folder: repository.common_dir.clone(),
            name,
            condition: format!(r#"[ "${{{flag}-}}" != "$PWD" ]{condition}"#),
            flag,
            program,
            gdd,
        })
    }

    /// `core.hooksPath`, leaving out the value that gdd passes to keep git from running hooks.
    fn hooks_path(&self) -> Result<Option<PathBuf>, Error> {
        let arguments = [
            "config",
            "-z",
            "--show-scope",
            "--type=path",
            "--get-all",
            "core.hooksPath",
        ];
        let listing = self.project.git()?.line(&arguments, b"")?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let (pairs, _) = fields.as_chunks();
        match pairs.iter().rfind(|[scope, _]| *scope != "command") {
            Some([_, "" | "/dev/null" | "NUL"]) => Err(Error::git(
                "`core.hooksPath` switches git's hooks off; unset it, or point it at a folder",
            )),
            found => Ok(found.map(|[_, path]| PathBuf::from(path))),
        }
    }
}

impl Hooks {
    pub(super) fn wanted_steps(&self) -> Vec<Step> {
        let after = if self.is_husky {
            POST_COMMIT
        } else {
            AFTER_COMMIT
        };
        let hooks = BEFORE_COMMIT.into_iter().chain([after]);
        hooks.map(|hook| self.step(hook, "")).collect()
    }

    /// Each place among the hooks and in the git folder where gdd's commands may be.
    pub(super) fn possible_steps(&self) -> Vec<Step> {
        let hooks = BEFORE_COMMIT.into_iter().chain([AFTER_COMMIT, POST_COMMIT]);
        let scripts = Manager::ALL.map(|manager| self.manager_script(manager));
        let steps = hooks.flat_map(|hook| self.with_moved_copies(hook));
        steps.chain(scripts).collect()
    }

    /// gdd's part of the script that the manager is told to run.
    pub(super) fn manager_script(&self, manager: Manager) -> Step {
        let body = match manager {
            Manager::Lefthook => self.commands_by_hook_name(),
            Manager::PreCommit => self.gate_as_last_step(),
        };
        let path = self
            .git_folder
            .join("gdd")
            .join(format!("{}.sh", manager.name()));
        Step::new(
            path,
            PURPOSE,
            Edit::Section(Block::script(&self.name, body)),
        )
    }

    /// A hook, and the places to which a manager moves it.
    pub(super) fn with_moved_copies(&self, hook: &str) -> Vec<Step> {
        let suffixes = [""].into_iter().chain(Manager::ALL.map(Manager::suffix));
        suffixes.map(|suffix| self.step(hook, suffix)).collect()
    }

    pub(super) fn step(&self, hook: &str, suffix: &str) -> Step {
        let body = match hook {
            AFTER_COMMIT => self.after_commit(),
            POST_COMMIT => self.after_the_rest("gate --hook post-commit"),
            _ => self.after_the_rest("gate"),
        };
        self.hook_step(hook, suffix, PURPOSE, body)
    }

    /// Runs the rest of the hook, and then attests. Both read the refs that are pushed.
    pub(super) fn before_push(&self, suffix: &str) -> Step {
        // The rest of the hook may commit, and must not switch the gate off.
        let flag = format!("{}_PUSH", self.flag);
        let condition = self.condition.replacen(&self.flag, &flag, 1);
        let shell = if self.is_husky { "sh -e " } else { "" };
        let gdd = &self.gdd;
        let body = format!(
            r#"# The rest of this file runs first. Nothing that gdd does here stops the push.
if {condition}; then
  updates=
  while read -r update; do updates="$updates$update\\n"; done
  printf %b "$updates" | {flag}="$PWD" {shell}"$0" "$@" || exit
  printf %b "$updates" | {gdd} attest --pre-push --remote="${{2-}}" ||
    echo "This push is not attested: put gdd on git's PATH, then run gdd attest --push." >&2
  exit 0
fi"#
        );
        self.hook_step("pre-push", suffix, "signing approvals at each push", body)
    }

    fn hook_step(&self, hook: &str, suffix: &str, purpose: &'static str, body: String) -> Step {
        // A hook that moves keeps its name, which some dispatch on, and its depth, for links.
        let aside = gdd_files::with_suffix(&self.folder, ".before-gdd");
        let edit = Edit::Hook(Block::script(&self.name, body), aside.join(hook));
        let opening = if self.is_husky { "" } else { "#!/bin/sh\n" };
        Step::new(self.folder.join(format!("{hook}{suffix}")), purpose, edit).opening(opening)
    }

    /// Runs the rest of the hook, and then gdd with these arguments.
    fn after_the_rest(&self, arguments: &str) -> String {
        let Hooks {
            flag,
            condition,
            gdd,
            ..
        } = self;
        let shell = if self.is_husky { "sh -e " } else { "" };
        let advice = self.advice_if_missing();
        format!(
            r#"# The rest of this file runs first, so that the gate sees whatever it stages.
if {condition}; then
  {flag}="$PWD" {shell}"$0" "$@" || exit
  {advice}
  exec {gdd} {arguments}
fi"#
        )
    }

    /// Git runs this hook for every change to a ref, so gdd is started only for a new commit on the
    /// checked-out branch. A transaction that is not yet committed is never touched.
    fn after_commit(&self) -> String {
        let Hooks {
            flag,
            condition,
            gdd,
            ..
        } = self;
        format!(
            r#"# This stands in for a post-commit hook, which git-lfs needs for itself.
if [ "${{1-}}" = committed ] && {condition}; then
  updates= action=
  while read -r old new ref; do
    updates="$updates$old $new $ref\\n"
    case $ref in HEAD | refs/heads/*)
      # Packing refs reports them as created and deleted, and moves none.
      case $old in *[!0]*) ;; *) git rev-parse -q --verify "$new^" >/dev/null && continue ;; esac
      case $new in *[!0]*) ;; *) continue ;; esac
      [ "$ref" != "$(git symbolic-ref -q HEAD || echo HEAD)" ] ||
        action=$(git log -g -1 --no-show-signature --format=%gs 2>/dev/null) ;;
    esac
  done
  printf %b "$updates" | {flag}="$PWD" "$0" "$@"
  case ${{action%%:*}} in
    *"(start)" | *"(finish)" | *"(abort)") ;;
    commit* | cherry-pick | revert | rebase* | *"(pick)") exec {gdd} gate --hook post-commit ;;
  esac
  case $action in *": Merge made by "*) exec {gdd} gate --hook post-commit ;; esac
  exit 0
fi"#
        )
    }

    /// The same commands, for a script that each of a manager's hooks reads at its start.
    pub(super) fn commands_by_hook_name(&self) -> String {
        let [commit, merge] = BEFORE_COMMIT;
        let (gate, after) = (self.after_the_rest("gate"), self.after_commit());
        format!("case $0 in\n*{commit} | *{merge})\n{gate} ;;\n*{AFTER_COMMIT})\n{after} ;;\nesac")
    }

    /// The gate, for a manager that runs it after its other steps.
    pub(super) fn gate_as_last_step(&self) -> String {
        let Hooks { condition, gdd, .. } = self;
        let advice = self.advice_if_missing();
        format!(
            r#"# Git sets GIT_INDEX_FILE for a commit, so a run by hand or in CI is not gated.
if [ -n "${{GIT_INDEX_FILE-}}" ] && {condition}; then
  {advice}
  {gdd} gate || exit
fi"#
        )
    }

    fn advice_if_missing(&self) -> String {
        format!(
            r#"command -v {} >/dev/null || echo "This hook needs gdd: put it on git's PATH, or undo gdd init --hook." >&2"#,
            self.program
        )
    }
}
