//! How an integer is held in values of types that the target has.

use smallvec::{SmallVec, smallvec};
use spirula_core::{BigUint, Context, Type, TypeKind, Value, limits};
use spirula_spv::Target;

use crate::manager::driver::split::Parts;

/// The widths that SPIR-V has without an extension.
const STANDARD_WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// Whether integers of `width` bits need no extension. Width 1 is the boolean.
pub(super) fn is_standard(width: u32) -> bool {
    width == 1 || STANDARD_WIDTHS.contains(&width)
}

/// A value, as the parts that hold it.
///
/// An integer that the target lacks is held in limbs, lowest first. The bits of the last limb past the integer's
/// width are unspecified, so only the operations that they could disturb clear them. The pair that `spv.IAddCarry`
/// and its kin give is the parts of its first member and then those of its second. Anything else is one part.
#[derive(Clone)]
pub(super) struct Number {
    /// The type of one lane. The parts of a vector are vectors.
    pub(super) ty: Type,
    pub(super) parts: Parts,
}

/// Which integers are native, and the limbs of the others. It depends on the target alone, so that modules which are
/// compiled apart agree on their functions' signatures.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Storage {
    /// The size of the limbs of an integer of over 32 bits: 64 or 32.
    pub(super) word: u32,
    pub(super) has_any_width: bool,
    has_standard: [bool; 4],
}

impl Storage {
    /// With the widest limbs that `target` has.
    pub(super) fn new(target: &Target) -> Storage {
        Storage {
            word: if target.has_int(64) { 64 } else { 32 },
            has_any_width: target.has_int(limits::INTEGER_WIDTH),
            has_standard: STANDARD_WIDTHS.map(|width| target.has_int(width)),
        }
    }

    pub(super) fn with_word(self, word: u32) -> Storage {
        Storage { word, ..self }
    }

    /// With limbs of `word` bits, and no native type that is wider or is not standard; `None` if there are no such limbs.
    pub(super) fn in_limbs_of(&self, word: u32) -> Option<Storage> {
        let has_standard = STANDARD_WIDTHS.map(|width| width <= word && self.is_native(width));
        self.is_native(word).then_some(Storage { word, has_any_width: false, has_standard })
    }

    pub(super) fn is_native(&self, width: u32) -> bool {
        match STANDARD_WIDTHS.iter().position(|&standard| standard == width) {
            Some(position) => self.has_standard[position],
            None => width == 1 || self.has_any_width && width <= limits::INTEGER_WIDTH,
        }
    }

    /// Whether `ty` is an integer, or a vector of them, that is not native.
    pub(super) fn lacks(&self, cx: &Context, ty: Type) -> bool {
        cx.int_width(ty).is_some_and(|width| !self.is_native(width))
    }

    /// The width of each part of an integer of `width` bits.
    pub(super) fn part_width(&self, width: u32) -> u32 {
        match width {
            _ if self.is_native(width) => width,
            ..=32 => 32,
            _ => self.word,
        }
    }

    pub(super) fn part_types(&self, cx: &Context, ty: Type) -> SmallVec<[Type; 4]> {
        match (cx.int_width(ty), cx.type_kind(ty)) {
            (Some(width), _) => {
                let size = self.part_width(width);
                smallvec![cx.shaped_like(ty, cx.int_type(size)); width.div_ceil(size) as usize]
            }
            (_, TypeKind::Struct { fields, .. }) => fields.iter().flat_map(|&ty| self.part_types(cx, ty)).collect(),
            _ => smallvec![ty],
        }
    }

    /// The one type in which a value of type `ty` is passed and returned.
    pub(super) fn whole_type(&self, cx: &Context, ty: Type) -> Type {
        match self.part_types(cx, ty)[..] {
            [only] => only,
            ref parts => cx.struct_type(parts),
        }
    }

    /// A member of the struct `number`.
    pub(super) fn member(&self, cx: &Context, number: &Number, index: usize) -> Number {
        let member_type = |index: usize| cx.member_type(number.ty, index as u64).unwrap_or(Type::VOID);
        let count = |index: usize| self.part_types(cx, member_type(index)).len();
        let parts = number.parts.iter().copied().skip((0..index).map(count).sum()).take(count(index));
        Number { ty: member_type(index), parts: parts.collect() }
    }

    /// The parts of a number, or of a struct of numbers.
    pub(super) fn parts_of_constant(&self, cx: &Context, constant: Value) -> Parts {
        let ty = cx.constant(constant).map_or(Type::VOID, |constant| constant.ty);
        if let TypeKind::Struct { fields, .. } = cx.type_kind(ty) {
            let members = (0..fields.len() as u64).filter_map(|index| cx.member(constant, index));
            return members.flat_map(|member| self.parts_of_constant(cx, member)).collect();
        }
        let Some(width) = cx.int_width(ty).filter(|&width| !self.is_native(width)) else { return smallvec![constant] };
        let (size, bits) = (self.part_width(width), cx.big_bits(constant).unwrap_or_default());
        (0..width).step_by(size as usize).map(|offset| cx.big_int(cx.int_type(size), &(&bits >> offset))).collect()
    }

    /// The constant that an integer is in every lane.
    pub(super) fn as_constant(&self, cx: &Context, number: &Number) -> Option<BigUint> {
        let (width, mut bits) = (cx.int_width(number.ty)?, BigUint::ZERO);
        for &part in number.parts.iter().rev() {
            let limb = cx.big_bits(cx.splat_value(part)?)?;
            bits = bits << self.part_width(width) | limb;
        }
        Some(bits & ((BigUint::from(1u8) << width) - 1u8))
    }
}
