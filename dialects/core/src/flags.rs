//! The permissions that an operation carries.

bitflags::bitflags! {
    /// LLVM's poison-generating and fast-math flags, with LLVM's meaning in every dialect. Each is a permission:
    /// dropping one is always right, adding one never.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Flags: u16 {
        /// Signed overflow is poison.
        const NSW = 1 << 0;
        /// Unsigned overflow is poison.
        const NUW = 1 << 1;
        /// A remainder, or a set bit shifted out, is poison.
        const EXACT = 1 << 2;
        /// A bit set in both operands is poison.
        const DISJOINT = 1 << 3;
        /// A negative operand is poison.
        const NNEG = 1 << 4;
        /// An address outside the object is poison.
        const INBOUNDS = 1 << 5;
        /// A NaN is poison.
        const NNAN = 1 << 6;
        /// An infinity is poison.
        const NINF = 1 << 7;
        /// The sign of a zero does not matter.
        const NSZ = 1 << 8;
        /// A division may be a multiplication by the reciprocal.
        const ARCP = 1 << 9;
        /// The operation may be fused with another that has this flag.
        const CONTRACT = 1 << 10;
        /// A function may be approximated.
        const AFN = 1 << 11;
        /// The operation may be reassociated.
        const REASSOC = 1 << 12;
    }
}

impl Flags {
    /// All the fast-math flags.
    pub const FAST: Flags = Flags::from_bits_retain(0x7f << 6);

    /// The flag spelt `keyword` in LLVM IR, printed IR and rules.
    pub fn from_keyword(keyword: &str) -> Option<Flags> {
        if keyword == "fast" {
            return Some(Flags::FAST);
        }
        Flags::all().iter_names().find(|(name, _)| name.to_ascii_lowercase() == keyword).map(|(_, flag)| flag)
    }

    /// The keywords of the flags that are set.
    pub fn keywords(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_ascii_lowercase())
    }
}
