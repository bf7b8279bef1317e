//! The board as MCP tools, over stdio and HTTP. They have the names, arguments and results of
//! Hermes Kanban's, so that prompts and skills written for it keep working.

#[macro_use]
mod table;
mod cards;
mod closing;
mod files;
mod seat;

use std::sync::Arc;

use andon_core::error::Attempt;
use andon_core::{Error, Result, limits};
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
pub use seat::Seat;
use serde_json::json;

const INSTRUCTIONS: &str = "Andon is a kanban board that you share with other agents and their people. \
    Read a card with kanban_show before you work on it, and close it with one of these tools before you \
    stop. To ask a person, call kanban_block and stop: the answer is on the card when it comes back.";

impl ServerHandler for Seat {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("andon", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // The list depends on the token, so no cache may share it.
        Ok(ListToolsResult::with_all_items(table::offered(self.role))
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    /// A refusal is a result and not a protocol error, so that the model reads it and can try again.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let text = |value: serde_json::Value| vec![ContentBlock::text(value.to_string())];
        let call = table::call(self, &request.name, request.arguments.unwrap_or_default());
        let called = tokio::select! {
            called = call => called,
            // A card that is claimed for nobody would be held until its lease ran out. Any other call may as well finish.
            () = context.ct.cancelled(), if request.name == "kanban_claim" => Err(Error::unavailable("it was called off")),
        };
        let result = match called {
            Ok(value) => CallToolResult::success(text(value)),
            Err(error) => CallToolResult::error(text(json!({"error": error.to_string()}))),
        };
        Ok(result.into())
    }
}

/// Serves on standard input and output until the client closes them.
pub async fn serve_stdio(seat: Seat) -> Result<()> {
    match seat.serve(rmcp::transport::stdio()).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        started => {
            started.trying("greet the MCP client")?.waiting().await.map(drop).trying("serve the tools")
        }
    }
}

/// Answers one request. Nothing is kept between requests, so each is judged by its own token.
pub(crate) async fn answer(seat: Seat, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::UPLOAD)
        // The server's own guard has checked the host and the origin.
        .disable_allowed_hosts();
    let sessions = Arc::new(NeverSessionManager::default());
    StreamableHttpService::new(move || Ok(seat.clone()), sessions, config)
        .handle(request)
        .await
        .map(Body::new)
}
