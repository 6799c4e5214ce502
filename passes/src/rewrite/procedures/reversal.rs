//! Reversal of the bits or bytes of one word.

use spirula_spv as spv;

use super::Expansion;
use crate::expression::Term;

pub(super) fn by_swaps<'c>(operation: &Expansion<'c>) -> Option<Term<'c>> {
    let &[mut word] = operation.operands() else { return None };
    let (width, unit) = (word.width(), if operation.kind() == spv::BitReverse { 1 } else { 8 });
    if !width.is_power_of_two() || width > operation.limb_width() {
        return None;
    }
    let mut size = u64::from(width / 2);
    while size >= unit {
        // The lower of each two neighbours of `size` bits.
        let lower = (u64::MAX >> (64 - width)) / ((1 << size) + 1);
        word = word >> size & lower | word << size & lower << size;
        size /= 2;
    }
    Some(word)
}
