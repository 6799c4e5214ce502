//! What every spirula dialect is built from: an arena IR with regions, block arguments and locations.
//!
//! A [`Context`] interns everything without identity (types, attributes, constants, names, locations) and is shared
//! between threads. A [`Module`] lists globals and functions, and each function's [`Body`] owns its operations, so
//! that functions can be transformed in parallel. [`dialect!`] declares operations and a [`Builder`] makes them.

mod attributes;
mod behaviour;
mod body;
mod builder;
mod cfg;
mod constants;
mod context;
mod diagnostics;
mod dialect;
mod edit;
mod evaluation;
mod flags;
mod handles;
pub mod limits;
mod memo;
mod module;
mod parser;
mod printer;
mod types;
mod verifier;
mod vocabulary;

pub use attributes::AttributeKind;
pub use behaviour::{Behaviour, Effects, Inspection, Interface, Refinement, refine_division};
pub use body::{Body, Definition, Edge};
pub use builder::Builder;
pub use cfg::Cfg;
pub use constants::{Constant, ConstantKind};
pub use context::Context;
pub use diagnostics::{Error, ErrorKind, Place, Result, suggest};
pub use dialect::{Dialect, OpInfo, OpKind, OpVerifier, Traits, Verification};
pub use edit::Cloner;
#[doc(hidden)]
pub use evaluation::primitive;
pub use evaluation::{Evaluation, Evaluator, Outcome, Scalar};
pub use flags::Flags;
pub use handles::{Attribute, Block, Location, Name, Op, Region, Type, Value};
#[doc(hidden)]
pub use memo::Memo;
pub use module::{Function, Global, Linkage, Module};
pub use num_bigint::BigUint;
pub use parser::parse;
pub use types::{FloatKind, TypeKind};
pub use verifier::{verify, verify_op};
pub use vocabulary::Vocabulary;
