//! `lower-gpu-operations` removes the intrinsics `gpu.…`, as which the operations of MLIR's `gpu` dialect are imported.
//!
//! ```text
//! %y = llvm.intrinsic(%x, 1, 4) {name = "gpu.shuffle.xor"}   ⇒   %y = spv.GroupNonUniformShuffle(Subgroup, %x, %lane ^ 1)
//! ```

use spirula_core::{Body, Module, OpKind, Result, Type};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, group_operation};

use super::collectives::{Cluster, Combination};
use super::names::Lowering::{Checked, Formula};
use super::names::{self, Row};
use super::site::Site;
use super::sub_group_size::Need;
use crate::analysis::parallel::any_body;
use crate::expression::Term;
use crate::manager::Session;

/// MLIR's bound on the size of a sub-group.
const MOST_LANES: u32 = 128;

#[rustfmt::skip]
static OPERATIONS: &[Row] = &[
    Row("llvm.gpu.shuffle.{xor|up|down|idx|rotate}", "xii>x", Formula(shuffle)),
    Row("llvm.gpu.shuffle_is_valid.{xor|up|down|idx|rotate}", "ii>b", Formula(|site| source_lane(site, site.first()).1)),
    Row("llvm.gpu.subgroup_broadcast.specific_lane", "xi>x", Formula(|site| site.shuffle(site.arguments[0], site.arguments[1]))),
    Row("llvm.gpu.subgroup_broadcast.first_active_lane", "x>x", Formula(|site| site.of_first_lane(site.arguments[0], MOST_LANES))),
    Row("llvm.gpu.subgroup_broadcast.*", "*", names::Lowering::Refused("broadcasts of anything but numbers are", "broadcast its parts")),
    Row("llvm.gpu.subgroup_reduce.*", "xiii>x", Checked(reduce_sub_group)),
    Row("llvm.gpu.all_reduce.call", "xp>x", Formula(|site| site.reduce_work_group(Combination::Call(site.arguments[1]), site.arguments[0]))),
    Row("llvm.gpu.all_reduce.*", "x>x", Checked(|site| Ok(Some(site.reduce_work_group(combination(site)?, site.arguments[0]))))),
    Row("llvm.gpu.printf", "*>v", Checked(print)),
];

/// The reductions that every Vulkan device with sub-group arithmetic has, on `i32` and on `f32`.
const NATIVE_REDUCTIONS: [(&str, Type, OpKind); 11] = [
    ("add", Type::I32, spv::GroupNonUniformIAdd),
    ("add", Type::F32, spv::GroupNonUniformFAdd),
    ("mul", Type::I32, spv::GroupNonUniformIMul),
    ("mul", Type::F32, spv::GroupNonUniformFMul),
    ("and", Type::I32, spv::GroupNonUniformBitwiseAnd),
    ("or", Type::I32, spv::GroupNonUniformBitwiseOr),
    ("xor", Type::I32, spv::GroupNonUniformBitwiseXor),
    ("minui", Type::I32, spv::GroupNonUniformUMin),
    ("maxui", Type::I32, spv::GroupNonUniformUMax),
    ("minsi", Type::I32, spv::GroupNonUniformSMin),
    ("maxsi", Type::I32, spv::GroupNonUniformSMax),
];

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = module.context();
    let has_operations = |body: &Body| {
        let is_one = |op| cx.get_str(body.attributes(op), "name").is_some_and(|name| name.starts_with("gpu."));
        body.may_contain(|kind| kind == llvm::Intrinsic)
            && body.all_ops().any(|op| body.kind(op) == llvm::Intrinsic && is_one(op))
    };
    if !any_body(module, has_operations) {
        return Ok(());
    }
    names::lower(module, session, |name| names::find(OPERATIONS, name))
}

/// The lane that a shuffle reads, and whether its result is valid.
fn source_lane<'c>(site: Site<'c>, [offset, width]: [Term<'c>; 2]) -> (Term<'c>, Term<'c>) {
    if let Some(width) = width.known() {
        site.assume(Need::AtLeast(width as u32));
    }
    let lane = site.lane();
    let source = match site.choice(0) {
        "xor" => lane ^ offset,
        "up" => lane - offset,
        "down" => lane + offset,
        "idx" => offset,
        _ => (lane + offset) & (width - 1) | lane & !(width - 1),
    };
    (source, lane.below(width) & source.below(width))
}

/// Where the result is not valid, MLIR leaves it open. Lanes that lie beyond the width shuffle among their neighbours, and
/// a lane without a source keeps its own value, as with NVVM.
fn shuffle(site: Site<'_>) -> Term<'_> {
    let [value, offset, width] = site.first();
    let ((source, is_valid), lane) = (source_lane(site, [offset, width]), site.lane());
    let is_neighbour = (source ^ lane).below(width) & source.below(site.built_in("SubgroupSize", 32, &[]));
    site.shuffle(value, (is_valid | lane.at_least(width) & is_neighbour).select(source, lane))
}

fn operation_name<'c>(site: Site<'c>) -> &'c str {
    site.name.rsplit('.').next().unwrap_or_default()
}

fn combination(site: Site<'_>) -> Result<Combination<'_>> {
    site.combination(operation_name(site), site.arguments[0])
}

fn reduce_sub_group(site: Site<'_>) -> Result<Option<Term<'_>>> {
    let [value, is_uniform, size, stride] = site.first();
    let power_of_two =
        |term: Term<'_>| term.known().filter(|number| number.is_power_of_two()).map(|number| number as u32);
    let cluster = Cluster { size: power_of_two(size), stride: power_of_two(stride).ok_or_else(|| site.malformed())? };
    let span = cluster.size.unwrap_or(1).saturating_mul(cluster.stride);
    if span > MOST_LANES {
        return Err(spirula_core::Error::limit(format!("a cluster spans more than {MOST_LANES} lanes")));
    }
    site.assume(Need::AtLeast(span));
    let is_native = |row: &&(&str, Type, OpKind)| (row.0, row.1) == (operation_name(site), value.ty);
    if let Some(&(_, _, kind)) = NATIVE_REDUCTIONS.iter().find(is_native)
        && site.target.is_vulkan()
        && cluster.stride == 1
    {
        return Ok(Some(match cluster.size {
            Some(_) => site.in_sub_group(kind, value.ty, &[site.word(group_operation::ClusteredReduce), value, size]),
            None => site.in_sub_group(kind, value.ty, &[site.word(group_operation::Reduce), value]),
        }));
    }
    let members = (is_uniform.known() != Some(1)).then(|| site.active_lanes(MOST_LANES));
    Ok(Some(site.reduce_sub_group(combination(site)?, value, cluster, members)))
}

fn print(site: Site<'_>) -> Result<Option<Term<'_>>> {
    let format = site.code.cx.get_str(site.attributes, "format").ok_or_else(|| site.malformed())?;
    site.print_arguments(format.as_bytes(), site.arguments).map(Some)
}
