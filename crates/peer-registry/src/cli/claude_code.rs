//! Claude Code in print mode, which writes the messages of its turn and then a result.

use serde_json::Value;

use super::failure::class_of_text;
use super::process::Process;
use crate::attempt::Attempt;
use crate::{Answer, Error, ErrorClass, Usage, finish_reason};

pub(super) async fn ask(attempt: Attempt<'_>, process: &mut Process) -> Result<Answer, Error> {
    let (succeeded, output) = super::one_shot::run(attempt, process, false).await?;
    let turn = Turn::read(&output);
    let Some(result) = turn.result else {
        return Err(process.exit_error(&output).await);
    };
    let last_piece = result["result"].as_str().unwrap_or_default();
    let models = result["modelUsage"].as_object().into_iter().flatten();
    let busiest = models.max_by_key(|(_, usage)| usage["outputTokens"].as_u64());
    let answer = Answer {
        text: format!("{}{last_piece}", turn.cut_pieces),
        model: busiest.map(|(model, _)| model.clone()),
        usage: Usage::from_anthropic(&result["usage"]),
        cost_usd: result["total_cost_usd"].as_f64(),
        // The model may have started afresh or left something out, so the pieces are not a whole.
        truncated: !turn.cut_pieces.is_empty(),
        ..Answer::default()
    };
    let subtype = result["subtype"].as_str().unwrap_or("success");
    let reason = result["stop_reason"].as_str();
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
    Err(Error::new(
        class.unwrap_or(ErrorClass::ProtocolError),
        format!("it failed: {said}"),
    ))
}

#[derive(Default)]
struct Turn {
    /// What the model has written since it was last spoken to.
    latest_text: String,
    /// Text that Claude Code told the model to go on from. The result leaves it out.
    cut_pieces: String,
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
                if !blocks.any(|block| block["type"] == "tool_result") {
                    self.cut_pieces.push_str(&text);
                }
            }
            Some("result") => self.result = Some(message),
            _ => {}
        }
    }
}
