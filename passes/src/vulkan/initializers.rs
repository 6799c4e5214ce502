//! The bytes that a constant puts in memory.

use spirula_core::{BigUint, Constant, ConstantKind, Context, Error, Result, Value};
use spirula_llvm::{self as llvm, DataLayout, Displacement};

/// The most bytes up to the last one that is not zero.
pub(super) const LARGEST_INITIALIZER: u64 = 1 << 26;

/// A number, plus some multiple of an address that only the host knows.
#[derive(Clone, Copy)]
pub(super) struct Relocatable {
    pub(super) number: u64,
    pub(super) bases: i64,
}

impl Relocatable {
    pub(super) fn absolute(number: u64) -> Relocatable {
        Relocatable { number, bases: 0 }
    }

    fn plus(self, other: Relocatable, sign: i64) -> Relocatable {
        let number = self.number.wrapping_add(other.number.wrapping_mul(sign as u64));
        Relocatable { number, bases: self.bases.wrapping_add(other.bases.wrapping_mul(sign)) }
    }
}

/// Knows where variables lie.
pub(super) trait Addresses {
    /// The value of the constant `address`, if it has one.
    fn locate(&self, cx: &Context, address: Value) -> Option<Relocatable>;
}

/// For constants that may hold no address.
impl Addresses for () {
    fn locate(&self, _: &Context, _: Value) -> Option<Relocatable> {
        None
    }
}

fn has_no_bytes(cx: &Context, constant: Value) -> Error {
    Error::unsupported(format!("Vulkan cannot keep `{}` in a constant", cx.display_constant(constant)))
}

/// The value of a scalar constant of at most 64 bits, which may be an expression of addresses.
pub(super) fn evaluate(
    cx: &Context,
    layout: &DataLayout,
    addresses: &dyn Addresses,
    value: Value,
) -> Result<Relocatable> {
    let unknown = || has_no_bytes(cx, value);
    let Constant { ty, kind } = cx.constant(value).ok_or_else(unknown)?;
    let operand =
        |index: usize| evaluate(cx, layout, addresses, *cx.constant_operands(value).get(index).ok_or_else(unknown)?);
    let number = |index: usize| Some(operand(index)?).filter(|found| found.bases == 0).ok_or_else(unknown);
    let found = match kind {
        ConstantKind::Bits(bits) => Relocatable::absolute(bits),
        ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => Relocatable::absolute(0),
        ConstantKind::Address(_) => addresses.locate(cx, value).ok_or_else(unknown)?,
        ConstantKind::Expression { kind, attributes, operands, .. } if cx.member_count(ty).is_none() => match kind {
            llvm::GetElementPtr => {
                let displacement = Displacement::of(cx, layout, attributes, &operands[1..]);
                displacement.scaled.is_empty().then_some(()).ok_or_else(unknown)?;
                operand(0)?.plus(Relocatable::absolute(displacement.fixed), 1)
            }
            llvm::AddrSpaceCast | llvm::Bitcast | llvm::PtrToInt | llvm::IntToPtr | llvm::Trunc => operand(0)?,
            llvm::Add => operand(0)?.plus(operand(1)?, 1),
            llvm::Sub => operand(0)?.plus(operand(1)?, -1),
            llvm::Xor => Relocatable::absolute(number(0)?.number ^ number(1)?.number),
            _ => return Err(unknown()),
        },
        _ => return Err(unknown()),
    };
    match layout.bit_size(cx, ty) {
        64 => Ok(found),
        width @ 1..64 if found.bases == 0 => Ok(Relocatable::absolute(found.number % (1 << width))),
        _ => Err(unknown()),
    }
}

/// The first content of some memory.
pub(super) struct InitialBytes<'a> {
    cx: &'a Context,
    layout: &'a DataLayout,
    addresses: &'a dyn Addresses,
    /// All that follows them is zero.
    pub(super) bytes: Vec<u8>,
    /// Whether they depend on where any variable lies.
    pub(super) has_addresses: bool,
    /// The offsets of the 64-bit words to which the host adds its address.
    pub(super) relocations: Vec<u64>,
}

impl<'a> InitialBytes<'a> {
    pub(super) fn new(cx: &'a Context, layout: &'a DataLayout, addresses: &'a dyn Addresses) -> InitialBytes<'a> {
        InitialBytes { cx, layout, addresses, bytes: Vec::new(), has_addresses: false, relocations: Vec::new() }
    }

    pub(super) fn write(&mut self, value: Value, offset: u64) -> Result<()> {
        let (cx, layout) = (self.cx, self.layout);
        let Some(Constant { ty, kind }) = cx.constant(value) else { return Ok(()) };
        match kind {
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => Ok(()),
            ConstantKind::Bits(bits) => self.put(&bits.to_le_bytes(), offset),
            ConstantKind::WideBits(_) => self.put(&cx.big_bits(value).unwrap_or_default().to_bytes_le(), offset),
            ConstantKind::Composite(lanes) if cx.lanes(ty).is_some() => {
                self.write_lanes(lanes, layout.bit_size(cx, cx.scalar_type(ty)), offset)
            }
            ConstantKind::Composite(members) => (0..).zip(members).try_for_each(|(index, &member)| {
                self.write(member, offset.saturating_add(layout.member_offset(cx, ty, index)))
            }),
            _ => {
                let Relocatable { number, bases } = evaluate(cx, layout, self.addresses, value)?;
                match bases {
                    0 => {}
                    1 => self.relocations.push(offset),
                    _ => return Err(has_no_bytes(cx, value)),
                }
                self.has_addresses = true;
                self.put(&number.to_le_bytes(), offset)
            }
        }
    }

    /// Lanes follow each other without padding, even if they are not whole bytes.
    fn write_lanes(&mut self, lanes: &[Value], width: u64, offset: u64) -> Result<()> {
        if width.is_multiple_of(8) {
            return (0..).zip(lanes).try_for_each(|(index, &lane)| self.write(lane, offset + index * width / 8));
        }
        let mut packed = BigUint::ZERO;
        for &lane in lanes.iter().rev() {
            let bits = self.cx.big_bits(lane).or_else(|| self.cx.is_undefined(lane).then_some(BigUint::ZERO));
            packed = packed << width | bits.ok_or_else(|| has_no_bytes(self.cx, lane))?;
        }
        self.put(&packed.to_bytes_le(), offset)
    }

    /// Writes a number, lowest byte first. Its high zeros may be more than its type has.
    fn put(&mut self, number: &[u8], offset: u64) -> Result<()> {
        let Some(last) = number.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        if offset.saturating_add(last as u64) >= LARGEST_INITIALIZER {
            return Err(too_large());
        }
        let (start, end) = (offset as usize, offset as usize + last + 1);
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[start..end].copy_from_slice(&number[..=last]);
        Ok(())
    }
}

pub(super) fn too_large() -> Error {
    Error::limit(format!("an initializer has more than {LARGEST_INITIALIZER} bytes")).with_help("pass it in a buffer")
}
