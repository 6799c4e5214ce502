//! Initialisers: their address computations, the bytes of those that are not plain, and the nesting of long tables.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, BigUint, Constant, ConstantKind, Context, Error, Flags, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;

use super::addresses::{Path, constant_index, index_constant, is_legal_index};
use super::forms::{Forms, LONGEST_COMPOSITE};

/// The length of each row of a nested table.
const ROW: u64 = 1 << 15;
/// The most members of a struct that SPIR-V's universal limits promise.
const LONGEST_STRUCT: usize = 16_383;
/// From this many bytes on, a run of zeros is a constant of its own.
const LONG_GAP: u64 = 1024;

fn type_of(cx: &Context, constant: Value) -> Type {
    cx.constant(constant).map_or(Type::VOID, |constant| constant.ty)
}

/// Converts initialisers, and remembers those that they share.
pub(super) struct Initializers<'a> {
    forms: &'a Forms<'a>,
    converted: FxHashMap<Value, Value>,
}

impl<'a> Initializers<'a> {
    pub(super) fn new(forms: &'a Forms<'a>) -> Initializers<'a> {
        Initializers { forms, converted: FxHashMap::default() }
    }

    /// A constant of a plain type that puts the same bytes in memory as `value`.
    pub(super) fn convert(&mut self, value: Value) -> Result<Value> {
        let (forms, value) = (self.forms, self.convert_addresses(value)?);
        let (cx, ty) = (forms.cx, type_of(forms.cx, value));
        if forms.suits_variable(ty) {
            return Ok(nest(forms, value));
        } else if let Some(kind @ (ConstantKind::Undef | ConstantKind::Poison)) = cx.constant_kind(value) {
            return Ok(cx.intern_constant(forms.storage(ty)?, kind));
        } else if cx.is_zero(value) {
            return Ok(cx.zero(forms.storage(ty)?));
        }
        let size = forms.storage_size(ty)?;
        let mut image = Image { forms, finished: Vec::new(), bytes: Vec::new(), end: 0 };
        image.write(0, value)?;
        image.pad_to(size)?;
        image.finish()
    }

    fn convert_addresses(&mut self, value: Value) -> Result<Value> {
        let cx = self.forms.cx;
        let (old @ [_, ..], Some(Constant { ty, kind })) = (cx.constant_operands(value), cx.constant(value)) else {
            return Ok(value);
        };
        if let Some(&known) = self.converted.get(&value) {
            return Ok(known);
        }
        let operands = &old.iter().map(|&operand| self.convert_addresses(operand)).collect::<Result<Vec<_>>>()?;
        let converted = match kind {
            ConstantKind::Expression { kind: llvm::GetElementPtr, flags, attributes, .. } if cx.is_pointer(ty) => {
                self.address(flags, cx.get_type(attributes, "element").unwrap_or(Type::I8), operands)?
            }
            _ if operands == old => value,
            ConstantKind::Expression { kind, flags, attributes, .. } => {
                cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands })
            }
            _ => cx.composite(ty, operands),
        };
        self.converted.insert(value, converted);
        Ok(converted)
    }

    fn address(&self, flags: Flags, element: Type, operands: &[Value]) -> Result<Value> {
        let (forms, cx) = (self.forms, self.forms.cx);
        let step = |flags, base, element, indices: &[Value]| {
            let (kind, operands) = (llvm::GetElementPtr, &[&[base], indices].concat());
            let attributes = cx.dictionary(&[("element", cx.type_attribute(element))]);
            cx.intern_constant(type_of(cx, base), ConstantKind::Expression { kind, flags, attributes, operands })
        };
        let refusal = || Error::unsupported("the target cannot compute an address in an initialiser");
        let legal = |&index: &Value| match constant_index(cx, index) {
            _ if is_legal_index(forms, type_of(cx, index)) => Ok(index),
            number => index_constant(forms, number.ok_or_else(refusal)?),
        };
        let indices = operands[1..].iter().map(legal).collect::<Result<Vec<_>>>()?;
        let Path { offset, steps, rest } = Path::through(forms, element, &indices);
        let mut moved = operands[0];
        for (index, stride) in steps {
            moved = step(Flags::empty(), moved, forms.blob(stride).ok_or_else(refusal)?, &[index]);
        }
        if offset != 0 {
            let (unit, size) = forms.unit_of(offset as u64).ok_or_else(refusal)?;
            moved = step(Flags::empty(), moved, unit, &[index_constant(forms, offset / size as i64)?]);
        }
        let flags = if moved == operands[0] { flags } else { Flags::empty() };
        Ok(rest.map_or(moved, |(element, indices)| step(flags, moved, element, indices)))
    }
}

