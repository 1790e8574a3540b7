//! The MCP tools that span gdd's libraries, to be added to the broker's own.
//!
//! | Tool | Does |
//! |---|---|
//! | `review_changes` | Takes a change from git, proposes it, and sees that someone reviews it |
//! | `ask_peer`, `get_peer_answer` | Put one prompt to an enabled peer |
//! | `deliberate`, `get_deliberation` | Put a question to the council |
//! | `get_peer_cards` | Reads the user's standing guidance |

mod ask;
mod changes;
mod deliberate;
mod dispatch;
mod shared;

use std::sync::{Arc, Mutex};

use gdd_review_broker::mcp::Tools;
use gdd_review_broker::reviewer::Pool;
use gdd_review_broker::server::Server;
use gdd_review_broker::{Code, Error, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use self::shared::{Answer, ToolState};
use crate::Service;

impl Service {
    /// The broker's tools and those that span gdd's libraries, or one role's share of them. Work
    /// that outlasts a call goes on in Tokio tasks, which end when the tools are dropped.
    ///
    /// A proposer's tools also find a reviewer for any review that their client waits on. Others do
    /// so only for `review_changes`, as their clients may have reviewers of their own.
    pub fn tools(&self, role: Option<Role>) -> Tools {
        let tools = Tools::new(self.broker.clone());
        let state = Arc::new(ToolState {
            service: self.clone(),
            broker_tools: tools.clone(),
            manages_all: role == Some(Role::Proposer),
            tasks: Mutex::default(),
            turns: Arc::default(),
            questions: Mutex::default(),
            reviewer_slots: Arc::new(Semaphore::new(dispatch::AT_ONCE)),
            council_slots: Arc::new(Semaphore::new(deliberate::AT_ONCE)),
        });
        let cards = state.tool(
            "get_peer_cards",
            "The user's standing guidance on how they work.",
            cards,
        );
        let added = (dispatch::status_tool(&state).into_iter())
            .chain([changes::tool(&state), cards.read_only()])
            .chain(ask::tools(&state))
            .chain(deliberate::tools(&state));
        let tools = added.fold(tools, Tools::with_tool);
        role.into_iter().fold(tools, Tools::for_role)
    }

    /// A server for all the tools and the page, which other gdd processes will find. Port 0 picks a
    /// free one. The caller runs the server, and the pool.
    pub fn bind(&self, port: u16, pool: Option<&Pool>) -> std::io::Result<Server> {
        let tools = pool.into_iter().fold(self.tools(None), Tools::with_pool);
        self.bind_with(port, tools, pool)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

async fn cards(state: Arc<ToolState>, _: Nothing, _: Instant) -> Answer {
    state
        .unblock(|state| {
            let guidance = state.service.project.cards().guidance();
            Ok(json!({"guidance": guidance.map_err(|error| Error::new(Code::Storage, error))?}))
        })
        .await
}
