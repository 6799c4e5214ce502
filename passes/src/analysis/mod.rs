//! Facts about a body or a module, computed on demand. Each describes the IR as it was when it was made.

mod call_graph;

pub use call_graph::SymbolGraph;
pub(crate) use call_graph::is_call;
