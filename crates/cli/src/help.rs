//! The top page of `--help`, which lists the commands in groups. clap has only one list.

use clap::Command;

/// A command that is not named here goes under [`REST`].
const GROUPS: [(&str, &[&str]); 3] = [
    (
        "Daily commands",
        &["review", "status", "reviews", "gate", "attest", "cost"],
    ),
    ("Commands for asking models", &["ask", "synod", "calibrate"]),
    (
        "Commands for setting up",
        &["init", "peers", "doctor", "settings", "completions"],
    ),
];
const REST: &str = "Commands for agents and tools";

pub(crate) fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let all = || command.get_subcommands().filter(|one| !one.is_hide_set());
    let is_grouped = |name| GROUPS.iter().any(|(_, names)| names.contains(&name));
    let names = all().map(Command::get_name);
    let rest: Vec<&str> = names.filter(|name| !is_grouped(*name)).collect();
    let width = all().map(|one| one.get_name().len()).max().unwrap_or(0);

    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS.into_iter().chain([(REST, rest.as_slice())]) {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for one in (names.iter()).filter_map(|name| command.find_subcommand(name)) {
            let (name, about) = (one.get_name(), one.get_about().cloned().unwrap_or_default());
            template += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
    }
    template += &format!("\n{heading}Global options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
