//! Has kernels ask for the size of sub-group that their code assumes.
//!
//! A driver may still split a work-group in another way, and a Vulkan host may forget to pass the size on. So the kernel
//! also checks its sub-groups when it starts, and traps instead of computing something else.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Builder, Context, Error, Function, Module, Name, Region, Result, Value};
use spirula_llvm as llvm;
use spirula_spv::Target;

use super::kernels::{metadata, set_metadata};
use super::names::{self, Lowering, Row};
use super::site::Site;
use crate::analysis::SymbolGraph;
use crate::manager::Session;

/// The metadata that becomes the execution mode `SubgroupSize`.
const REQUIRED_SIZE: &str = "intel_reqd_sub_group_size";

/// Sub-groups of this many lanes are so common that a kernel only checks for them. To ask would rule out larger ones.
const COMMON_SIZE: u32 = 8;

/// What code assumes of its sub-groups. The greater of two implies the lesser, as one module has only one exact size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// They have this many lanes or more.
    AtLeast(u32),
    /// They are the work-group's items in order, this many at a time.
    Warps(u32),
}

static CHECKS: &[Row] = &[Row("llvm.gpu.check_{lanes|warps}", "i>v", Lowering::Effect(check))];

/// `needs` has what each function's own body assumes.
pub(super) fn require(module: &mut Module, session: &Session<'_>, needs: &FxHashMap<Name, Need>) -> Result<()> {
    if needs.values().all(|&need| need <= Need::AtLeast(1)) {
        return Ok(());
    }
    let (cx, needs) = (&module.context().clone(), with_callers(module, needs));
    for kernel in module.functions_mut().iter_mut().filter(|function| function.is_kernel) {
        if let Some(&need) = needs.get(&kernel.name) {
            let blame = |error: Error, kernel: &Function| {
                error.at_location(cx, kernel.location).in_symbol(cx.text(kernel.name))
            };
            ask(cx, kernel, session.target, need).map_err(|error| blame(error, kernel))?;
            insert_check(cx, kernel, need);
        }
    }
    names::lower(module, session, |name| names::find(CHECKS, name))
}

/// Gives each symbol the greatest need of all that it leads to.
fn with_callers(module: &Module, own: &FxHashMap<Name, Need>) -> FxHashMap<Name, Need> {
    let graph = SymbolGraph::new(module);
    let symbols = module.functions().iter().map(|function| function.name);
    let mut mentioners = FxHashMap::<Name, Vec<Name>>::default();
    for symbol in symbols.chain(module.globals().iter().map(|global| global.name)) {
        graph.mentions(symbol).iter().for_each(|&mentioned| mentioners.entry(mentioned).or_default().push(symbol));
    }
    let mut pending: Vec<(Need, Name)> = own.iter().map(|(&name, &need)| (need, name)).collect();
    pending.sort_by_key(|&(need, _)| need);
    let (mut needs, mut seen) = (FxHashMap::default(), FxHashSet::default());
    while let Some((need, name)) = pending.pop() {
        if seen.insert(name) {
            needs.insert(name, need);
            pending.extend(mentioners.get(&name).into_iter().flatten().map(|&mentioner| (need, mentioner)));
        }
    }
    needs
}

fn ask(cx: &Context, kernel: &mut Function, target: &Target, need: Need) -> Result<()> {
    let (is_enough, wanted, description): (&dyn Fn(u32) -> bool, _, _) = match need {
        Need::AtLeast(lanes) => (&move |size| size >= lanes, lanes.next_power_of_two(), format!("at least {lanes}")),
        Need::Warps(lanes) => (&move |size| size == lanes, lanes, lanes.to_string()),
    };
    let assumption = format!("the kernel assumes sub-groups of {description} work items");
    if let Some(stated) = metadata(cx, kernel, REQUIRED_SIZE).first().and_then(|&size| cx.as_int(size)) {
        let conflict = || Error::invalid(format!("{assumption}, and asks for {stated}"));
        return u32::try_from(stated).is_ok_and(is_enough).then_some(()).ok_or_else(conflict);
    }
    let size = match target.sub_group_sizes.iter().copied().filter(|&size| is_enough(size)).min() {
        _ if need <= Need::AtLeast(COMMON_SIZE) && target.sub_group_sizes.iter().all(|&size| is_enough(size)) => {
            return Ok(());
        }
        Some(size) => size,
        None if !target.sub_group_sizes.is_empty() => {
            return Err(Error::unsupported(format!("{assumption}, which the target's `sub-group-sizes` lacks")));
        }
        None if target.is_vulkan() => {
            let help = format!(
                "if the device has them, give `--profile` a file with `sub-group-sizes = [{wanted}]`, and have the host \
                 require the `subgroup_size` of the reflection data"
            );
            return Err(
                Error::unsupported(format!("{assumption}, which a Vulkan module cannot ask for")).with_help(help)
            );
        }
        None => wanted,
    };
    set_metadata(cx, kernel, REQUIRED_SIZE, &[size]);
    Ok(())
}

/// The check follows the kernel's variables, which must stay in its first block.
fn insert_check(cx: &Context, kernel: &mut Function, need: Need) {
    let (name, lanes) = match need {
        Need::AtLeast(lanes) => ("gpu.check_lanes", lanes),
        Need::Warps(lanes) => ("gpu.check_warps", lanes),
    };
    let Some(body) = &mut kernel.body else { return };
    let entry = body.blocks(Region::ROOT)[0];
    let is_variable = |&op: &_| body.kind(op) == llvm::Alloca && body.uses(op).all(Value::is_constant);
    let (variables, rest) = body.ops(entry).iter().copied().partition(is_variable);
    *body.ops_mut(entry) = variables;
    let mut builder = Builder::new(cx, body, Region::ROOT, entry);
    builder.location = kernel.location;
    builder.create(llvm::Intrinsic, &[], &[cx.literal(lanes)], cx.dictionary(&[("name", cx.str_attribute(name))]));
    body.ops_mut(entry).extend::<Vec<_>>(rest);
}

/// The condition is the same in the whole work-group, so no work item is left waiting at a barrier.
fn check(site: Site<'_>) {
    let ([lanes], count) = (site.first(), site.group_size());
    let (largest, sub_groups) = (site.built_in("SubgroupMaxSize", 32, &[]), site.built_in("NumSubgroups", 32, &[]));
    let is_whole_group = sub_groups.eq(1);
    let fits = match site.choice(0) {
        "lanes" => largest.at_least(lanes) | is_whole_group,
        _ => sub_groups.eq((count + lanes - 1) / lanes) & (largest.eq(lanes) | is_whole_group),
    };
    site.when(!fits, || site.trap());
}
