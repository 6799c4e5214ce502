//! Kernel arguments: values and buffer addresses in one block, and local memory as variables that the host sizes.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Body, Builder, Error, Function, Region, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, decoration, storage_class};

use super::images::Handle;
use super::{DEVICE_ADDRESS, Interface, bound_at, entry, spec_constant};
use crate::expression::{Code, Term, with_code};
use crate::vulkan::typed_pointer;

/// Vulkan 1.3 guarantees uniform buffers of this many bytes.
const LARGEST_BLOCK: u64 = 16384;

const ADDRESS_SIZE: u64 = 8;

/// An argument in the block.
struct Field {
    parameter: Value,
    offset: u64,
    size: u64,
    /// The type of its own member of the block. Without one it is read from 32-bit words, which every device can do.
    member: Option<Type>,
    is_by_value: bool,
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
            fields.push(Field { parameter, offset, size, member, is_by_value: by_value.is_some() });
            entry(cx, kind, &[("offset", offset), ("size", size)])
        };
        let described = match (cx.type_kind(ty), by_value) {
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
                entry(cx, handle.descriptor_type(), &[("set", 0), ("binding", handle.binding.into())])
            }
            _ => {
                let (width, align) = (cx.scalar_width(ty).unwrap_or(0), layout.align(cx, ty));
                let is_plain =
                    matches!(width, 32 | 64) && align * 8 >= width.into() && interface.target.has_type(cx, ty);
                add_field("value", layout.size(cx, ty), align, is_plain.then_some(ty))
            }
        };
        entries.push(cx.get(attributes, "name").map_or(described, |name| cx.with(described, "name", name)));
    }
    interface.describe("arguments", cx.array_attribute(&entries));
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
    body.replace(parameter, interface.declare_local(&format!("local{index}"), spec_constant(cx, id))?);
    Ok(entry(cx, "local", &[("spec_id", id.into())]))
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
        let (storage, decorations, described) = if size <= interface.target.push_constant_limit.into() {
            (storage_class::PushConstant, Attribute::EMPTY, entry(cx, "push_constants", &[("size", size)]))
        } else {
            let binding = interface.new_binding();
            let described = entry(cx, "uniform_buffer", &[("size", size), ("set", 0), ("binding", binding.into())]);
            (storage_class::Uniform, bound_at(cx, binding), described)
        };
        interface.describe("argument_block", described);
        let address = interface.declare(interface.member_name("arguments"), storage, ty, decorations)?;
        Ok(ArgumentBlock { address, storage, members })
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
    let entry = body.blocks(Region::ROOT)[0];
    let is_fixed_alloca = |&&op: &&_| body.kind(op) == llvm::Alloca && body.operands(op)[0].is_constant();
    let leading = body.ops(entry).iter().take_while(is_fixed_alloca).count();
    let rest = body.ops_mut(entry).split_off(leading);
    let mut builder = Builder::new(interface.cx, body, Region::ROOT, entry);
    for field in fields.iter().filter(|field| field.parameter.local_index().is_some_and(|index| is_used[index])) {
        let value = with_code(&mut builder, |code| read(interface, code, &block, field).value);
        builder.body.replace(field.parameter, value);
    }
    body.ops_mut(entry).extend(rest);
    Ok(())
}

fn read<'c>(interface: &mut Interface<'_>, code: Code<'c>, block: &ArgumentBlock, field: &Field) -> Term<'c> {
    let (cx, ty) = (code.cx, code.term(field.parameter).ty);
    if cx.is_pointer(ty) && !field.is_by_value {
        let address = match field.member {
            Some(_) => block.load(code, field.offset),
            None => code.vector(field.words().map(|offset| block.load(code, offset))).cast(Type::I64),
        };
        let attributes = cx.with(Attribute::EMPTY, DEVICE_ADDRESS, Attribute::UNIT);
        return code.term(code.build(|builder| {
            let op = builder.create(spv::ConvertUToPtr, &[ty], &[address.value], attributes);
            builder.body.first_result(op)
        }));
    }
    if field.member.is_some() {
        return block.load(code, field.offset);
    }
    let bits = cx.scalar_width(ty).map(|_| interface.layout.bit_size(cx, ty));
    if let Some(bits) = bits.filter(|&bits| field.offset % 4 * 8 + bits <= 32) {
        let word = block.load(code, field.offset / 4 * 4) >> (field.offset % 4 * 8);
        let cut = if bits == 32 { word } else { code.op(llvm::Trunc, cx.int_type(bits as u32), &[word.value]) };
        return if cut.ty == ty { cut } else { code.op(llvm::Bitcast, ty, &[cut.value]) };
    }
    // Anything else goes through memory, where later passes know its layout.
    interface.has_copies = true;
    let words = cx.type_attribute(cx.array_type(Type::I32, field.words().count().max(1) as u64));
    let copy = code.build(|builder| llvm::Alloca::build(builder, Type::PTR, cx.literal(1), words));
    let at = |offset: u64| {
        let bytes = [cx.literal((offset - field.offset / 4 * 4) as u32)];
        code.build(|builder| llvm::GetElementPtr::build(builder, Type::PTR, copy, &bytes, cx.type_attribute(Type::I8)))
    };
    for offset in field.words() {
        let operands = [at(offset), block.load(code, offset).value];
        code.build(|builder| builder.effect(llvm::Store, &operands));
    }
    match (field.is_by_value, at(field.offset)) {
        (true, start) if ty == Type::PTR => code.term(start),
        (true, start) => code.op(llvm::AddrSpaceCast, ty, &[start]),
        (false, start) => code.op(llvm::Load, ty, &[start]),
    }
}