/// `value`, of a plain type, with each array that is too long for one constant as a struct of full rows and the rest.
pub(super) fn nest(forms: &Forms<'_>, value: Value) -> Value {
    match forms.cx.constant_kind(value) {
        Some(ConstantKind::Composite(_)) => Nesting { forms, types: FxHashMap::default() }.constant(value),
        _ => value,
    }
}

struct Nesting<'a> {
    forms: &'a Forms<'a>,
    types: FxHashMap<Type, Type>,
}

impl Nesting<'_> {
    fn nested_type(&mut self, ty: Type) -> Type {
        let cx = self.forms.cx;
        if !self.forms.plain(ty).is_some_and(|plain| plain.is_long) {
            return ty;
        } else if let Some(&known) = self.types.get(&ty) {
            return known;
        }
        let nested = match cx.type_kind(ty) {
            TypeKind::Array(element, length) if length > LONGEST_COMPOSITE => {
                let (element, rows) = (self.nested_type(element), (length - 1) / ROW);
                let rest = cx.array_type(element, length - rows * ROW);
                cx.struct_type(&[cx.array_type(cx.array_type(element, ROW), rows), rest])
            }
            _ => cx.map_member_types(ty, |member| self.nested_type(member)),
        };
        self.types.insert(ty, nested);
        nested
    }

    fn constant(&mut self, value: Value) -> Value {
        let cx = self.forms.cx;
        let Some(Constant { ty, kind }) = cx.constant(value) else { return value };
        let nested = self.nested_type(ty);
        let members: Vec<Value> = match kind {
            _ if nested == ty => return value,
            ConstantKind::Composite(members) => members.iter().map(|&member| self.constant(member)).collect(),
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => return cx.intern_constant(nested, kind),
            _ => return value,
        };
        if cx.member_count(nested) == cx.member_count(ty) {
            return cx.composite(nested, &members);
        }
        let mut rows: Vec<Value> = members.chunks(ROW as usize).map(|row| array_of(cx, row)).collect();
        let rest = rows.pop();
        cx.composite(nested, &[&[array_of(cx, &rows)], rest.as_slice()].concat())
    }
}

fn array_of(cx: &Context, members: &[Value]) -> Value {
    cx.composite(cx.array_type(type_of(cx, members[0]), members.len() as u64), members)
}

/// The bytes of an initialiser, written in rising order. Addresses are not known yet, so they stay as they are.
struct Image<'a> {
    forms: &'a Forms<'a>,
    /// Constants of plain types that lie end to end.
    finished: Vec<Value>,
    /// What follows them.
    bytes: Vec<u8>,
    /// The offset after that.
    end: u64,
}

