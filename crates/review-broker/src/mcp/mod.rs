//! The broker as MCP tools: the Python broker's 18, with their arguments and results, and more.
//!
//! A refusal is an ordinary result that holds `error` and `code`. Only a call that does not fit a
//! tool's schema is flagged `isError`.

pub(crate) mod limit;
mod moves;
pub(crate) mod pool;
mod reads;
mod shapes;
mod stdio;
mod tool;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::reviewer::Pool;
use crate::{Broker, Code, Error, Role};

use limit::PAST_REQUEST_LIMIT;
pub use tool::Tool;
use tool::{Answer, Call};

/// The tools of one broker, ready to be served.
#[derive(Debug, Clone)]
pub struct Tools {
    #[cfg_attr(
        not(feature = "server"),
        allow(dead_code, reason = "only the server reads it")
    )]
    pub(crate) broker: Broker,
    tools: Vec<Tool>,
    role: Option<Role>,
    /// The host has put its own `create_review` in place of the broker's.
    has_own_create: bool,
    pub(crate) pool: Option<Pool>,
    /// Makes open waits answer at once.
    pub(crate) stopping: CancellationToken,
}

impl Tools {
    /// All of the broker's tools.
    pub fn new(broker: Broker) -> Tools {
        let stopping = CancellationToken::new();
        let tools = [
            moves::tools(&broker),
            reads::tools(&broker, &stopping),
            pool::tools(None),
        ]
        .concat();
        Tools {
            broker,
            tools,
            role: None,
            has_own_create: false,
            pool: None,
            stopping,
        }
    }

    /// Keeps only one role's share. A proposer has no tool to claim or judge.
    pub fn for_role(mut self, role: Role) -> Tools {
        self.role = Some(role);
        if !self.has_own_create {
            let create = moves::create_tool(&self.broker, Some(role));
            self.replace(create);
        }
        self
    }

    /// Backs the three pool tools, which otherwise refuse.
    pub fn with_pool(mut self, pool: &Pool) -> Tools {
        self.pool = Some(pool.clone());
        pool::tools(Some(pool))
            .into_iter()
            .fold(self, Tools::with_tool)
    }

    /// Adds a tool of the host's, in place of any with the same name.
    pub fn with_tool(mut self, tool: Tool) -> Tools {
        self.has_own_create |= tool.name() == "create_review";
        self.replace(tool);
        self
    }

    fn replace(&mut self, tool: Tool) {
        match self
            .tools
            .iter_mut()
            .find(|known| known.name() == tool.name())
        {
            Some(known) => *known = tool,
            None => self.tools.push(tool),
        }
    }

    /// The tool of this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    /// Serves one client on stdin and stdout, until it closes stdin.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let _stop_waits = self.stopping.clone().drop_guard();
        match self.into_handler().serve(stdio::transport()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::storage),
            Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::invalid(format!(
                "the MCP client's opening failed: {error}"
            ))),
        }
    }

    pub(crate) fn into_handler(mut self) -> Handler {
        let role = self.role;
        self.tools
            .retain(|tool| role.is_none_or(|role| tool.serves(role)));
        Handler(Arc::new(self))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Handler(Arc<Tools>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(
            Implementation::new("gsd-review-broker", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.0.tools.iter().map(Tool::listing).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = async {
            match self.start(&request.name, request.arguments.unwrap_or_default()) {
                Ok(call) => result_of(call.await),
                Err(why) => malformed(why),
            }
        };
        // rmcp would leave the client of a tool that panics waiting for ever.
        let call = AssertUnwindSafe(call).catch_unwind();
        match context.ct.run_until_cancelled(call).await {
            Some(Ok(result)) => Ok(result.into()),
            Some(Err(_)) => Err(ErrorData::internal_error("the tool panicked", None)),
            None => Ok(malformed("the call was cancelled").into()),
        }
    }
}

impl Handler {
    /// The work that a call asks for, or what is wrong with the call.
    fn start(&self, name: &str, arguments: Map<String, Value>) -> Result<Call, String> {
        if name == stdio::OVERSIZED {
            return Err(PAST_REQUEST_LIMIT.to_owned());
        }
        let tool = self.0.tool(name);
        let tool = tool.ok_or_else(|| format!("there is no tool {name:.80}"))?;
        (tool.call(arguments, self.0.role)).map_err(|why| format!("{name}: {why}"))
    }
}

fn result_of(answer: Answer) -> CallToolResult {
    CallToolResult::structured(answer.unwrap_or_else(|error| {
        let mut refusal = json!({"error": error.to_string(), "code": error.code()});
        if error.code() == Code::InvalidDiff {
            refusal["validation_error"] = error.to_string().into();
        }
        refusal
    }))
}

fn malformed(why: impl Into<String>) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(why)])
}
