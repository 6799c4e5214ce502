//! Which constant strings a pointer may point to.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Body, Module, Name, Region, Value};
use spirula_llvm::{self as llvm, DataLayout, Displacement};
use spirula_spv as spv;

use crate::vulkan::initializers::InitialBytes;

/// The most values that one search visits, so that many searches stay linear.
const LONGEST_SEARCH: usize = 1024;

/// A string in a constant variable.
pub(super) struct ConstantString {
    /// The address of the variable.
    pub(super) variable: Value,
    pub(super) offset: u64,
    /// Without its final zero.
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Strings<'a> {
    module: &'a Module,
    layout: &'a DataLayout,
    /// The values that each block argument of the body takes.
    incoming: FxHashMap<Value, SmallVec<[Value; 2]>>,
    /// The bytes of the variables that have been read; `None` for those that may change or hold addresses.
    contents: FxHashMap<Name, Option<Vec<u8>>>,
}

impl<'a> Strings<'a> {
    pub(super) fn new(module: &'a Module, layout: &'a DataLayout, body: &Body) -> Strings<'a> {
        let mut incoming: FxHashMap<Value, SmallVec<[Value; 2]>> = FxHashMap::default();
        for edge in body.blocks(Region::ROOT).iter().flat_map(|&block| body.successors(block)) {
            for (&argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                incoming.entry(argument).or_default().push(value);
            }
        }
        Strings { module, layout, incoming, contents: FxHashMap::default() }
    }

    /// The strings that `pointer` may point to; `None` if it may point to anything else.
    pub(super) fn behind(&mut self, body: &Body, pointer: Value) -> Option<Vec<ConstantString>> {
        let cx = self.module.context();
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![(pointer, 0_u64)], Vec::new());
        while let Some((value, offset)) = pending.pop() {
            if seen.contains(&(value, offset)) || cx.is_undefined(value) {
                continue;
            } else if seen.len() == LONGEST_SEARCH {
                return None;
            }
            seen.push((value, offset));
            if let Some(name) = cx.symbol(value) {
                let rest = self.content(name)?.iter().skip(offset as usize);
                let bytes = rest.copied().take_while(|&byte| byte != 0).collect();
                found.push(ConstantString { variable: value, offset, bytes });
            } else {
                let (sources, step) = self.sources(body, value)?;
                pending.extend(sources.iter().map(|&source| (source, offset.wrapping_add(step))));
            }
        }
        Some(found).filter(|found| !found.is_empty())
    }

    /// The pointers that `pointer` may come from, and the bytes by which it lies past them.
    fn sources<'b>(&'b self, body: &'b Body, pointer: Value) -> Option<(&'b [Value], u64)> {
        let Some(op) = body.defining_op(pointer) else { return Some((self.incoming.get(&pointer)?, 0)) };
        let (cx, operands) = (self.module.context(), body.operands(op));
        match body.kind(op) {
            llvm::AddrSpaceCast | llvm::Bitcast => Some((operands, 0)),
            llvm::Select | spv::Select => Some((&operands[1..], 0)),
            llvm::GetElementPtr => {
                let displacement = Displacement::of(cx, self.layout, body.attributes(op), &operands[1..]);
                displacement.scaled.is_empty().then_some((&operands[..1], displacement.fixed))
            }
            _ => None,
        }
    }

    fn content(&mut self, name: Name) -> Option<&[u8]> {
        let read = || {
            let initializer = self.module.global(name).filter(|global| global.is_constant)?.initializer?;
            let mut content = InitialBytes::new(self.module.context(), self.layout, &());
            content.write(initializer, 0).ok().map(|()| content.bytes)
        };
        self.contents.entry(name).or_insert_with(read).as_deref()
    }
}
