//! Finds the commits that a shell command would make, and what it would stage for them.

use std::path::{Path, PathBuf};

use super::shell::{self, Dialect, Part, Word};

/// Programs that change no file, and run no other program.
const INERT: &str = ": [ basename cat date dirname echo false grep head ls printf pwd rg set sleep \
                     tail test true wc which";
/// Words after which the command proper starts.
const PREFIXES: &str =
    "! { } command do done elif else env exec fi if nice nohup then time until while";
/// Programs that run a command line which gdd does not read.
const INTERPRETERS: &str = "cmd iex invoke-expression powershell pwsh start-process";
/// Git commands that leave `HEAD`, the index and the working tree alone.
const GIT_READS: &str =
    "branch describe diff fetch log ls-files push remote rev-parse show status tag";

/// Options of `git commit` that do not bear on its files, without and with a value.
const SWITCHES: &str = "allow-empty allow-empty-message edit gpg-sign no-edit no-gpg-sign no-post-rewrite \
                        no-signoff no-status no-verify quiet reset-author signoff status \
                        untracked-files verbose verify";
const VALUED: &str = "author cleanup date file fixup message reedit-message reuse-message squash \
                      template trailer";
const ADD_SWITCHES: &str = "- -- -A -N -f -u -v --all --chmod=+x --chmod=-x --force --intent-to-add \
                            --no-all --renormalize --update --verbose";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Something that a command line does to git, in some folder.
#[derive(Debug, PartialEq)]
pub(super) struct GitCommand {
    /// `None` if only the shell could tell.
    pub(super) folder: Option<PathBuf>,
    pub(super) kind: Kind,
}

#[derive(Debug, PartialEq)]
pub(super) enum Kind {
    /// `git add`, with its arguments.
    Add(Vec<String>),
    Commit(Commit),
    /// A commit whose files cannot be told beforehand, and why not.
    Unclear(String),
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Commit {
    pub(super) all: bool,
    pub(super) amend: bool,
    /// It takes `paths` and nothing else from the index.
    pub(super) only: bool,
    pub(super) paths: Vec<String>,
}

/// Whether these, a program's name and arguments, are `git commit --amend`.
pub(in crate::gate) fn is_amend(command: &[String]) -> bool {
    let word = |text: &String| Word {
        text: text.clone(),
        expands: false,
    };
    let mut reader = Reader::new(Path::new("."), &|_| None);
    reader.command(&command.iter().map(word).collect::<Vec<_>>());
    matches!(&reader.commands[..], [GitCommand { kind: Kind::Commit(commit), .. }] if commit.amend)
}

/// What `line` would do if run in `folder`, up to its last commit. `alias` looks up git's aliases.
pub(super) fn parse(
    line: &str,
    dialect: Dialect,
    folder: &Path,
    alias: &dyn Fn(&str) -> Option<String>,
) -> Vec<GitCommand> {
    let mut reader = Reader::new(folder, alias);
    reader.line(line, dialect);
    while reader
        .commands
        .pop_if(|command| matches!(command.kind, Kind::Add(_)))
        .is_some()
    {}
    reader.commands
}

struct Reader<'a> {
    alias: &'a dyn Fn(&str) -> Option<String>,
    folder: Option<PathBuf>,
    commands: Vec<GitCommand>,
    /// Something that has run may have changed the working tree.
    tree_changed_by: Option<String>,
    /// Something that has run leaves the index in doubt.
    doubt: Option<String>,
    /// Scripts and aliases that may still be opened, so that one that names itself ends.
    fuel: u8,
}

