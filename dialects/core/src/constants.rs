//! Constants. They are values of the context, not operations, so any function may use one.

use num_bigint::BigUint;

use crate::primitive::{Rounding, round_float};
use crate::{Attribute, Context, Flags, FloatKind, Name, OpKind, Type, TypeKind, Value};

/// A constant's type and content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant<'a> {
    /// Its type.
    pub ty: Type,
    /// Its content.
    pub kind: ConstantKind<'a>,
}

/// The content of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantKind<'a> {
    /// The bits of an integer or float, zero-extended, when they fit in 64.
    Bits(u64),
    /// The bits of an integer that do not fit in 64: lowest word first, and the last is not zero.
    WideBits(&'a [u64]),
    /// All zeros, of any type but an integer or float. It takes no room, however large the type.
    Null,
    /// Any value, perhaps another at each use: LLVM's `undef`. `undef & 0` is 0.
    Undef,
    /// The members of a vector, array or struct.
    Composite(&'a [Value]),
    /// The address of a global or function.
    Address(Name),
    /// An operation on constants: an LLVM constant expression, a specialisation constant or a constant sampler.
    Expression {
        /// The operation.
        kind: OpKind,
        /// Its flags.
        flags: Flags,
        /// Its dictionary of attributes.
        attributes: Attribute,
        /// Its operands, all constants.
        operands: &'a [Value],
    },
    /// LLVM's `poison`, which spreads to whatever is computed from it. Any other constant may replace it.
    Poison,
}

impl ConstantKind<'_> {
    /// The constant that has this content and the position `index` in the table.
    fn handle(self, index: u32) -> Value {
        let is_compound = matches!(self, Self::Composite(_) | Self::Address(_) | Self::Expression { .. });
        Value(Value::CONSTANT | if is_compound { Value::COMPOUND } else { 0 } | index)
    }
}

impl Context {
    /// Interns a constant as it is given. The other constructors bring it into the form that [`ConstantKind`] asks.
    pub fn intern_constant(&self, ty: Type, kind: ConstantKind<'_>) -> Value {
        if let (Type::I32 | Type::I64, ConstantKind::Bits(bits)) = (ty, kind)
            && bits <= u64::from(Value::PAYLOAD)
        {
            let long = if ty == Type::I64 { Value::LONG } else { 0 };
            return Value(Value::CONSTANT | Value::INLINE | long | bits as u32);
        }
        let found = self.tables(|tables| tables.constants.find(|all| all.get(&Constant { ty, kind }).copied()));
        let index = found.unwrap_or_else(|| {
            self.with_arena(|arena, tables| {
                let kind = match kind {
                    ConstantKind::Bits(bits) => ConstantKind::Bits(bits),
                    ConstantKind::WideBits(words) => ConstantKind::WideBits(arena.alloc_slice_copy(words)),
                    ConstantKind::Null => ConstantKind::Null,
                    ConstantKind::Undef => ConstantKind::Undef,
                    ConstantKind::Poison => ConstantKind::Poison,
                    ConstantKind::Composite(members) => ConstantKind::Composite(arena.alloc_slice_copy(members)),
                    ConstantKind::Address(name) => ConstantKind::Address(name),
                    ConstantKind::Expression { kind, flags, attributes, operands } => {
                        ConstantKind::Expression { kind, flags, attributes, operands: arena.alloc_slice_copy(operands) }
                    }
                };
                tables.constants.insert(Constant { ty, kind })
            })
        });
        kind.handle(index)
    }

    /// Every constant of the table, each after those inside it.
    pub(crate) fn all_constants(&self) -> Vec<Value> {
        self.tables(|tables| tables.constants.items().map(|(index, constant)| constant.kind.handle(index)).collect())
    }

