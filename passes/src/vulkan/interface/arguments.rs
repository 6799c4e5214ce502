//! Kernel arguments: values and buffer addresses in one block, and local memory as variables that the host sizes.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Body, Error, Function, Region, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, decoration, storage_class};

use super::entry::at_entry;
use super::images::Handle;
use super::{Interface, bound_at, declare, described, device_pointer, spec_constant};
use crate::expression::{Code, Term};
use crate::vulkan::typed_pointer;

/// Vulkan 1.3 guarantees uniform buffers of this many bytes.
const LARGEST_BLOCK: u64 = 16384;

const ADDRESS_SIZE: u64 = 8;

/// An argument in the block.
struct Field {
    receiver: Receiver,
    offset: u64,
    size: u64,
    align: u64,
    /// The type of its own member of the block. Without one it is read from 32-bit words, which every device can do.
    member: Option<Type>,
}

/// What gets the value of a field.
#[derive(Clone, Copy)]
enum Receiver {
    Parameter(Value),
    /// A parameter that points to a copy of it.
    ByValue(Value),
    /// The variable of a runtime buffer.
    Variable(Value),
}

impl Field {
    /// The offsets of the words that it touches.
    fn words(&self) -> impl Iterator<Item = u64> + use<> {
        (self.offset / 4 * 4..self.offset + self.size).step_by(4).take(self.size as usize)
    }
}

/// Replaces the kernel's parameters, but for the images and samplers, which it gives back.
pub(super) fn lower(
    interface: &mut Interface<'_>,
    kernel: &Function,
    body: &mut Body,
) -> Result<FxHashMap<Value, Handle>> {
    let (cx, layout) = (interface.cx, interface.layout);
    let (mut handles, mut fields, mut entries, mut end) = (FxHashMap::default(), Vec::new(), Vec::new(), 0_u64);
    for (index, parameter) in body.parameters().to_vec().into_iter().enumerate() {
        let (ty, attributes) = (body.type_of(cx, parameter), kernel.parameter_attributes(cx, index));
        let by_value = cx.get_type(attributes, "byval");
        let mut add_field = |kind, size: u64, align, member| {
            let offset = end.next_multiple_of(align);
            end = offset + size.min(2 * LARGEST_BLOCK);
            let receiver =
                if by_value.is_some() { Receiver::ByValue(parameter) } else { Receiver::Parameter(parameter) };
            fields.push(Field { receiver, offset, size, align, member });
            described(cx, kind, &[("offset", offset), ("size", size)])
        };
        let entry = match (cx.type_kind(ty), by_value) {
            (_, Some(held)) => {
                let stated = cx.get_int(attributes, "align").map_or(1, |align| align.clamp(1, 1 << 32) as u64);
                add_field("value", layout.size(cx, held), layout.align(cx, held).max(stated), None)
            }
            (TypeKind::Pointer(space::LOCAL), _) => add_local(interface, body, parameter, index)?,
            (TypeKind::Pointer(_), _) => {
                add_field("buffer", ADDRESS_SIZE, ADDRESS_SIZE, interface.target.has_int(64).then_some(Type::I64))
            }
            (TypeKind::Dialect(..), _) => {
                let handle = Handle::new(cx, ty, index, interface.new_binding())?;
                handles.insert(parameter, handle);
                handle.description(cx)
            }
            _ => {
                let (width, align) = (cx.scalar_width(ty).unwrap_or(0), layout.align(cx, ty));
                let is_plain =
                    matches!(width, 32 | 64) && align * 8 >= width.into() && interface.target.has_type(cx, ty);
                add_field("value", layout.size(cx, ty), align, is_plain.then_some(ty))
            }
        };
        entries.push(cx.get(attributes, "name").map_or(entry, |name| cx.with(entry, "name", name)));
    }
    interface.describe("arguments", cx.array_attribute(&entries));
    for (buffer, _) in interface.common.runtime_buffers.iter().filter(|(_, users)| users.contains(&kernel.name)) {
        let (offset, size) = (end.next_multiple_of(ADDRESS_SIZE), ADDRESS_SIZE);
        fields.push(Field { receiver: Receiver::Variable(buffer.variable), offset, size, align: size, member: None });
        interface
            .describe(buffer.key, cx.without(described(cx, "buffer", &[("offset", offset), ("size", size)]), "kind"));
        end = offset + size;
    }
    if end > LARGEST_BLOCK {
        return Err(Error::limit(format!("the kernel's arguments take more than {LARGEST_BLOCK} bytes"))
            .with_help("pass the large ones in a buffer"));
    }
    read_fields(interface, body, &fields, end.next_multiple_of(4))?;
    body.set_arguments(body.blocks(Region::ROOT)[0], &[]);
    body.resolve_all();
    Ok(handles)
}

fn add_local(interface: &mut Interface<'_>, body: &mut Body, parameter: Value, index: usize) -> Result<Attribute> {
    let (cx, id) = (interface.cx, interface.new_spec_id());
    body.replace(parameter, interface.declare_local(&format!("local{index}"), spec_constant(cx, id, 1))?);
    Ok(described(cx, "local", &[("spec_id", id.into())]))
}

/// The block of arguments, as the shader declares it.
struct ArgumentBlock {
    address: Value,
    storage: u32,
    /// Each member's offset and type, by offset.
    members: Vec<(u64, Type)>,
}

impl ArgumentBlock {
    /// That of a kernel whose arguments take no bytes.
    const NONE: ArgumentBlock = ArgumentBlock { address: Value::literal(0), storage: 0, members: Vec::new() };

