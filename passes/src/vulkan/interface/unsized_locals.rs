//! Work-group arrays of no length, such as CUDA's `extern __shared__`. Those of a kernel are all one block of memory,
//! whose size the host chooses.

use rustc_hash::FxHashSet;
use spirula_core::{Body, Module, Name, Result};
use spirula_llvm::{DataLayout, space};

use super::entry::replace_addresses;
use super::{Interface, spec_constant};

pub(super) fn find(module: &Module, layout: &DataLayout) -> FxHashSet<Name> {
    let cx = module.context();
    let locals = module.globals().iter().filter(|global| global.pointer_type == cx.pointer_type(space::LOCAL));
    locals.filter(|global| layout.size(cx, global.ty) == 0).map(|global| global.name).collect()
}

pub(super) fn lower(interface: &mut Interface<'_>, body: &mut Body, arrays: &FxHashSet<Name>) -> Result<()> {
    if arrays.is_empty() {
        return Ok(());
    }
    let (cx, mut memory) = (interface.cx, None);
    let mut declare = || {
        let id = interface.new_spec_id();
        interface.describe("unsized_local", cx.dictionary(&[("spec_id", cx.int_attribute(id))]));
        interface.declare_local("unsized", spec_constant(cx, id, 1))
    };
    replace_addresses(cx, body, |name, address| {
        let declared = arrays.contains(&name).then(|| memory.get_or_insert_with(&mut declare))?;
        declared.as_ref().ok().map(|&variable| address.code.term(variable))
    });
    memory.transpose().map(|_| ())
}
