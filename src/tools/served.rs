//! A call's tools as an MCP server, which is how an agent CLI gets them.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{ToolOutput, ToolSpec};

/// The server runs no tool itself. It passes each call to whoever holds the call's money.
pub(crate) struct ToolRequest {
    pub(crate) name: String,
    pub(crate) arguments: String,
    pub(crate) reply: oneshot::Sender<ToolOutput>,
}

#[derive(Clone)]
struct Relay {
    tools: Vec<Tool>,
    requests: mpsc::Sender<ToolRequest>,
}

pub(crate) fn serve(specs: &[ToolSpec], requests: mpsc::Sender<ToolRequest>) -> axum::Router {
    // Claude makes the read-only calls of a turn at once, and the others in order.
    let tool = |spec: &ToolSpec| {
        let schema = spec.parameters.as_object().cloned().unwrap_or_default();
        Tool::new(spec.name.clone(), spec.description.clone(), schema)
            .annotate(ToolAnnotations::new().read_only(!spec.changes_files))
    };
    let relay = Relay { tools: specs.iter().map(tool).collect(), requests };
    let config =
        StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let service = StreamableHttpService::new(
        move || Ok(relay.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    axum::Router::new().route_service("/mcp", service)
}

impl ServerHandler for Relay {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (reply, output) = oneshot::channel();
        let arguments = Value::from(request.arguments.unwrap_or_default()).to_string();
        let _ = self.requests.send(ToolRequest { name: request.name.into_owned(), arguments, reply }).await;
        let output = output.await.map_err(|_| ErrorData::internal_error("the call has ended", None))?;
        let content = vec![ContentBlock::text(output.text)];
        Ok(if output.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }
}