impl Image<'_> {
    fn write(&mut self, offset: u64, value: Value) -> Result<()> {
        let Forms { cx, layout, .. } = *self.forms;
        let Some(Constant { ty, kind }) = cx.constant(value) else { return Ok(()) };
        let lane_bits = layout.bit_size(cx, cx.scalar_type(ty));
        match kind {
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison | ConstantKind::Bits(0) => Ok(()),
            ConstantKind::Bits(_) | ConstantKind::WideBits(_) => self.write_bits(offset, ty, &bits_of(cx, value)?),
            ConstantKind::Composite(lanes) if cx.lanes(ty).is_some() && !lane_bits.is_multiple_of(8) => {
                let append = |high: BigUint, &lane| Ok(high << lane_bits | bits_of(cx, lane)?);
                self.write_bits(offset, ty, &lanes.iter().rev().try_fold(BigUint::ZERO, append)?)
            }
            ConstantKind::Composite(members) => (0..).zip(members).try_for_each(|(index, &member)| {
                let within =
                    if cx.lanes(ty).is_some() { index * lane_bits / 8 } else { layout.member_offset(cx, ty, index) };
                self.write(offset + within, member)
            }),
            _ if self.forms.plain(ty).is_some() => {
                self.pad_to(offset)?;
                self.push(value)
            }
            _ => Err(not_a_number(cx, value)),
        }
    }

    fn write_bits(&mut self, offset: u64, ty: Type, bits: &BigUint) -> Result<()> {
        self.pad_to(offset)?;
        let bytes = bits.to_bytes_le();
        self.end += bytes.len() as u64;
        self.bytes.extend(bytes);
        self.pad_to(offset + self.forms.layout.store_size(self.forms.cx, ty))
    }

    fn pad_to(&mut self, offset: u64) -> Result<()> {
        if offset.saturating_sub(self.end) >= LONG_GAP {
            self.pad_to(self.end.next_multiple_of(4))?;
            self.push(self.forms.cx.zero(self.forms.cx.array_type(Type::I32, (offset - self.end) / 4)))?;
        }
        self.bytes.resize(self.bytes.len() + offset.saturating_sub(self.end) as usize, 0);
        self.end = offset;
        Ok(())
    }

    fn push(&mut self, value: Value) -> Result<()> {
        self.flush()?;
        self.finished.push(value);
        self.end += self.forms.layout.size(self.forms.cx, type_of(self.forms.cx, value));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let (cx, bytes) = (self.forms.cx, std::mem::take(&mut self.bytes));
        if bytes.is_empty() {
            return Ok(());
        }
        let (unit, size) = self
            .forms
            .unit_of(bytes.len() as u64)
            .ok_or_else(|| Error::unsupported("a misaligned address in an initialiser needs the capability `Int8`"))?;
        let number = |chunk: &[u8]| cx.int(unit, chunk.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)));
        let units: Vec<Value> = bytes.chunks(size as usize).map(number).collect();
        self.finished.push(nest(self.forms, array_of(cx, &units)));
        Ok(())
    }

    fn finish(mut self) -> Result<Value> {
        self.flush()?;
        let cx = self.forms.cx;
        let pack = |members: &[Value]| {
            let fields = &members.iter().map(|&member| type_of(cx, member)).collect::<Vec<_>>();
            cx.composite(
                cx.intern_type(TypeKind::Struct { fields, packed: true, attributes: Attribute::EMPTY }),
                members,
            )
        };
        loop {
            match self.finished[..] {
                [] => return Err(Error::internal("an initialiser has no bytes")),
                [only] => return Ok(only),
                _ => self.finished = self.finished.chunks(LONGEST_STRUCT).map(pack).collect(),
            }
        }
    }
}

fn bits_of(cx: &Context, scalar: Value) -> Result<BigUint> {
    match cx.constant_kind(scalar) {
        Some(ConstantKind::Undef | ConstantKind::Poison) => Ok(BigUint::ZERO),
        _ => cx.big_bits(scalar).ok_or_else(|| not_a_number(cx, scalar)),
    }
}

fn not_a_number(cx: &Context, value: Value) -> Error {
    Error::unsupported(format!(
        "the constant expression `{}` has a type that the target lacks",
        cx.display_constant(value)
    ))
    .with_help("compute it in a kernel, or give it a type of 32 or 64 bits")
}
