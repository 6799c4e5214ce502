//! `lower-amdgcn`: HIP and whatever else targets AMD's GPUs, with its intrinsics and the functions of OCML and OCKL.
//!
//! A wavefront is a sub-group of 32 or 64, as the function's processor and features say.

use std::f64::consts::TAU;

use spirula_core::{Error, Module, Result, Type};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{ocl, scope};

use super::nvptx::{dot_of_bytes, multiply_24};
use super::{Architecture, Machine, c_library, host, maths, translate};
use crate::expression::Term;
use crate::lower::calls::targets::base_and_offset;
use crate::lower::device::collectives::Cluster;
use crate::lower::device::kernels::string_attribute;
use crate::lower::device::names::Lowering::{self, Checked, Effect, Formula, Intrinsic, Nothing, Op, Refused, Trap};
use crate::lower::device::names::{self, Row};
use crate::lower::device::site::Site;
use crate::lower::device::sub_group_size::Need;
use crate::manager::Session;

const AMDGCN: Machine = Machine {
    // Flat, global, local, constant and private.
    spaces: &[(0, space::GENERIC), (1, space::GLOBAL), (3, space::LOCAL), (4, space::GENERIC), (5, space::PRIVATE)],
    constant_space: 4,
    names: |name| match name.strip_prefix("llvm.amdgcn.") {
        Some(rest) => names::find(INTRINSICS, rest),
        None => names::find(FUNCTIONS, name).or_else(|| c_library::find(name)),
    },
    kernel_help: "mark one `__global__`, or give `--kernel NAME`",
};

/// The bytes at the start of the dispatch packet and of the hidden arguments that describe the grid.
const PACKETS: [(&str, u64); 2] = [("amdgcn.dispatch.ptr", 24), ("amdgcn.implicitarg.ptr", 72)];

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    if Architecture::of_module(module) != Some(Architecture::Amdgcn) {
        return Ok(());
    }
    refuse_other_fields(module)?;
    translate(module, session, &AMDGCN)
}

const IMAGES: Lowering = Refused("textures and images are", "read from a buffer");

#[rustfmt::skip]
static INTRINSICS: &[Row] = &[
    Row("workitem.id.{x|y|z}", ">i", Formula(|site| site.built_in("LocalInvocationId", 32, &[site.axis(0)]))),
    Row("workgroup.id.{x|y|z}", ">i", Formula(|site| site.built_in("WorkgroupId", 32, &[site.axis(0)]))),
    Row("dispatch.ptr", ">p", Formula(dispatch_packet)),
    Row("implicitarg.ptr", ">p", Formula(hidden_arguments)),
    Row("s.barrier", ">v", Effect(|site| site.barrier(scope::Workgroup))),
    Row("wave.barrier", ">v", Effect(|site| in_wavefront(site).barrier(scope::Subgroup))),

    Row("wavefrontsize", ">i", Formula(|site| site.word(wavefront(site)))),
    Row("wave.id", ">i", Formula(|site| site.place_in_group() / u64::from(wavefront(site)))),
    Row("mbcnt.{lo|hi}", "ii>i", Formula(count_lanes_below)),
    Row("ballot", "b>w", Formula(|site| in_wavefront(site).ballot(site.arguments[0], wavefront(site)))),
    Row("inverse.ballot", "w>b", Formula(|site| (site.arguments[0] >> lane(site).resize(site.arguments[0].width()) & 1).ne(0))),
    Row("ds.bpermute", "ii>i", Formula(|site| read_lane(site, site.arguments[1], site.arguments[0] >> 2))),
    Row("{readlane|wave.shuffle}", "xi>x", Formula(|site| read_lane(site, site.arguments[0], site.arguments[1]))),
    Row("readfirstlane", "x>x", Formula(|site| in_wavefront(site).of_first_lane(site.arguments[0], wavefront(site)))),
    Row("wave.reduce.{add|min|max|umin|umax|and|or|xor}", "ni>n", Checked(|site| reduce_wavefront(site, site.choice(0)))),

    Row("rcp", "f>f", Formula(|site| maths::reciprocal(site.arguments[0]))),
    Row("rsq", "f>f", Op(ocl::rsqrt)),
    Row("{sqrt|exp2|tanh}", "f>f", Formula(|site| maths::named(site, site.choice(0)))),
    Row("log", "f>f", Op(ocl::log2)),
    // These take whole turns.
    Row("sin", "f>f", Formula(|site| (site.arguments[0] * TAU).apply(ocl::sin))),
    Row("cos", "f>f", Formula(|site| (site.arguments[0] * TAU).apply(ocl::cos))),
    Row("fract", "f>f", Formula(fraction)),
    Row("fmed3", "fff>f", Formula(median)),
    Row("fdiv.fast", "ff>f", Op(llvm::FDiv)),
    Row("class", "fi>b", Intrinsic("is.fpclass")),
    Row("mul.{i|u}24", "ii>w", Formula(|site| multiply_24(site, site.choice(0) == "i"))),
    Row("mulhi.{i|u}24", "ii>i", Formula(|site| multiply_24(site, site.choice(0) == "i") >> 32)),
    Row("{s|u}bfe", "iii>i", Formula(bit_field)),
    Row("alignbyte", "iii>i", Formula(|site| site.intrinsic("fshr", site.ty, &[site.arguments[0], site.arguments[1], site.arguments[2] << 3]))),
    Row("{s|u}dot4", "iiib>i", Checked(dot)),

    Row("endpgm", ">v", Trap),
    Row("{s.sleep|s.nop|s.setprio|s.waitcnt|sched.barrier|sched.group.barrier|iglp.opt}", "*>v", Nothing),
    Row("image.*", "*", IMAGES),
    Row("{mfma|smfmac|wmma|swmmac}.*", "*", Refused("matrix cores are", "multiply the matrices in loops")),
    Row("*", "*", Refused("this intrinsic of AMDGPU is", "docs/other-targets.md lists those that are")),
];