    fn declare(interface: &mut Interface<'_>, fields: &[Field], size: u64) -> Result<ArgumentBlock> {
        let cx = interface.cx;
        let mut members = Vec::new();
        for field in fields {
            match field.member {
                Some(ty) => members.push((field.offset, ty)),
                None => members.extend(field.words().map(|offset| (offset, Type::I32))),
            }
        }
        members.dedup();
        let offset = |(index, member): (u32, &(u64, Type))| {
            cx.array_attribute(&[index, decoration::Offset, member.0 as u32].map(|word| cx.int_attribute(word)))
        };
        let offsets: Vec<Attribute> = (0..).zip(&members).map(offset).collect();
        let attributes = spv::decorate(cx, Attribute::EMPTY, &[decoration::Block]);
        let attributes = cx.with(attributes, "spv.member_decorations", cx.array_attribute(&offsets));
        let types: Vec<Type> = members.iter().map(|member| member.1).collect();
        let ty = cx.intern_type(TypeKind::Struct { fields: &types, packed: false, attributes });
        let (storage, decorations, entry) = if size <= interface.target.push_constant_limit.into() {
            (storage_class::PushConstant, Attribute::EMPTY, described(cx, "push_constants", &[("size", size)]))
        } else {
            let binding = interface.new_binding();
            let entry = described(cx, "uniform_buffer", &[("size", size), ("set", 0), ("binding", binding.into())]);
            (storage_class::Uniform, bound_at(cx, binding), entry)
        };
        interface.describe("argument_block", entry);
        let name = interface.member_name("arguments");
        let address = declare(interface.module, name, storage, ty, decorations)?;
        Ok(ArgumentBlock { address, storage, members })
    }

    fn load_words<'c>(&self, code: Code<'c>, field: &Field) -> Term<'c> {
        code.vector(field.words().map(|offset| self.load(code, offset)))
    }

    fn load<'c>(&self, code: Code<'c>, offset: u64) -> Term<'c> {
        let index = self.members.partition_point(|member| member.0 < offset);
        let (cx, ty) = (code.cx, self.members[index].1);
        let member =
            code.op(spv::AccessChain, typed_pointer(cx, self.storage, ty), &[self.address, cx.literal(index as u32)]);
        code.op(spv::Load, ty, &[member.value])
    }
}

/// Reads the fields that the kernel uses, after its allocas.
fn read_fields(interface: &mut Interface<'_>, body: &mut Body, fields: &[Field], size: u64) -> Result<()> {
    let block = if size > 0 { ArgumentBlock::declare(interface, fields, size)? } else { ArgumentBlock::NONE };
    let mut is_used = vec![false; body.value_count()];
    body.root_ops().flat_map(|op| body.uses(op)).filter_map(Value::local_index).for_each(|index| is_used[index] = true);
    let is_used = |parameter: Value| parameter.local_index().is_some_and(|index| is_used[index]);
    at_entry(interface.cx, body, |code| {
        for field in fields {
            let (parameter, value) = match field.receiver {
                Receiver::Variable(variable) => {
                    code.effect(spv::Store, &[variable, block.load_words(code, field).value]);
                    continue;
                }
                Receiver::Parameter(parameter) | Receiver::ByValue(parameter) if !is_used(parameter) => continue,
                Receiver::Parameter(parameter) => {
                    (parameter, read(interface, code, &block, field, code.term(parameter).ty))
                }
                Receiver::ByValue(parameter) => {
                    let (start, ty) = (copy(interface, code, &block, field), code.term(parameter).ty);
                    (parameter, if ty == start.ty { start } else { code.op(llvm::AddrSpaceCast, ty, &[start.value]) })
                }
            };
            code.build(|builder| builder.body.replace(parameter, value.value));
        }
    });
    Ok(())
}

fn read<'c>(interface: &mut Interface<'_>, code: Code<'c>, block: &ArgumentBlock, field: &Field, ty: Type) -> Term<'c> {
    let cx = code.cx;
    let member = field.member.map(|_| block.load(code, field.offset));
    if cx.is_pointer(ty) {
        return device_pointer(member.unwrap_or_else(|| block.load_words(code, field).cast(Type::I64)), ty);
    } else if let Some(member) = member {
        return member;
    }
    let bits = cx.scalar_width(ty).map(|_| interface.layout.bit_size(cx, ty));
    if let Some(bits) = bits.filter(|&bits| field.offset % 4 * 8 + bits <= 32) {
        let word = block.load(code, field.offset / 4 * 4);
        let low = if field.offset.is_multiple_of(4) { word } else { word >> (field.offset % 4 * 8) };
        let cut = if bits == 32 { low } else { code.op(llvm::Trunc, cx.int_type(bits as u32), &[low.value]) };
        return if cut.ty == ty { cut } else { code.op(llvm::Bitcast, ty, &[cut.value]) };
    }
    // Anything else goes through memory, where later passes know its layout.
    copy(interface, code, block, field).load_with(ty, Attribute::EMPTY)
}

/// Copies the words of `field` to an alloca, and gives the address of its first byte there.
fn copy<'c>(interface: &mut Interface<'_>, code: Code<'c>, block: &ArgumentBlock, field: &Field) -> Term<'c> {
    let cx = code.cx;
    interface.has_copies = true;
    let words = cx.type_attribute(cx.array_type(Type::I32, field.words().count().max(1) as u64));
    let attributes = cx.dictionary(&[("element", words), ("align", cx.int_attribute(field.align.max(4) as i64))]);
    let alloca = code.op_with_attributes(llvm::Alloca, attributes, Type::PTR, &[Value::literal(1)]);
    let at = |offset: u64| alloca.element_address(Type::I8, code.int(Type::I32, offset - field.offset / 4 * 4));
    for offset in field.words() {
        at(offset).store_with(block.load(code, offset), Attribute::EMPTY);
    }
    at(field.offset)
}
