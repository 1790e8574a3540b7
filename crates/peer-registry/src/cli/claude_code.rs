//! Claude Code in print mode, which writes the messages of its turn and then a result.

use serde_json::Value;

use super::failure::class_of_text;
use super::process::Process;
use crate::attempt::Attempt;
use crate::{Answer, Effort, Error, ErrorClass, Usage, finish_reason};

/// npm's `claude.cmd` goes through `cmd.exe`, whose whole line may hold 8,191 characters. Linux
/// takes 128 KiB in one argument.
const LONGEST_SCHEMA: usize = if cfg!(windows) { 7000 } else { 100_000 };
/// Claude Code starts a message with this when the model has answered in text despite a schema.
const SCHEMA_REMINDER: &str = "[structured-output-enforce]";

/// The arguments that depend on the request.
pub(super) fn options(
    effort: Option<Effort>,
    schema: Option<&Value>,
) -> Result<Vec<String>, Error> {
    let mut options = Vec::new();
    if let Some(effort) = effort {
        let level = match effort {
            Effort::Low => "low",
            Effort::Medium => "medium",
            Effort::High => "high",
            Effort::Highest => "max",
        };
        options.extend(["--effort", level].map(str::to_owned));
    }
    if let Some(schema) = schema {
        // A batch file's argument cannot hold a line break, and its quotes are doubled.
        let one_line = schema.to_string();
        if one_line.len() + one_line.matches('"').count() > LONGEST_SCHEMA {
            let message = "the schema is too long for a command line";
            return Err(Error::new(ErrorClass::BadRequest, message));
        }
        options.extend(["--json-schema".to_owned(), one_line]);
    }
    Ok(options)
}

pub(super) async fn ask(attempt: Attempt<'_>, process: &mut Process) -> Result<Answer, Error> {
    let (succeeded, output) = super::one_shot::run(attempt, process, false).await?;
    let mut turn = Turn::read(&output);
    match turn.result.take() {
        Some(result) => outcome(&turn, &result, succeeded),
        None => Err(process.exit_error(&output).await),
    }
}

fn outcome(turn: &Turn, result: &Value, succeeded: bool) -> Result<Answer, Error> {
    let last_piece = result["result"].as_str().unwrap_or_default();
    let models = result["modelUsage"].as_object().into_iter().flatten();
    let busiest = models.max_by_key(|(_, usage)| usage["outputTokens"].as_u64());
    let mut answer = Answer {
        text: format!("{}{last_piece}", turn.cut_pieces),
        model: busiest.map(|(model, _)| model.clone()),
        usage: Usage::from_anthropic(&result["usage"]),
        cost_usd: result["total_cost_usd"].as_f64(),
        // The model may have started afresh or left something out, so the pieces are not a whole.
        truncated: !turn.cut_pieces.is_empty(),
        rate_limited: turn.rate_limited,
        ..Answer::default()
    };
    let subtype = result["subtype"].as_str().unwrap_or("success");
    let mut reason = result["stop_reason"].as_str();
    // The model gives a structured answer by calling a tool, and that call is whole by itself.
    let structured = &result["structured_output"];
    if !structured.is_null() {
        answer.text = structured.to_string();
        answer.truncated = false;
        reason = reason.map(|word| if word == "tool_use" { "end_turn" } else { word });
    }
    let is_success = succeeded && result["is_error"] != true && subtype == "success";
    if is_success || reason == Some("refusal") {
        let early_end = result["terminal_reason"]
            .as_str()
            .filter(|ending| is_success && *ending != "completed");
        return finish_reason::by_reason(answer, early_end.or(reason).unwrap_or("no reason given"));
    }
    let said = if last_piece.is_empty() {
        subtype
    } else {
        last_piece
    };
    let status = result["api_error_status"].as_u64();
    let class = class_of_text(said).or(status.map(ErrorClass::of_status));
    let class = class.unwrap_or(ErrorClass::ProtocolError);
    let error = Error::new(class, format!("it failed: {said}"));
    Err(match answer.usage {
        Some(_) => error.with_spending(answer),
        None => error,
    })
}

#[derive(Default)]
struct Turn {
    /// What the model has written since it was last spoken to.
    latest_text: String,
    /// Text that Claude Code told the model to go on from. The result leaves it out.
    cut_pieces: String,
    rate_limited: bool,
    result: Option<Value>,
}

impl Turn {
    /// Takes one message to a line, or a single JSON document, and passes over anything else.
    fn read(output: &str) -> Turn {
        let mut turn = Turn::default();
        match serde_json::from_str(output) {
            Ok(document) => turn.take(document),
            Err(_) => output
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .for_each(|message| turn.take(message)),
        }
        turn
    }

    fn take(&mut self, message: Value) {
        if let Value::Array(messages) = message {
            return messages.into_iter().for_each(|message| self.take(message));
        }
        let content = message["message"]["content"].as_array();
        let mut blocks = content.into_iter().flatten();
        match message["type"].as_str() {
            Some("assistant") => self
                .latest_text
                .extend(blocks.filter_map(|block| block["text"].as_str())),
            // gdd sends one prompt, so a later message is a tool's result or Claude Code's own.
            Some("user") => {
                let text = std::mem::take(&mut self.latest_text);
                let follows_whole_text = |block: &Value| {
                    let said = block["text"].as_str().unwrap_or_default();
                    block["type"] == "tool_result" || said.starts_with(SCHEMA_REMINDER)
                };
                if !blocks.any(follows_whole_text) {
                    self.cut_pieces.push_str(&text);
                }
            }
            Some("system") => self.rate_limited |= message["error_status"] == 429,
            Some("result") => self.result = Some(message),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer_of(messages: Value) -> Answer {
        let turn = Turn::read(&messages.to_string());
        outcome(&turn, turn.result.as_ref().unwrap(), true).unwrap()
    }

    fn message(role: &str, text: &str) -> Value {
        json!({"type": role, "message": {"content": [{"type": "text", "text": text}]}})
    }

    #[test]
    fn the_effort_and_a_schema_on_one_line_are_arguments() {
        let schema = json!({"description": "One\ntwo"});
        assert_eq!(
            options(Some(Effort::Highest), Some(&schema)).unwrap(),
            [
                "--effort",
                "max",
                "--json-schema",
                r#"{"description":"One\ntwo"}"#
            ]
        );
        assert!(options(None, None).unwrap().is_empty());
    }

    #[test]
    fn a_schema_that_no_command_line_holds_counts_as_refused() {
        let schema = json!({"description": "x".repeat(LONGEST_SCHEMA)});
        let error = options(None, Some(&schema)).unwrap_err();
        assert!(crate::schema::is_blamed(&error));
    }

    #[test]
    fn the_structured_output_is_the_answer() {
        let answer = answer_of(json!([
            {"type": "system", "subtype": "api_retry", "error_status": 429},
            {"type": "result", "stop_reason": "tool_use", "result": "Done.", "structured_output": {"z": 1, "a": null}},
        ]));
        assert_eq!(answer.text(), r#"{"z":1,"a":null}"#);
        assert!(answer.was_rate_limited());
    }

    #[test]
    fn a_reminder_of_the_schema_is_not_a_cut() {
        let answer = answer_of(json!([
            message("assistant", "{}"),
            message("user", "[structured-output-enforce] Call the tool."),
            message("assistant", "{}"),
            {"type": "result", "stop_reason": "end_turn", "result": "{}"},
        ]));
        assert_eq!((answer.text(), answer.is_truncated()), ("{}", false));
    }
}
