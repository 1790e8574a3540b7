//! Programs that read a prompt to its end, answer and exit.

use serde_json::Value;

use super::process::Process;
use crate::call::Attempt;
use crate::{Answer, Error, ErrorClass, Progress, Usage};

pub(super) async fn command(attempt: Attempt<'_>, process: &mut Process) -> Result<Answer, Error> {
    let (succeeded, text) = run(attempt, process, true).await?;
    if !succeeded {
        return Err(process.died(&text).await);
    }
    Ok(Answer {
        text,
        ..Answer::default()
    })
}

pub(super) async fn claude_code(
    attempt: Attempt<'_>,
    process: &mut Process,
) -> Result<Answer, Error> {
    let (succeeded, output) = run(attempt, process, false).await?;
    let Some(result) = claude_result(&output) else {
        return Err(process.died(&output).await);
    };
    let models = result["modelUsage"].as_object().into_iter().flatten();
    let busiest = models.max_by_key(|(_, usage)| usage["outputTokens"].as_u64());
    let answer = Answer {
        text: result["result"].as_str().unwrap_or_default().to_owned(),
        model: busiest.map(|(model, _)| model.clone()),
        usage: Usage::from_anthropic(&result["usage"]),
        cost_usd: result["total_cost_usd"].as_f64(),
        truncated: result["stop_reason"] == "max_tokens",
        ..Answer::default()
    };
    let subtype = result["subtype"].as_str().unwrap_or("success");
    if result["stop_reason"] == "refusal" {
        return Err(
            Error::new(ErrorClass::Refused, "the model declined to answer").with_reply(answer),
        );
    }
    if succeeded && result["is_error"] != true && subtype == "success" {
        return Ok(answer);
    }
    let said = if answer.text.is_empty() {
        subtype
    } else {
        &answer.text
    };
    let class = super::class_of_text(said).or(result["api_error_status"]
        .as_u64()
        .map(ErrorClass::of_status));
    Err(Error::new(
        class.unwrap_or(ErrorClass::ProtocolError),
        format!("it failed: {said}"),
    ))
}

/// The result object: alone, after other lines, or last in the list that verbose mode prints.
fn claude_result(output: &str) -> Option<Value> {
    let candidates = std::iter::once(output).chain(output.lines().rev());
    candidates
        .filter_map(|text| serde_json::from_str(text).ok())
        .flat_map(|value| match value {
            Value::Array(messages) => messages,
            other => vec![other],
        })
        .find(|value| value["type"] == "result")
}

/// Whether the program succeeded, and its stdout.
async fn run(
    attempt: Attempt<'_>,
    process: &mut Process,
    is_answer: bool,
) -> Result<(bool, String), Error> {
    process.send(super::whole_prompt(attempt).into_bytes());
    process.close_stdin();
    let mut output = Vec::new();
    while let more @ [_, ..] = process.read(&mut output, false).await? {
        if is_answer && attempt.request.listener().is_some() {
            attempt.report(Progress::Text(&String::from_utf8_lossy(more)));
        }
    }
    let succeeded = process.wait().await.is_some_and(|status| status.success());
    Ok((succeeded, String::from_utf8_lossy(&output).into_owned()))
}
