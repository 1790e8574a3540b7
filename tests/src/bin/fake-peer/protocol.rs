//! ACP and codex's app server. Their methods have different names, so one loop serves both.

use serde_json::{Value, json};

use crate::{Fake, misbehave, stop_reason, text};

fn read(fake: &Fake) -> Option<Value> {
    let line = std::io::stdin().lines().next()?.ok()?;
    let message = serde_json::from_str(&line).unwrap();
    fake.log("messages.jsonl", &message);
    Some(message)
}

fn notify(method: &str, params: Value) {
    println!("{}", json!({"method": method, "params": params}));
}

pub(crate) fn serve(fake: &Fake) {
    while let Some(request) = read(fake) {
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
            continue;
        };
        if let Some(error) = fake
            .rules
            .first()
            .and_then(|rule| rule["refuse"].get(method))
        {
            if !error.is_null() {
                println!("{}", json!({"id": id, "error": error}));
            }
            continue;
        }
        let result = match method {
            "initialize" => json!({"protocolVersion": 1}),
            "config/read" => json!({"config": {"mcp_servers": {"gsdreview": {"command": "gdd"}}}}),
            "session/new" => json!({"sessionId": "s", "models": {"currentModelId": "fake-model"}}),
            "thread/start" => json!({"thread": {"id": "s"}, "model": "fake-model"}),
            "session/prompt" | "turn/start" => {
                turn(fake, id, &request["params"]);
                continue;
            }
            _ => json!({}),
        };
        println!("{}", json!({"id": id, "result": result}));
    }
}

fn turn(fake: &Fake, id: &Value, params: &Value) {
    let is_acp = params.get("prompt").is_some();
    let parts = &params[if is_acp { "prompt" } else { "input" }];
    let rule = fake.begin(parts[0]["text"].as_str().unwrap());
    if let Some(lines) = rule["replay"].as_array() {
        return replay(fake, id, lines);
    }
    if !is_acp {
        println!("{}", json!({"id": id, "result": {"turn": {"id": "t"}}}));
    }
    for message in rule["send"].as_array().into_iter().flatten() {
        say(fake, message);
    }
    misbehave(&rule);

    let usage = json!({"inputTokens": rule["usage"][0], "outputTokens": rule["usage"][1]});
    match (is_acp, rule.get("error")) {
        (true, Some(error)) => println!(
            "{}",
            json!({"id": id, "error": {"code": -32603, "message": error}})
        ),
        (true, None) => {
            let content = json!({"type": "text", "text": text(&rule)});
            let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
            notify(
                "session/update",
                json!({"sessionId": "s", "update": update}),
            );
            let reason = stop_reason(&rule);
            println!(
                "{}",
                json!({"id": id, "result": {"stopReason": reason, "usage": usage}})
            );
        }
        (false, Some(error)) => {
            let turn = json!({"status": "failed", "error": {"message": error}});
            notify("turn/completed", json!({"threadId": "s", "turn": turn}));
        }
        (false, None) => {
            let item = json!({"type": "agentMessage", "text": text(&rule)});
            notify("item/completed", json!({"threadId": "s", "item": item}));
            notify(
                "thread/tokenUsage/updated",
                json!({"threadId": "s", "tokenUsage": {"total": usage}}),
            );
            let status = rule.get("finish").cloned().unwrap_or(json!("completed"));
            notify(
                "turn/completed",
                json!({"threadId": "s", "turn": {"status": status}}),
            );
        }
    }
}

fn say(fake: &Fake, message: &Value) {
    println!("{message}");
    if message.get("id").is_some() && message.get("method").is_some() {
        read(fake);
    }
}

/// Recorded lines carry the ids of another conversation, so they get this one's.
fn replay(fake: &Fake, id: &Value, lines: &[Value]) {
    for mut message in lines.iter().cloned() {
        if message.get("method").is_none() {
            message["id"] = id.clone();
        }
        for place in ["/params/sessionId", "/params/threadId"] {
            if let Some(session) = message.pointer_mut(place) {
                *session = json!("s");
            }
        }
        say(fake, &message);
    }
}
