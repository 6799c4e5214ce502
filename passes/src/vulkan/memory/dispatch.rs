//! An access that may reach several regions, or a buffer too, tests its address against each in turn.
//!
//! ```text
//! load %p    =>    if %p is in @a { Load @a[%p - base of @a] } else { Load (ConvertUToPtr %p) }
//! ```

use spirula_core::{Block, Error, Result};

use super::plus;
use super::regions::{Plan, REGION_TAG, Reach, Region};
use crate::expression::Term;

/// Builds `access` for each place in `reach`, and branches to the one that holds `address`. It gets a region and the
/// position in that, or `None` and a device address.
pub(super) fn dispatch<'c>(
    address: Term<'c>,
    plan: &Plan,
    reach: &Reach,
    access: impl Fn(Option<&Region>, Term<'c>) -> Result<Option<Term<'c>>>,
) -> Result<Option<Term<'c>>> {
    let in_region = |index: usize| {
        let region = &plan.regions[index];
        access(Some(region), plus(address.resize(32), region.base.wrapping_neg()))
    };
    let (tested, untested) = match (&reach.regions[..], reach.may_be_buffer) {
        ([], false) => {
            let message = "the pointer comes from no variable, and Vulkan's local memory has no addresses";
            return Err(Error::unsupported(message));
        }
        ([], true) => return access(None, address),
        (&[only], false) => return in_region(only),
        (&[ref others @ .., last], false) => (others, Some(last)),
        (all, true) => (all, None),
    };
    let code = address.code;
    let join = code.new_block(&[]);
    for &index in tested {
        arm(is_within(address, &plan.regions[index]), join, || in_region(index))?;
    }
    let last_result = match untested {
        Some(index) => in_region(index)?,
        // Lavapipe runs a short arm that no invocation takes, and would load from a region's address as if it were a
        // buffer's. It does skip an arm that holds a branch, unless it can fold that, as it does a test for null.
        None => {
            let loaded = arm((address >> 32).ne(REGION_TAG), join, || access(None, address))?;
            loaded.map(|loaded| code.term(code.cx.undef(loaded.ty)))
        }
    };
    code.jump(join, last_result.as_slice());
    if let Some(result) = last_result {
        code.build(|builder| builder.body.add_argument(join, result.ty));
    }
    Ok(code.enter(join).first().copied())
}

/// Builds `access` where `condition` holds and takes its result to `join`. The code goes on where it does not hold.
fn arm<'c>(
    condition: Term<'c>,
    join: Block,
    access: impl FnOnce() -> Result<Option<Term<'c>>>,
) -> Result<Option<Term<'c>>> {
    let code = condition.code;
    let (taken, otherwise) = (code.new_block(&[]), code.new_block(&[]));
    code.fork(condition, (taken, &[]), (otherwise, &[]));
    code.enter(taken);
    let result = access()?;
    code.jump(join, result.as_slice());
    code.enter(otherwise);
    Ok(result)
}

pub(super) fn is_within<'c>(address: Term<'c>, region: &Region) -> Term<'c> {
    let tag = if address.width() == 64 { REGION_TAG << 32 } else { 0 };
    (address - (tag + region.base)).below(region.extent)
}
