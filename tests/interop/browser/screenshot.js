// Draws the README's picture: a made-up change, with one finding from an MCP client and a comment in the making.

import { fileURLToPath } from "node:url";
import { launch, Project, press, sees, typeOnLine } from "./harness.js";

const CLIENT = `use std::time::Duration;

use crate::{Error, Request, Response, Transport};

pub struct Client {
    transport: Transport,
    timeout: Duration,
}

impl Client {
    /// Sends a request and waits for its response.
    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let response = self.transport.call(request, self.timeout).await?;
        response.error_for_status()
    }
}
`;

const BEFORE = {
  "README.md": "# courier\n\nA small HTTP client.\n",
  "src/client.rs": CLIENT,
  "src/lib.rs": "mod client;\nmod transport;\n\npub use client::Client;\n",
};

const AFTER = {
  "src/client.rs": CLIENT.replace("waits for its response", "retries it while the server is busy").replace(
    `        let response = self.transport.call(request, self.timeout).await?;
        response.error_for_status()
`,
    `        for pause in crate::retry::pauses(5) {
            let response = self.transport.call(request.clone(), self.timeout).await?;
            if !matches!(response.status(), 429 | 503) {
                return response.error_for_status();
            }
            tokio::time::sleep(pause).await;
        }
        Err(Error::new("the server stayed busy"))
`,
  ),
  "src/lib.rs": BEFORE["src/lib.rs"].replace("mod transport", "mod retry;\nmod transport"),
  "src/retry.rs": `use std::time::Duration;

/// Pauses that double, starting at 100 ms.
pub fn pauses(attempts: u32) -> impl Iterator<Item = Duration> {
    (0..attempts).map(|attempt| Duration::from_millis(100 << attempt))
}
`,
  "tests/retry.rs": `#[tokio::test]
async fn a_busy_server_is_asked_again() {
    let server = Server::answering([503, 200]);
    assert_eq!(server.client().send(get("/")).await.unwrap().status(), 200);
}
`,
};

const browser = await launch();
const project = new Project(browser, BEFORE, "courier");
try {
  await project.serve();
  const id = await project.propose(AFTER, {
    intent: "Retry requests while the server is busy",
    agent_type: "coding-agent",
    phase: "2",
    task: "3",
  });
  const message = "A `POST` that ended in 503 may already have taken effect. Retry only idempotent requests.";
  await project.judge(
    id,
    "comment",
    { findings: [{ path: "src/client.rs", line: 14, severity: "error", message }] },
    "review-agent",
  );
  const page = await project.open(
    id,
    await project.profile({ viewport: { width: 1280, height: 920 }, deviceScaleFactor: 1.5 }),
  );
  await sees(page, "already have taken effect");
  await typeOnLine(
    page,
    "src/client.rs",
    18,
    "Honour Retry-After when the server sends it, and skip the pause after the last attempt.",
  );
  await press(page, "Should fix");
  await page.mouse.move(0, 0);
  await page.screenshot({ path: fileURLToPath(new URL("../../../docs/images/review.png", import.meta.url)) });
} finally {
  await browser.close();
  await project.close();
}
