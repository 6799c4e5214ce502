//! Facts about a body or a module, computed on demand. Each describes the IR as it was when it was made.

mod address_spaces;
mod call_graph;
mod known_bits;
mod loops;
mod origins;
pub(crate) mod parallel;
mod union_find;
mod uses;

pub(crate) use address_spaces::Slots;
pub use address_spaces::{AddressSpaces, Memories};
pub use call_graph::SymbolGraph;
pub use known_bits::{KnownBits, KnownValues};
pub use loops::{Loop, Loops};
pub use origins::{Extent, Origin, Origins};
pub(crate) use union_find::UnionFind;
pub use uses::Uses;
pub(crate) use uses::for_each_use;