#[rustfmt::skip]
static FUNCTIONS: &[Row] = &[
    Row("__ockl_get_{global_id|global_size|global_offset|local_id|local_size|group_id|num_groups}", "w>w", Formula(host::work_item)),
    Row("__ockl_get_work_dim", ">w", Formula(|site| site.built_in("WorkDim", 32, &[]))),
    Row("__ockl_get_local_linear_id", ">w", Formula(|site| site.place_in_group())),
    Row("__ockl_lane_u32", ">i", Formula(lane)),
    Row("__ockl_activelane_u32", ">i", Formula(active_lanes_below)),
    Row("__ockl_wf{any|all|same}_i32", "i>w", Formula(vote)),
    Row("__ockl_wfred_{add|min|max|and|or|xor}_{i|u|f}{16|32|64}", "x>x", Checked(|site| reduce_wavefront(site, combination_name(site)))),
    Row("__ockl_wgred_{add|min|max|and|or|xor}_{i|u|f}{16|32|64}", "x>x", Checked(reduce_work_group)),
    Row("__ockl_clz_u{8|16|32|64}", "w>w", Formula(|site| site.arguments[0].apply(ocl::clz))),
    Row("__ockl_ctz_u{8|16|32|64}", "w>w", Formula(|site| site.arguments[0].apply(ocl::ctz))),
    Row("__ockl_popcount_u{32|64}", "w>w", Formula(|site| site.arguments[0].apply(ocl::popcount))),
    Row("__ockl_mul_hi_i{32|64}", "nn>n", Op(ocl::s_mul_hi)),
    Row("__ockl_mul_hi_u{32|64}", "nn>n", Op(ocl::u_mul_hi)),
    Row("__ockl_mul24_{i|u}32", "ii>i", Formula(|site| multiply_24(site, site.choice(0) == "i"))),
    Row("__ockl_add_sat_i{32|64}", "nn>n", Intrinsic("sadd.sat")),
    Row("__ockl_add_sat_u{32|64}", "nn>n", Intrinsic("uadd.sat")),
    Row("__ockl_sub_sat_i{32|64}", "nn>n", Intrinsic("ssub.sat")),
    Row("__ockl_sub_sat_u{32|64}", "nn>n", Intrinsic("usub.sat")),
    Row("__ockl_printf_begin", "l>l", Formula(|site| site.begin_message())),
    Row("__ockl_printf_append_string_n", "lpli>l", Checked(|site| site.append_to_message(&site.arguments[1..2]))),
    Row("__ockl_printf_append_args", "lillllllli>l", Checked(append_numbers)),
    Row("__ockl_image_*", "*", IMAGES),
    Row("__ockl_dm_alloc", "*", Refused("memory from a heap is", "pass a buffer, or use an array of a fixed size")),
    Row("__ocml_{add|sub|mul|div|sqrt|fma}_{rtz|rtn|rtp}_*", "*", Refused("arithmetic that rounds in a chosen direction is", "round to nearest")),
];

