//! The floor for the broker's benchmark: a bare rmcp server whose every call makes one durable
//! insert of 1 KiB. Usage: `floor DATABASE`. It prints its address.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark")]

use std::sync::{Arc, Mutex};

use axum::serve::ListenerExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use rusqlite::Connection;

#[derive(Clone)]
struct Floor(Arc<Mutex<Connection>>);

impl ServerHandler for Floor {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        _request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let db = self.0.clone();
        let insert = move || {
            let db = db.lock().unwrap();
            let mut statement = db.prepare_cached("INSERT INTO rows VALUES (?)").unwrap();
            statement.insert([[b'x'; 1024]]).unwrap()
        };
        let id = tokio::task::spawn_blocking(insert).await.unwrap();
        Ok(CallToolResult::structured(serde_json::json!({"id": id})).into())
    }
}

#[tokio::main]
async fn main() {
    let db = Connection::open(std::env::args().nth(1).unwrap()).unwrap();
    db.execute_batch("PRAGMA journal_mode = wal; PRAGMA synchronous = FULL; CREATE TABLE rows (x)")
        .unwrap();
    let floor = Floor(Arc::new(Mutex::new(db)));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let mcp = StreamableHttpService::new(move || Ok(floor.clone()), sessions, config);

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    axum::serve(listener, axum::Router::new().route_service("/mcp", mcp))
        .await
        .unwrap();
}
