//! Imports MLIR. Its own passes bring the higher dialects to its LLVM dialect, and one walk does the rest.
//!
//! `unsafe` is confined to [`handles`] and [`session`]. MLIR checks less than LLVM does, and nothing of a user's
//! dialect, so every getter checks its class and the imported module is verified.

mod attributes;
mod body;
mod constants;
mod conversion;
mod gpu;
mod handles;
mod initializers;
mod intrinsics;
mod memrefs;
mod operations;
mod private_memory;
mod session;
mod small_floats;
mod symbols;
mod syntax;
mod types;

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Context, Error, Flags, Location, Module, Result, Type, Value, verify};
use spirula_passes::Architecture;

use self::handles::Operation;
use self::session::Session;
use super::common::{self, Nested};
use super::containment::contain;

/// Reads MLIR text or bytecode. `name` is the file's name in diagnostics.
pub(crate) fn import_mlir(cx: &Context, name: &str, bytes: &[u8]) -> Result<Module> {
    if !session::is_bytecode(bytes) {
        common::check_brackets(name, bytes, b"//")?;
    }
    let (cx, file, input) = (cx.clone(), name.to_owned(), bytes.to_vec());
    contain(name, bytes.len(), move || {
        let session = Session::new(&file);
        (session.parse(&input).and_then(|top| import(&cx, &session, top)), session)
    })?
    .wait()
}

/// Imports a copy of `module`, in its own MLIR context and on the caller's thread.
pub(crate) fn import_live_module(cx: &Context, module: &melior::ir::Module<'_>) -> Result<Module> {
    let (session, top) = Session::with_copy_of(module)?;
    import(cx, &session, top)
}

fn import<'s>(cx: &Context, session: &'s Session, top: Operation<'s>) -> Result<Module> {
    let (top, units) = conversion::device_code(session, top)?;
    let target = |key| units.iter().chain([&top]).find_map(|unit| unit.attribute(key));
    let text = |key| target(key).and_then(handles::Attribute::text);
    let (triple, layout) = (
        text("llvm.target_triple").unwrap_or_default(),
        text("llvm.data_layout").or_else(|| Some(syntax::data_layout(&target("dlti.dl_spec")?.printed()).into())),
    );
    // The higher dialects are lowered with SPIR's conventions, whatever their host or device was meant to be.
    let is_lowered_here = |&unit: &Operation<'s>| !conversion::higher_operations(unit).is_empty();
    let mut module = if Architecture::of(&triple).is_some() && units.iter().any(is_lowered_here) {
        common::new_module(cx, "", "")?
    } else {
        common::new_module(cx, &triple, &layout.unwrap_or_default())?
    };
    if target("llvm.module_asm").is_some_and(|lines| lines.items().is_none_or(|lines| !lines.is_empty())) {
        return Err(common::inline_assembly());
    }
    for unit in units {
        if unit.children().any(|symbol| symbol.location().has_debug_info()) {
            common::keep_lines(&mut module);
        }
        let memrefs = memrefs::of_kernels(unit);
        let converted = conversion::to_llvm_dialect(session, &module, unit)?;
        let mut importer = Importer {
            cx,
            session,
            was_converted: converted.is_some(),
            memrefs,
            symbols: FxHashMap::default(),
            types: FxHashMap::default(),
            attributes: FxHashMap::default(),
            forms: FxHashMap::default(),
            fast_math: FxHashMap::default(),
        };
        importer.unit(&mut module, converted.unwrap_or(unit))?;
    }
    verify(&module)?;
    Ok(module)
}

/// Imports one symbol table, and remembers what it has imported.
struct Importer<'a, 's> {
    cx: &'a Context,
    session: &'s Session,
    /// Whether the unit came from higher dialects, whose conventions differ from LLVM's.
    was_converted: bool,
    memrefs: memrefs::MemRefs<'s>,
    /// The address that each symbol stands for, by its name in MLIR.
    symbols: FxHashMap<&'s [u8], Value>,
    types: FxHashMap<handles::Type<'s>, Nested<Type>>,
    attributes: FxHashMap<handles::Attribute<'s>, Nested<Attribute>>,
    forms: FxHashMap<&'s str, operations::Translation<'s>>,
    fast_math: FxHashMap<handles::Attribute<'s>, Flags>,
}

impl<'s> Importer<'_, 's> {
    fn location(&self, operation: Operation<'s>) -> Location {
        self.session
            .position(operation.location())
            .map_or(Location::UNKNOWN, |(file, line, column)| self.cx.location(self.cx.name(&file), line, column))
    }
}

/// What the verifier of MLIR should have refused.
fn malformed(what: &str) -> Error {
    Error::invalid(format!("the operation's {what} is missing or malformed"))
}