/// The lanes of a wavefront. Processors from gfx1000 on have 32 unless told otherwise.
fn wavefront(site: Site<'_>) -> u32 {
    let attribute = |key| string_attribute(site.code.cx, site.function, key).unwrap_or_default();
    let has = |feature| attribute("target-features").split(',').any(|each| each == feature);
    if has("+wavefrontsize32") || (attribute("target-cpu").starts_with("gfx1") && !has("+wavefrontsize64")) {
        32
    } else {
        64
    }
}

fn in_wavefront(site: Site<'_>) -> Site<'_> {
    site.assume(Need::Warps(wavefront(site)));
    site
}

fn lane(site: Site<'_>) -> Term<'_> {
    site.place_in_group() % u64::from(wavefront(site))
}

/// Fills a private struct with a field for each number. The driver keeps only those that are read.
fn packet<'c>(site: Site<'c>, size: u64, fields: impl IntoIterator<Item = (u32, Term<'c>)>) -> Term<'c> {
    let start = site.variable(site.code.cx.array_type(Type::I64, size / 8));
    for (offset, field) in fields {
        site.store(start.element_address(Type::I8, site.word(offset)), field);
    }
    site.op(llvm::AddrSpaceCast, site.ty, &[start])
}

/// The three dimensions of a builtin variable, as fields of `width` bits from `offset` on.
fn dimensions<'c>(site: Site<'c>, variable: &str, width: u32, offset: u32) -> [(u32, Term<'c>); 3] {
    [0, 1, 2].map(|axis| (offset + axis * width / 8, site.built_in(variable, width, &[site.word(axis)])))
}

/// HSA's packet: the size of a work-group and of the grid. A launch from HIP has three dimensions.
fn dispatch_packet(site: Site<'_>) -> Term<'_> {
    let header = [(0, site.word(3 << 16)), (10, site.code.int(Type::I16, 0))];
    let sizes = [dimensions(site, "WorkgroupSize", 16, 4), dimensions(site, "GlobalSize", 32, 12)];
    packet(site, PACKETS[0].1, sizes.into_iter().flatten().chain(header))
}

/// Those of version 5 of the code object: the whole work-groups, their size, the size of a partial one, the grid's offset
/// and its dimensions.
fn hidden_arguments(site: Site<'_>) -> Term<'_> {
    let no_remainder = [18, 20, 22].map(|offset| (offset, site.code.int(Type::I16, 0)));
    let sizes = [
        dimensions(site, "NumWorkgroups", 32, 0),
        dimensions(site, "WorkgroupSize", 16, 12),
        no_remainder,
        dimensions(site, "GlobalOffset", 64, 40),
    ];
    packet(site, PACKETS[1].1, sizes.into_iter().flatten().chain([(64, site.word(3))]))
}

/// Marks the functions that read further than [`PACKETS`], where the addresses of the host's services are.
fn refuse_other_fields(module: &mut Module) -> Result<()> {
    let (cx, layout) = (&module.context().clone(), &DataLayout::of(module)?);
    let flags =
        cx.get(module.attributes, "llvm.metadata").map_or(&[][..], |all| cx.get_items(all, "llvm.module.flags"));
    let is_old = |&flag: &_| matches!(*cx.items(flag), [_, key, version] if cx.as_str(key) == Some("amdhsa_code_object_version") && cx.as_int(version) < Some(500));
    let has_old_layout = flags.iter().any(is_old);
    for function in module.functions_mut() {
        let Some(body) = &function.body else { continue };
        let is_beyond = |load| {
            let (base, offset) = base_and_offset(cx, layout, body, body.operands(load)[0]);
            let name = body.defining_op(base).and_then(|op| cx.get_str(body.attributes(op), "name"));
            let packet = PACKETS.iter().position(|packet| Some(packet.0) == name);
            packet.is_some_and(|packet| offset >= Some(PACKETS[packet].1) || (has_old_layout && packet == 1))
        };
        if body.is_ordered(spirula_core::Region::ROOT)
            && body.root_ops().any(|op| body.kind(op) == llvm::Load && is_beyond(op))
        {
            let message = cx.str_attribute(
                "only the grid's sizes can be read from the dispatch packet and from the hidden arguments of version 5",
            );
            function.attributes = cx.with_item(function.attributes, Architecture::REFUSAL, message);
        }
    }
    Ok(())
}

/// The second argument plus the bits of the first, the low or the high half of a mask, that belong to lower lanes.
fn count_lanes_below(site: Site<'_>) -> Term<'_> {
    let [mask, count] = site.first();
    let below = (site.code.int(Type::I64, 1) << lane(site).resize(64)) - 1;
    let half = if site.choice(0) == "lo" { below } else { below >> 32 };
    count + (mask & half.resize(32)).apply(ocl::popcount)
}

fn active_lanes_below(site: Site<'_>) -> Term<'_> {
    let active = in_wavefront(site).active_lanes(wavefront(site));
    (active & ((active.like(1) << site.lane().resize(active.width())) - 1)).apply(ocl::popcount)
}

/// A lane that the work-group's last wavefront lacks gives zero.
fn read_lane<'c>(site: Site<'c>, value: Term<'c>, source: Term<'c>) -> Term<'c> {
    let source = source % u64::from(wavefront(in_wavefront(site)));
    let exists = source.below(site.built_in("SubgroupSize", 32, &[]));
    let read = site.shuffle(value, exists.select(source, site.lane()));
    site.op(llvm::Select, value.ty, &[exists, read, site.code.term(site.code.cx.zero(value.ty))])
}

fn vote(site: Site<'_>) -> Term<'_> {
    let (holds, none_where) =
        (site.arguments[0].ne(0), |condition| in_wavefront(site).ballot(condition, wavefront(site)).eq(0));
    match site.choice(0) {
        "any" => !none_where(holds),
        "all" => none_where(!holds),
        _ => none_where(holds) | none_where(!holds),
    }
}

fn combination_name(site: Site<'_>) -> &'static str {
    match (site.choice(0), site.choice(1)) {
        ("min", "u") => "umin",
        ("max", "u") => "umax",
        (name, _) => name,
    }
}

fn reduce_wavefront<'c>(site: Site<'c>, name: &str) -> Result<Option<Term<'c>>> {
    let (value, lanes) = (site.arguments[0], wavefront(in_wavefront(site)));
    let (whole, active) = (Cluster { size: Some(lanes), stride: 1 }, site.active_lanes(lanes));
    Ok(Some(site.reduce_sub_group(site.combination(name, value)?, value, whole, Some(active))))
}

fn reduce_work_group(site: Site<'_>) -> Result<Option<Term<'_>>> {
    let [value] = site.first();
    Ok(Some(site.reduce_work_group(site.combination(combination_name(site), value)?, value)))
}

/// `x - floor(x)`, kept below one.
fn fraction(site: Site<'_>) -> Term<'_> {
    let [x] = site.first();
    let rest = x - x.apply(ocl::floor);
    rest.unless(rest.ge(1.0), (x.like(1.0).bits() - 1).cast(x.ty))
}

fn median(site: Site<'_>) -> Term<'_> {
    let [a, b, c] = site.first();
    a.combine(ocl::fmin, b).combine(ocl::fmax, a.combine(ocl::fmax, b).combine(ocl::fmin, c))
}

/// The field at an offset and of a width, both modulo 32.
fn bit_field(site: Site<'_>) -> Term<'_> {
    let ([bits, offset, width], is_signed) = (site.first(), site.choice(0) == "s");
    let shift_right = |value: Term<'_>, amount: Term<'_>| {
        let kind = if is_signed { spirula_spv::ShiftRightArithmetic } else { spirula_spv::ShiftRightLogical };
        site.code.op(kind, value.ty, &[value.value, amount.value])
    };
    let unused = -width & 31;
    shift_right(shift_right(bits, offset & 31) << unused, unused).unless((width & 31).eq(0), 0)
}

fn dot(site: Site<'_>) -> Result<Option<Term<'_>>> {
    if site.arguments[3].known() != Some(0) {
        return Err(Error::unsupported(format!("`{}` is not supported with clamping", site.name)));
    }
    Ok(Some(dot_of_bytes(site, [site.choice(0) == "s"; 2])))
}

fn append_numbers(site: Site<'_>) -> Result<Option<Term<'_>>> {
    let count = site.arguments[1].known().filter(|&count| count <= 7).ok_or_else(|| site.malformed())?;
    site.append_to_message(&site.arguments[2..][..count as usize])
}
