//! A durable review queue for diffs and plans, with MCP tools and a web page.

pub mod diff;
pub mod page;