impl<'a> Reader<'a> {
    fn new(folder: &Path, alias: &'a dyn Fn(&str) -> Option<String>) -> Reader<'a> {
        let (folder, commands) = (Some(folder.to_owned()), Vec::new());
        Reader {
            alias,
            folder,
            commands,
            tree_changed_by: None,
            doubt: None,
            fuel: 32,
        }
    }

    fn unclear(&mut self, why: impl Into<String>) {
        let (folder, kind) = (self.folder.clone(), Kind::Unclear(why.into()));
        self.commands.push(GitCommand { folder, kind });
    }

    fn line(&mut self, line: &str, dialect: Dialect) {
        self.fuel = self.fuel.saturating_sub(1);
        let Some(parts) = dialect.split(line).filter(|_| self.fuel > 0) else {
            if mentions_commit(line) {
                self.unclear("its quoting or nesting cannot be followed");
            }
            return;
        };
        let mut outer = Vec::new();
        for part in parts {
            match part {
                Part::Enter => outer.push(self.folder.clone()),
                Part::Leave => self.folder = outer.pop().flatten(),
                Part::Fork
                    if self
                        .commands
                        .iter()
                        .any(|command| matches!(command.kind, Kind::Add(_))) =>
                {
                    self.doubt = Some("it may run without the `git add` before it".to_owned());
                }
                Part::Fork => self.tree_changed_by = Some("`||` or `&`".to_owned()),
                Part::Command { words, writes } => {
                    self.command(&words);
                    if writes {
                        self.tree_changed_by = Some("a redirection".to_owned());
                    }
                }
            }
        }
    }

    fn command(&mut self, mut words: &[Word]) {
        const REDIRECTIONS: &str = "GIT_COMMON_DIR GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE";
        while let [first, rest @ ..] = words {
            match first.text.split_once('=') {
                Some((name, _)) if is_in(REDIRECTIONS, name) => {
                    self.doubt = Some(format!("it sets {name}"))
                }
                None if !is_in(PREFIXES, &first.text) && first.text != "export" => break,
                _ => {}
            }
            words = rest;
        }
        let Some((first, arguments)) = words.split_first() else {
            return;
        };
        let is_script = |it: &Word| it.text.starts_with('-') && it.text.ends_with('c');
        match (program(first), arguments) {
            ("git", _) => self.git(arguments, self.folder.clone()),
            ("cd" | "pushd", [to]) => self.folder = enter(self.folder.take(), to),
            ("cd" | "pushd" | "popd", _) => self.folder = None,
            ("sh" | "bash" | "dash" | "zsh", [.., flag, script]) if is_script(flag) => {
                let folder = self.folder.clone();
                self.line(&script.text, Dialect::Posix);
                self.folder = folder;
            }
            ("eval", _) => self.line(&texts(arguments).join(" "), Dialect::Posix),
            ("gdd", [command, ..]) if is_in("gate review", &command.text) => {}
            (name, _) if is_in(INERT, name) => {}
            (name, _) => {
                let mut after_git = arguments.iter().skip_while(|it| program(it) != "git");
                let has_script =
                    is_in(INTERPRETERS, name) && mentions_commit(&texts(arguments).join(" "));
                if has_script || after_git.any(|it| it.text == "commit") {
                    self.unclear(format!("`{name}` runs it"));
                }
                self.tree_changed_by = Some(format!("`{name}`"));
            }
        }
    }

    fn git(&mut self, mut words: &[Word], mut folder: Option<PathBuf>) {
        let (name, arguments) = loop {
            words = match words {
                [] => return,
                [option, to, rest @ ..] if option.text == "-C" => {
                    folder = enter(folder, to);
                    rest
                }
                [option, _, rest @ ..] if option.text == "-c" => rest,
                [option, rest @ ..] if is_in("-P --no-pager --no-optional-locks", &option.text) => {
                    rest
                }
                [option, rest @ ..] if option.text.starts_with('-') => {
                    if rest.iter().any(|it| it.text == "commit") && option.text != "--help" {
                        self.unclear(format!("git is given {}", option.text));
                    }
                    return;
                }
                [name, rest @ ..] => break (name.text.as_str(), rest),
            };
        };
        let in_tree = |what: &str| {
            let by = self.tree_changed_by.as_ref()?;
            Some(format!("{by} may change what {what} finds"))
        };
        let kind = match (name, &texts(arguments)[..]) {
            ("commit", _) => match commit(arguments) {
                Ok(None) => return,
                Ok(Some(commit)) => {
                    let reads_tree = commit.all || !commit.paths.is_empty();
                    let doubt = self.doubt.clone().or(in_tree("it").filter(|_| reads_tree));
                    doubt.map_or(Kind::Commit(commit), Kind::Unclear)
                }
                Err(why) => Kind::Unclear(why),
            },
            ("add" | "stage", given) => {
                let is_odd = |it: &&Word| {
                    it.expands || (it.text.starts_with('-') && !is_in(ADD_SWITCHES, &it.text))
                };
                let odd = arguments
                    .iter()
                    .find(is_odd)
                    .map(|it| format!("`git add` is given {}", it.text));
                if let Some(doubt) = odd.or(in_tree("`git add`")) {
                    self.doubt = Some(doubt);
                    return;
                }
                Kind::Add(given.iter().map(|it| (*it).to_owned()).collect())
            }
            ("checkout", ["-b", _]) | ("switch", ["-c", _]) => return,
            _ if is_in(GIT_READS, name) => return,
            _ => return self.other_git(name, arguments, folder),
        };
        self.commands.push(GitCommand { folder, kind });
    }

    fn other_git(&mut self, name: &str, arguments: &[Word], folder: Option<PathBuf>) {
        self.fuel = self.fuel.saturating_sub(1);
        let alias = (self.fuel > 0).then(|| (self.alias)(name)).flatten();
        match alias.as_deref().and_then(shell::split).as_deref() {
            Some([Part::Command { words, .. }])
                if words.first().is_some_and(|it| !it.text.starts_with('!')) =>
            {
                self.git(&[words, arguments].concat(), folder);
            }
            _ if alias.is_some_and(|it| it.contains("commit")) => {
                self.unclear(format!("the alias `git {name}` is a script"));
            }
            _ => self.doubt = Some(format!("`git {name}` runs before it")),
        }
    }
}

fn mentions_commit(line: &str) -> bool {
    line.to_lowercase().contains("git") && line.contains("commit")
}

fn program(word: &Word) -> &str {
    let name = word.text.rsplit(['/', '\\']).next().unwrap_or_default();
    name.strip_suffix(".exe").unwrap_or(name)
}

fn texts(words: &[Word]) -> Vec<&str> {
    words.iter().map(|word| word.text.as_str()).collect()
}

fn enter(from: Option<PathBuf>, to: &Word) -> Option<PathBuf> {
    match Path::new(&to.text) {
        _ if to.expands || to.text == "-" => None,
        to if to.is_absolute() => Some(to.to_owned()),
        to => Some(from?.join(to)),
    }
}

/// Reads the arguments of `git commit`. `None` if it would commit nothing.
fn commit(arguments: &[Word]) -> Result<Option<Commit>, String> {
    let (mut commit, mut include, mut has_options) = (Commit::default(), false, true);
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let odd = || Err(format!("it is given {}", word.text));
        let option = word.text.strip_prefix('-').filter(|_| has_options);
        match option.map(|it| it.strip_prefix('-').ok_or(it)) {
            None if word.expands => return odd(),
            None => commit.paths.push(word.text.clone()),
            Some(Ok("")) => has_options = false,
            Some(Ok("all")) => commit.all = true,
            Some(Ok("amend")) => commit.amend = true,
            Some(Ok("include")) => include = true,
            Some(Ok("only")) => commit.only = true,
            Some(Ok("dry-run" | "help") | Err("h")) => return Ok(None),
            Some(Ok(name)) if is_in(VALUED, name) => _ = words.next(),
            Some(Ok(long)) => {
                let name = long.split('=').next().unwrap_or_default();
                if !is_in(SWITCHES, name) && !is_in(VALUED, name) {
                    return odd();
                }
            }
            Some(Err(letters)) => {
                let mut letters = letters.chars();
                while let Some(letter) = letters.next() {
                    match letter {
                        'a' => commit.all = true,
                        'i' => include = true,
                        'o' => commit.only = true,
                        'e' | 'n' | 'q' | 's' | 'v' => {}
                        'm' | 'F' | 'C' | 'c' | 't' if letters.as_str().is_empty() => {
                            words.next();
                        }
                        'm' | 'F' | 'C' | 'c' | 't' | 'S' | 'u' => break,
                        _ => return odd(),
                    }
                }
            }
        }
    }
    commit.only |= !commit.paths.is_empty() && !include;
    Ok(Some(commit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        read_as(Dialect::Posix, line)
    }

    fn read_as(dialect: Dialect, line: &str) -> String {
        let alias = |name: &str| match name {
            "ci" => Some("commit -a".to_owned()),
            "save" => Some("!git add -A && git commit".to_owned()),
            "again" => Some("again".to_owned()),
            _ => None,
        };
        let show = |GitCommand { folder, kind }| {
            let folder = folder.map_or("?".to_owned(), |it| it.display().to_string());
            let what = match kind {
                Kind::Add(arguments) => format!("add {}", arguments.join(",")),
                Kind::Unclear(_) => "unclear".to_owned(),
                Kind::Commit(it) => {
                    let flags = [(it.all, "all"), (it.amend, "amend"), (it.only, "only")];
                    let flags = flags.into_iter().filter(|it| it.0).map(|it| it.1);
                    let words = flags.chain(it.paths.iter().map(String::as_str));
                    words.fold("commit".to_owned(), |text, word| text + " " + word)
                }
            };
            format!("{folder} {what}").trim().to_owned()
        };
        let commands = parse(line, dialect, Path::new(""), &alias)
            .into_iter()
            .map(show);
        commands.collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn commands_that_only_mention_a_commit_are_ignored() {
        for line in [
            "",
            "git add -A",
            "git log --grep commit",
            "echo git commit",
            "echo 'x; git commit' # ; git commit",
            "gh pr create --body \"run git commit\"",
            "cat > notes <<'END'\ngit commit -m it's\nEND\nls",
            "git commit --dry-run",
            "git commit-tree HEAD^{tree}",
            "git again",
            "echo 'unclosed",
        ] {
            assert_eq!(read(line), "", "{line}");
        }
    }

    #[test]
    fn what_a_commit_takes_is_read_from_its_command() {
        let claude = "git add a 'b c' && git commit -m \"$(cat <<'EOF'\nIt's (done) -a\nEOF\n)\" && git push";
        for (line, expected) in [
            (claude, "add a,b c; commit"),
            ("git commit --no-verify -m -a 2>&1 | tail -3", "commit"),
            ("git commit -nam 'x' &>/dev/null", "commit all"),
            ("git commit -mall --author a \\\n  -- -a", "commit only -a"),
            ("git commit -i a --amend --message=x", "commit amend a"),
            ("A=1 env /usr/bin/git -c a=b -C sub commit", "sub commit"),
            ("(cd sub && git add .) ; git commit", "sub add .; commit"),
            ("cd \"$X\" && git commit", "? commit"),
            ("cargo test && git commit -m $'it\\'s'", "commit"),
            ("git switch -c new\ngit status\ngit ci -m x", "commit all"),
            ("bash -lc 'git commit -a'", "commit all"),
            ("echo `git commit`", "commit"),
            ("if true; then git commit; fi", "commit"),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }

    #[test]
    fn powershell_is_read_by_its_own_rules() {
        for (line, expected) in [
            (
                "git add a; if ($?) { git commit -m @'\nIt's \"done\" -a\n'@ }",
                "add a; commit",
            ),
            (
                r"git add src\a.rs 'b''c' && git commit -m x",
                r"add src\a.rs,b'c; commit",
            ),
            (
                r#"Write-Output "C:\"; git commit -a; echo "x""#,
                "commit all",
            ),
            (
                "git commit -m \"a `\" -a `$x\" `\r\n --amend 2>&1 | Out-Null",
                "commit amend",
            ),
            ("git commit -m “a -a” *> $null", "commit"),
            (
                r"& 'C:\Program Files\Git\cmd\GIT.EXE' commit -a",
                "commit all",
            ),
            ("& { Set-Location -Path sub }; git commit", "sub commit"),
            ("if($true){git commit -a}", "commit all"),
            ("Write-Host \"$(git commit -a)\"", "commit all"),
            ("git commit -m (Get-Content note) -a", "commit all"),
            ("cd $there; git commit", "? commit"),
            ("<# git commit #> echo 'git commit' # ; git commit", ""),
            ("$env:git_index_file = 'other'; git commit", "unclear"),
            ("$said = git commit", "unclear"),
            ("git commit @flags", "unclear"),
            ("git add a,b; git commit", "unclear"),
            ("Set-Content a x; git commit -a", "unclear"),
            ("'x' > a; git commit -a", "unclear"),
            ("Invoke-Expression 'git commit'", "unclear"),
            ("echo @\"\n$(git commit)\n\"@", "unclear"),
            ("Git commit -m 'unclosed", "unclear"),
            (&format!("{}git commit", "{(".repeat(100_000)), "unclear"),
        ] {
            assert_eq!(read_as(Dialect::PowerShell, line), expected, "{line:.80}");
        }
    }

    #[test]
    fn a_commit_whose_files_may_change_first_is_unclear() {
        for line in [
            "cargo fmt && git commit -a",
            "echo x >> a; git add a; git commit",
            "git add $FILES && git commit",
            "git add -p && git commit",
            "git add a || git commit",
            "git stash pop && git commit",
            "git commit -p",
            "git commit $FLAGS",
            "git commit --al",
            "export GIT_INDEX_FILE=other; git commit",
            "git --git-dir other commit",
            "ls | xargs git commit",
            "git save",
            "pwsh -Command 'git commit'",
            "git commit -m 'unclosed",
            &format!("{}git commit", "$(".repeat(100_000)),
        ] {
            assert!(read(line).ends_with("unclear"), "{line:.80}");
        }
    }
}
