//! Rust's operators on terms.

use std::ops;

use spirula_spv as spv;

use super::{IntoTerm, Term};

macro_rules! binary_operators {
    ($($trait:ident $method:ident: $integer:ident $(, $float:ident)?;)*) => {$(
        impl<'c, Right: IntoTerm> ops::$trait<Right> for Term<'c> {
            type Output = Term<'c>;

            fn $method(self, right: Right) -> Term<'c> {
                $(if self.is_float() {
                    return self.combine(spv::$float, right);
                })?
                self.combine(spv::$integer, right)
            }
        }
    )*};
}

binary_operators! {
    Add add: IAdd, FAdd;
    Sub sub: ISub, FSub;
    Mul mul: IMul, FMul;
    Div div: UDiv, FDiv;
    Rem rem: UMod;
    BitAnd bitand: BitwiseAnd;
    BitOr bitor: BitwiseOr;
    BitXor bitxor: BitwiseXor;
    Shl shl: ShiftLeftLogical;
    Shr shr: ShiftRightLogical;
}

impl<'c> ops::Neg for Term<'c> {
    type Output = Term<'c>;

    fn neg(self) -> Term<'c> {
        self.apply(if self.is_float() { spv::FNegate } else { spv::SNegate })
    }
}

impl<'c> ops::Not for Term<'c> {
    type Output = Term<'c>;

    fn not(self) -> Term<'c> {
        self.apply(spv::Not)
    }
}
