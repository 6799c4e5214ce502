//! The `u32` handles that stand for IR entities.
//!
//! A handle's number depends on which thread interned first and on the passes that ran, so handles are not `Ord`:
//! nothing that reaches the output may be ordered by them, nor by iterating a hash map that they key.

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The handle's position in its table, for dense side tables.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// An operation of a [`Body`](crate::Body).
    Op;
    /// A basic block of a [`Body`](crate::Body).
    Block;
    /// A list of blocks: a function's own, or one nested in an operation.
    Region;
    /// An interned attribute.
    Attribute;
    /// An interned symbol or file name.
    Name;
    /// An interned source position.
    Location;
}

impl Location {
    /// The location of what has none.
    pub const UNKNOWN: Location = Location(0);
}

/// An interned type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) u32);

impl Type {
    /// Marks pointers, which passes ask about for nearly every operand.
    pub(crate) const POINTER: u32 = 1 << 31;

    /// The handle's position in its table, for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & !Self::POINTER) as usize
    }
}

/// An operand: a result or block argument of a [`Body`](crate::Body), or a constant of the
/// [`Context`](crate::Context). Equal constants are equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    pub(crate) const CONSTANT: u32 = 1 << 31;
    /// Small `i32` and `i64` constants live in the handle itself.
    pub(crate) const INLINE: u32 = 1 << 30;
    /// Marks the `i64`s among those.
    pub(crate) const LONG: u32 = 1 << 29;
    /// Marks the other constants that refer to something: addresses, composites and expressions.
    pub(crate) const COMPOUND: u32 = 1 << 29;
    /// A constant's number, or its position in the table.
    pub(crate) const PAYLOAD: u32 = (1 << 29) - 1;

    /// The `i32` constant `number`, which needs no context. SPIR-V's literal operands are such constants.
    #[inline]
    pub const fn literal(number: u16) -> Value {
        Value(Self::CONSTANT | Self::INLINE | number as u32)
    }

    /// Whether this is a constant, and so valid in any function.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    #[inline(always)]
    pub(crate) fn inline_bits(self) -> Option<u64> {
        let marks = Self::CONSTANT | Self::INLINE;
        (self.0 & marks == marks).then_some((self.0 & Self::PAYLOAD).into())
    }

    /// Whether this is a constant that refers to something: an address, a composite or an expression.
    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 & (Self::CONSTANT | Self::INLINE | Self::COMPOUND) == Self::CONSTANT | Self::COMPOUND
    }

    /// The position of a result or block argument in its body's table; `None` for a constant.
    #[inline]
    pub fn local_index(self) -> Option<usize> {
        (!self.is_constant()).then_some(self.0 as usize)
    }
}