    /// The constant that `value` is, if it is one.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Constant<'_>> {
        match value.inline_bits() {
            Some(bits) => Some(Constant { ty: self.type_of_constant(value), kind: ConstantKind::Bits(bits) }),
            None => value.is_constant().then(|| self.interned(value)),
        }
    }

    #[inline]
    fn interned(&self, value: Value) -> Constant<'_> {
        self.tables(|tables| tables.constants.get(value.0 & Value::PAYLOAD))
    }

    #[inline(always)]
    pub(crate) fn type_of_constant(&self, value: Value) -> Type {
        match (value.0 & Value::INLINE != 0, value.0 & Value::LONG != 0) {
            (true, false) => Type::I32,
            (true, true) => Type::I64,
            (false, _) => self.type_of_interned(value),
        }
    }

    #[inline(never)]
    fn type_of_interned(&self, value: Value) -> Type {
        self.interned(value).ty
    }

    /// The content of `value`, if it is a constant.
    #[inline]
    pub fn constant_kind(&self, value: Value) -> Option<ConstantKind<'_>> {
        self.constant(value).map(|constant| constant.kind)
    }

    /// The integer or float with these `bits`, cut to its width, in every lane of `ty`.
    pub fn int(&self, ty: Type, bits: u64) -> Value {
        let width = self.scalar_width(ty).unwrap_or(64);
        let bits = if width < 64 { bits & ((1 << width) - 1) } else { bits };
        self.splat(ty, self.intern_constant(self.scalar_type(ty), ConstantKind::Bits(bits)))
    }

    /// The integer `number`, in two's complement of any width, in every lane of `ty`.
    pub fn signed_int(&self, ty: Type, number: i64) -> Value {
        match self.scalar_width(ty) {
            Some(width @ 65..) if number < 0 => {
                self.big_int(ty, &((BigUint::from(1u8) << width) - number.unsigned_abs()))
            }
            _ => self.int(ty, number as u64),
        }
    }

    /// The integer with these `bits`, cut to its width, in every lane of `ty`.
    pub fn big_int(&self, ty: Type, bits: &BigUint) -> Value {
        let mask = (BigUint::from(1u8) << self.scalar_width(ty).unwrap_or(64)) - 1u8;
        match (bits & mask).to_u64_digits()[..] {
            [] => self.int(ty, 0),
            [word] => self.int(ty, word),
            ref words => self.splat(ty, self.intern_constant(self.scalar_type(ty), ConstantKind::WideBits(words))),
        }
    }

    /// An `i32` constant, as SPIR-V's literal operands are.
    #[inline]
    pub fn literal(&self, word: u32) -> Value {
        self.intern_constant(Type::I32, ConstantKind::Bits(word.into()))
    }

    /// The float nearest to `number` in every lane of `ty`.
    pub fn float(&self, ty: Type, number: f64) -> Value {
        self.int(ty, round_float(self.float_kind(ty).unwrap_or(FloatKind::Double), number, Rounding::NearestEven))
    }

    /// The constant of `ty` whose bits are all zero.
    pub fn zero(&self, ty: Type) -> Value {
        match self.type_kind(ty) {
            TypeKind::Int(_) | TypeKind::Float(_) => self.intern_constant(ty, ConstantKind::Bits(0)),
            _ => self.intern_constant(ty, ConstantKind::Null),
        }
    }

    /// The undefined value of `ty`.
    pub fn undef(&self, ty: Type) -> Value {
        self.intern_constant(ty, ConstantKind::Undef)
    }

    /// The poison value of `ty`.
    pub fn poison(&self, ty: Type) -> Value {
        self.intern_constant(ty, ConstantKind::Poison)
    }

    /// Whether all of `value` is `undef` or `poison`.
    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::Undef | ConstantKind::Poison))
    }

    /// A vector, array or struct of constants; [`ConstantKind::Null`] if they are all zero.
    pub fn composite(&self, ty: Type, members: &[Value]) -> Value {
        if members.iter().all(|&member| self.is_zero(member)) {
            return self.zero(ty);
        }
        self.intern_constant(ty, ConstantKind::Composite(members))
    }

    /// The constant `scalar` in every lane of `ty`, which may be its own type.
    pub fn splat(&self, ty: Type, scalar: Value) -> Value {
        self.lanes(ty).map_or(scalar, |lanes| self.composite(ty, &vec![scalar; lanes as usize]))
    }

    /// The address of the symbol `name`, as a pointer of type `ty`.
    pub fn address(&self, ty: Type, name: Name) -> Value {
        self.intern_constant(ty, ConstantKind::Address(name))
    }

    /// The constant expression `kind` of `operands`, without flags or attributes.
    pub fn expression(&self, kind: OpKind, ty: Type, operands: &[Value]) -> Value {
        let (flags, attributes) = (Flags::empty(), Attribute::EMPTY);
        self.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands })
    }

    /// Whether `value` is a constant whose bits are all zero.
    pub fn is_zero(&self, value: Value) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::Bits(0) | ConstantKind::Null))
    }

    /// The bits of a scalar constant, if they fit in 64.
    #[inline(always)]
    pub fn bits(&self, value: Value) -> Option<u64> {
        value.inline_bits().or_else(|| self.interned_bits(value))
    }

    fn interned_bits(&self, value: Value) -> Option<u64> {
        match self.constant_kind(value)? {
            ConstantKind::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    /// The signed value of an integer constant of at most 64 bits.
    #[inline]
    pub fn signed_bits(&self, value: Value) -> Option<i64> {
        let Constant { ty, kind: ConstantKind::Bits(bits) } = self.constant(value)? else { return None };
        let unused = 64u32.checked_sub(self.int_width(ty)?)?;
        Some((bits << unused) as i64 >> unused)
    }

    /// The bits of a scalar constant of any width.
    pub fn big_bits(&self, value: Value) -> Option<BigUint> {
        match self.constant_kind(value)? {
            ConstantKind::Bits(bits) => Some(bits.into()),
            ConstantKind::WideBits(words) => {
                Some(BigUint::new(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect()))
            }
            _ => None,
        }
    }

    /// The symbol whose address `value` is.
    #[inline]
    pub fn symbol(&self, value: Value) -> Option<Name> {
        match self.constant_kind(value.is_compound().then_some(value)?)? {
            ConstantKind::Address(name) => Some(name),
            _ => None,
        }
    }

    /// Member `index` of a composite, null or undefined constant.
    pub fn member(&self, value: Value, index: u64) -> Option<Value> {
        let Constant { ty, kind } = self.constant(value)?;
        match kind {
            ConstantKind::Composite(members) => members.get(usize::try_from(index).ok()?).copied(),
            ConstantKind::Null => Some(self.zero(self.member_type(ty, index)?)),
            ConstantKind::Undef | ConstantKind::Poison => {
                Some(self.intern_constant(self.member_type(ty, index)?, kind))
            }
            _ => None,
        }
    }

    /// The scalar constant that `value` is, or has in every lane.
    pub fn splat_value(&self, value: Value) -> Option<Value> {
        let Constant { ty, kind } = self.constant(value)?;
        match (self.lanes(ty), kind) {
            (None, _) => Some(value),
            (Some(_), ConstantKind::Composite([first, rest @ ..])) => rest.iter().all(|v| v == first).then_some(*first),
            (Some(_), _) => self.member(value, 0),
        }
    }

    /// The constants directly inside the constant `value`.
    #[inline]
    pub fn constant_operands(&self, value: Value) -> &[Value] {
        match self.constant_kind(value) {
            Some(ConstantKind::Composite(operands) | ConstantKind::Expression { operands, .. }) => operands,
            _ => &[],
        }
    }
}
