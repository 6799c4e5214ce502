//! Loop metadata as a loop control.

use spirula_core::{Attribute, Context};
use spirula_spv::{Target, loop_control};

use super::has;

/// The mask and parameters that the properties of an `llvm.loop` node ask for; `None` if they ask for nothing.
pub(super) fn loop_control(cx: &Context, properties: &[Attribute], target: &Target) -> Option<Vec<u32>> {
    let find = |name: &str| {
        let mut lists = properties.iter().filter_map(|&property| cx.items(property).split_first());
        lists.find(|(key, _)| cx.as_str(**key) == Some(name)).map(|(_, values)| values)
    };
    let count = find("llvm.loop.unroll.count").and_then(|values| u32::try_from(cx.as_int(*values.first()?)?).ok());
    if find("llvm.loop.unroll.disable").is_some() || count == Some(1) {
        Some(vec![loop_control::DontUnroll])
    } else if let Some(count) = count {
        has(target, &loop_control::ENUMERATION, loop_control::PartialCount)
            .then(|| vec![loop_control::PartialCount, count])
    } else {
        find("llvm.loop.unroll.enable").or_else(|| find("llvm.loop.unroll.full")).map(|_| vec![loop_control::Unroll])
    }
}
