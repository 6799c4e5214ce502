//! The choices of this pass that are no rule's form, but are listed, explained and turned off like rules.

/// The ways to hold an integer of over 32 bits, each with the size of its limbs.
pub(super) const HOLD_IN: [(&str, u32); 2] = [("hold-in-64-bit-limbs", 64), ("hold-in-32-bit-limbs", 32)];
pub(super) const COMPUTE_IN: [(&str, u32); 2] = [("compute-in-64-bit-limbs", 64), ("compute-in-32-bit-limbs", 32)];
pub(super) const REGROUP_BITS: &str = "regroup-bits";
pub(super) const IGNORE_SPARE_BITS: &str = "ignore-spare-bits";
pub(super) const MULTIPLY_USED_BITS: &str = "multiply-used-bits";
/// Its name is older than its method, and users turn it off by that name.
pub(super) const MULTIPLY_IN_FUNCTION: &str = "multiply-in-loop";

/// Each name, with what it does.
pub(crate) fn rules() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rules = [
        (HOLD_IN[0].0, "holds integers of over 32 bits that the target lacks in 64-bit limbs"),
        (HOLD_IN[1].0, "holds integers of over 32 bits that the target lacks in 32-bit limbs"),
        (COMPUTE_IN[0].0, "splits an operation into 64-bit limbs, however its operands are held"),
        (COMPUTE_IN[1].0, "splits an operation into 32-bit limbs, however its operands are held"),
        (REGROUP_BITS, "extends, cuts and joins integers by shifting and masking their parts"),
        (IGNORE_SPARE_BITS, "adds, multiplies, selects or combines bits in whole limbs, whatever is past the width"),
        (MULTIPLY_USED_BITS, "multiplies only as many limbs as the product's users read"),
        (MULTIPLY_IN_FUNCTION, "puts a very large product in a function, which larger ones call for their parts"),
    ];
    rules.into_iter()
}
