//! `lower-nvptx`: CUDA and whatever else writes NVVM IR, with its intrinsics and the functions of libdevice.
//!
//! A block is a work-group, and a warp is a sub-group of 32.

use spirula_core::{Attribute, Module, Result, Type};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, ocl, scope};

use super::{Architecture, Machine, c_library, maths, translate};
use crate::expression::Term;
use crate::lower::device::collectives::{Cluster, Combination};
use crate::lower::device::names::Lowering::{self, Checked, Effect, Formula, Intrinsic, Nothing, Op, Refused, Trap};
use crate::lower::device::names::{self, Row};
use crate::lower::device::site::Site;
use crate::lower::device::sub_group_size::Need;
use crate::manager::Session;

const WARP: u32 = 32;

const NVPTX: Machine = Machine {
    // Generic, global, shared, constant, local, and a kernel's parameters.
    spaces: &[
        (0, space::GENERIC),
        (1, space::GLOBAL),
        (3, space::LOCAL),
        (4, space::GENERIC),
        (5, space::PRIVATE),
        (101, space::GENERIC),
    ],
    constant_space: 4,
    names: |name| match name.strip_prefix("llvm.nvvm.") {
        Some(rest) => names::find(INTRINSICS, rest),
        None => names::find(FUNCTIONS, name).or_else(|| c_library::find(name)),
    },
    kernel_help: "mark one `__global__`, or give `--kernel NAME`",
};

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    if Architecture::of_module(module) == Some(Architecture::Nvptx) {
        translate(module, session, &NVPTX)
    } else {
        Ok(())
    }
}

const TEXTURES: Lowering = Refused("textures and surfaces are", "read from a buffer");
const DIRECTED: Lowering = Refused("arithmetic that rounds in a chosen direction is", "round to nearest");

#[rustfmt::skip]
static INTRINSICS: &[Row] = &[
    Row("read.ptx.sreg.tid.{x|y|z}", ">i", Formula(|site| site.built_in("LocalInvocationId", 32, &[site.axis(0)]))),
    Row("read.ptx.sreg.ntid.{x|y|z}", ">i", Formula(|site| site.built_in("WorkgroupSize", 32, &[site.axis(0)]))),
    Row("read.ptx.sreg.ctaid.{x|y|z}", ">i", Formula(|site| site.built_in("WorkgroupId", 32, &[site.axis(0)]))),
    Row("read.ptx.sreg.nctaid.{x|y|z}", ">i", Formula(|site| site.built_in("NumWorkgroups", 32, &[site.axis(0)]))),
    Row("read.ptx.sreg.warpsize", ">i", Formula(|site| site.word(WARP))),
    Row("read.ptx.sreg.laneid", ">i", Formula(lane)),
    Row("read.ptx.sreg.warpid", ">i", Formula(|site| site.place_in_group() / u64::from(WARP))),
    Row("read.ptx.sreg.lanemask.{eq|lt|le|gt|ge}", ">i", Formula(lane_mask)),

    Row("{barrier0|barrier.cta.sync.aligned.all|barrier.cta.sync.all}", "*>v", Effect(|site| site.barrier(scope::Workgroup))),
    Row("{barrier0|barrier.cta.red}.{popc|and|or}{.aligned.all|.all|}", "w*>w", Formula(count_in_block)),
    Row("bar.warp.sync", "i>v", Effect(|site| in_warp(site).barrier(scope::Subgroup))),
    Row("membar.{cta|gl|sys}", ">v", Effect(fence)),
    Row("atomic.{add|exch|max|min|inc|dec|and|or|xor}.gen.{i|f}.{cta|sys}", "px>x", Formula(atomic)),
    Row("atomic.{cas}.gen.{i}.{cta|sys}", "pnn>n", Formula(atomic)),
    Row("ld{g|u}.global.{i|f|p}", "p*>?", Formula(|site| site.load(site.ty, site.arguments[0]))),

    Row("shfl.{sync.}{up|down|bfly|idx}.{i32|f32}{p|}", "ixii>?", Formula(|site| shuffle(site, &site.arguments[1..]))),
    Row("shfl.{}{up|down|bfly|idx}.{i32|f32}{p|}", "xii>?", Formula(|site| shuffle(site, site.arguments))),
    // The importer takes what looks like a type off a name that LLVM does not know.
    Row("shfl.{sync.}{up|down|bfly|idx}{}{}", "ixii>x", Formula(|site| shuffle(site, &site.arguments[1..]))),
    Row("vote.{all|any|uni|ballot}.sync", "ib>w", Formula(|site| vote(site, site.arguments[0], site.arguments[1]))),
    Row("vote.{all|any|uni|ballot}", "b>w", Formula(|site| vote(site, site.word(u32::MAX), site.arguments[0]))),
    Row("activemask", ">i", Formula(|site| in_warp(site).active_lanes(WARP))),
    Row("match.any.sync.{i32|i64}", "iw>i", Formula(matching_lanes)),
    Row("match.all.sync.{i32|i64}p", "iw>?", Formula(all_match)),
    Row("redux.sync.{add|min|max|umin|umax|and|or|xor}", "ii>i", Checked(reduce_warp)),

    Row("mulhi.{s|i|ll}", "nn>n", Op(ocl::s_mul_hi)),
    Row("mulhi.{us|ui|ull}", "nn>n", Op(ocl::u_mul_hi)),
    Row("mul24.{i|ui}", "ii>i", Formula(|site| multiply_24(site, site.choice(0) == "i").resize(32))),
    Row("sad.{s|i|ll}", "nnn>n", Formula(|site| add_difference(site, ocl::s_abs_diff))),
    Row("sad.{us|ui|ull}", "nnn>n", Formula(|site| add_difference(site, ocl::u_abs_diff))),
    Row("prmt", "iii>i", Formula(|site| permute_bytes(site, site.arguments[2]))),
    Row("{fshl|fshr}.clamp", "nnn>n", Formula(clamped_funnel_shift)),
    Row("idp4a.{s|u}.{s|u}", "iii>i", Formula(|site| dot_of_bytes(site, [0, 1].map(|side| site.choice(side) == "s")))),

    // A device may keep the subnormal numbers that `ftz` flushes.
    Row("{fabs|floor|ceil|trunc|sqrt|rsqrt|sin|cos}{.approx|.rn|}{.ftz|}{.f|.d|}", "f>f", Formula(|site| maths::named(site, site.choice(0)))),
    Row("round{.ftz|}.{f|d}", "f>f", Op(ocl::rint)),
    Row("ex2.approx*", "f>f", Op(ocl::exp2)),
    Row("lg2.approx*", "f>f", Op(ocl::log2)),
    Row("rcp.{approx|rn}{.ftz|}.{f|d}", "f>f", Formula(|site| maths::reciprocal(site.arguments[0]))),
    Row("saturate*", "f>f", Formula(maths::saturate)),
    Row("fmin{.ftz|}.{f|d|f16|f16x2}", "ff>f", Intrinsic("minnum")),
    Row("fmax{.ftz|}.{f|d|f16|f16x2}", "ff>f", Intrinsic("maxnum")),
    Row("add.rn{.ftz|}.{f|d}", "ff>f", Formula(|site| site.arguments[0] + site.arguments[1])),
    Row("mul.rn{.ftz|}.{f|d}", "ff>f", Formula(|site| site.arguments[0] * site.arguments[1])),
    Row("div.{rn|approx|full}{.ftz|}{.f|.d|}", "ff>f", Formula(|site| site.arguments[0] / site.arguments[1])),
    Row("fma.rn{.ftz|}.{f|d|f16|f16x2}", "fff>f", Intrinsic("fma")),
    Row("{add|mul|div|fma|sqrt|rcp}.{rz|rm|rp}*", "*", DIRECTED),
    Row("{f|d}2{i|ui|ll|ull}.{rn|rz|rm|rp}{.ftz|}", "f>w", Formula(to_integer)),
    Row("{i|ui|ll|ull|d}2{f|d}.{rn|rz|rm|rp}{.ftz|}", "x>f", Formula(to_float)),
    Row("f2h.rn{.ftz|}", "f>w", Formula(to_half_bits)),
    Row("d2i.{hi|lo}", "f>i", Formula(word_of_double)),
    Row("lohi.i2d", "ii>f", Formula(|site| double_of_words(site.arguments[1], site.arguments[0]))),

    Row("exit", ">v", Trap),
    Row("{nanosleep|prefetch}*", "*>v", Nothing),
    Row("reflect", "p>i", Formula(reflect)),
    Row("{tex|tld4|txq|suld|sust|suq|texsurf|istypep}.*", "*", TEXTURES),
    Row("{wmma|mma|wgmma|tcgen05|ldmatrix|stmatrix}.*", "*", Refused("tensor cores are", "multiply the matrices in loops")),
    Row("{barrier.cluster|read.ptx.sreg.cluster|read.ptx.sreg.ncluster|mapa}*", "*", Refused("clusters of blocks are", "use blocks alone")),
    Row("{cp.async|mbarrier}.*", "*", Refused("asynchronous copies and barriers are", "copy with loads and stores, and call `__syncthreads`")),
    Row("barrier.cta.*", "*", Refused("barriers for part of a block are", "call `__syncthreads`")),
    Row("*", "*", Refused("this intrinsic of NVVM is", "docs/other-targets.md lists those that are")),
];

#[rustfmt::skip]
static FUNCTIONS: &[Row] = &[
    Row("vprintf", "pp>i", Checked(|site| site.vprintf())),
    Row("__nvvm_reflect", "p>i", Formula(reflect)),
    Row("__nv_{|ll}abs", "n>n", Op(ocl::s_abs)),
    Row("__nv_{|ll}min", "nn>n", Op(ocl::s_min)),
    Row("__nv_{|ll}max", "nn>n", Op(ocl::s_max)),
    Row("__nv_{u|ull}min", "nn>n", Op(ocl::u_min)),
    Row("__nv_{u|ull}max", "nn>n", Op(ocl::u_max)),
    Row("__nv_mul{64|}hi", "nn>n", Op(ocl::s_mul_hi)),
    Row("__nv_umul{64|}hi", "nn>n", Op(ocl::u_mul_hi)),
    Row("__nv_{u|}mul24", "ii>i", Formula(|site| multiply_24(site, site.choice(0).is_empty()).resize(32))),
    Row("__nv_hadd", "nn>n", Op(ocl::s_hadd)),
    Row("__nv_uhadd", "nn>n", Op(ocl::u_hadd)),
    Row("__nv_rhadd", "nn>n", Op(ocl::s_rhadd)),
    Row("__nv_urhadd", "nn>n", Op(ocl::u_rhadd)),
    Row("__nv_sad", "nnn>n", Formula(|site| add_difference(site, ocl::s_abs_diff))),
    Row("__nv_usad", "nnn>n", Formula(|site| add_difference(site, ocl::u_abs_diff))),
    Row("__nv_clz{ll|}", "w>i", Formula(|site| site.arguments[0].apply(ocl::clz))),
    Row("__nv_popc{ll|}", "w>i", Formula(|site| site.arguments[0].apply(ocl::popcount))),
    Row("__nv_ffs{ll|}", "w>i", Formula(c_library::first_set)),
    Row("__nv_brev{ll|}", "n>n", Intrinsic("bitreverse")),
    Row("__nv_byte_perm", "iii>i", Formula(|site| permute_bytes(site, site.arguments[2] & 0x7777))),
    Row("__nv_{float_as_int|float_as_uint|double_as_longlong}", "f>w", Formula(|site| site.arguments[0].bits())),
    Row("__nv_{int|uint}_as_float", "i>f", Formula(|site| site.arguments[0].cast(Type::F32))),
    Row("__nv_longlong_as_double", "l>f", Formula(|site| site.arguments[0].cast(Type::F64))),
    Row("__nv_{float|double}2{int|uint|ll|ull}_{rn|rz|rd|ru}", "f>w", Formula(to_integer)),
    Row("__nv_{int|uint|ll|ull|double}2{float|double}_{rn|rz|rd|ru}", "x>f", Formula(to_float)),
    Row("__nv_float2half_rn", "f>w", Formula(to_half_bits)),
    Row("__nv_half2float", "w>f", Formula(|site| site.intrinsic("convert.from.fp16", site.ty, &[site.arguments[0].resize(16)]))),
    Row("__nv_double2{hi|lo}int", "f>i", Formula(word_of_double)),
    Row("__nv_hiloint2double", "ii>f", Formula(|site| double_of_words(site.arguments[0], site.arguments[1]))),
    Row("__nv_{f|d}{add|sub|mul|div|rcp|sqrt|ma|maf|maf_ieee}_{rz|rd|ru}", "*", DIRECTED),
    Row("__nv_tex_surf_handler*", "*", TEXTURES),
    Row("cudaLaunchDevice*", "*", Refused("launches from a kernel are", "launch it from the host")),
];

fn in_warp(site: Site<'_>) -> Site<'_> {
    site.assume(Need::Warps(WARP));
    site
}

/// CUDA fixes it, so it needs no sub-groups.
fn lane(site: Site<'_>) -> Term<'_> {
    site.place_in_group() % u64::from(WARP)
}

fn lane_mask(site: Site<'_>) -> Term<'_> {
    let own = site.word(1) << lane(site);
    match site.choice(0) {
        "eq" => own,
        "lt" => own - 1,
        "le" => own | (own - 1),
        "gt" => !(own | (own - 1)),
        _ => !(own - 1),
    }
}

/// A barrier that also counts the threads whose last argument holds.
fn count_in_block(site: Site<'_>) -> Term<'_> {
    let holds = site.arguments[site.arguments.len() - 1].resize(32).ne(0);
    let count = site.reduce_work_group(Combination::Op(llvm::Add), holds.resize(32));
    match site.choice(1) {
        "popc" => count,
        "and" => count.eq(site.group_size()),
        _ => count.ne(0),
    }
}

/// The attributes of an atomic operation or a fence, for one of PTX's scopes.
fn synchronisation(site: Site<'_>, ordering: &str, scope: &str) -> Attribute {
    let cx = site.code.cx;
    let system = cx.dictionary(&[("ordering", cx.str_attribute(ordering))]);
    match scope {
        "cta" => cx.with(system, "syncscope", cx.str_attribute("workgroup")),
        "gl" => cx.with(system, "syncscope", cx.str_attribute("device")),
        _ => system,
    }
}

fn fence(site: Site<'_>) {
    site.create(llvm::Fence, synchronisation(site, "seq_cst", site.choice(0)), Type::VOID, &[]);
}

fn atomic(site: Site<'_>) -> Term<'_> {
    let (cx, attributes) = (site.code.cx, synchronisation(site, "monotonic", site.choice(2)));
    let attributes = cx.with(attributes, "align", cx.int_attribute(site.layout.size(cx, site.ty) as i64));
    let operation = match (site.choice(0), site.choice(1)) {
        ("cas", _) => {
            let attributes = cx.with(attributes, "failure_ordering", cx.str_attribute("monotonic"));
            return site
                .create(llvm::CmpXchg, attributes, cx.struct_type(&[site.ty, Type::BOOL]), site.arguments)
                .member(0);
        }
        ("add", "f") => "fadd",
        ("exch", _) => "xchg",
        ("inc", _) => "uinc_wrap",
        ("dec", _) => "udec_wrap",
        (same, _) => same,
    };
    site.create(llvm::AtomicRmw, cx.with(attributes, "operation", cx.str_attribute(operation)), site.ty, site.arguments)
}

/// PTX's `shfl`. Its last operand packs the lane that bounds a segment, and a mask of the bits that tell segments apart.
fn shuffle<'c>(site: Site<'c>, arguments: &[Term<'c>]) -> Term<'c> {
    let (value, offset, packed, own) = (arguments[0], arguments[1] & 31, arguments[2], in_warp(site).lane());
    let segment_mask = packed >> 8 & 31;
    let first = own & segment_mask;
    let bound = first | packed & 31 & !segment_mask;
    let source = match site.choice(1) {
        "up" => own - offset,
        "down" => own + offset,
        "bfly" => own ^ offset,
        _ => first | offset & !segment_mask,
    };
    let is_in_range = if site.choice(1) == "up" { source.ge(bound) } else { source.le(bound) };
    // A block's last warp may lack the lane, whose value is then undefined.
    let exists = source.below(site.built_in("SubgroupSize", 32, &[]));
    let shuffled = site.shuffle(value, (is_in_range & exists).select(source, own));
    if site.choice(3).is_empty() {
        return shuffled;
    }
    site.code.construct(site.code.cx.struct_type(&[value.ty, Type::BOOL]), [shuffled, is_in_range])
}

fn vote<'c>(site: Site<'c>, members: Term<'c>, holds: Term<'c>) -> Term<'c> {
    let lanes_where = |condition| in_warp(site).ballot(condition, WARP) & members;
    match site.choice(0) {
        "ballot" => lanes_where(holds),
        "any" => lanes_where(holds).ne(0),
        "all" => lanes_where(!holds).eq(0),
        _ => lanes_where(holds).eq(0) | lanes_where(!holds).eq(0),
    }
}

/// The members whose value equals this lane's. A vote on each bit rules out those that differ in it.
fn matching_lanes(site: Site<'_>) -> Term<'_> {
    let [members, value] = in_warp(site).first();
    site.code.repeat(site.word(value.width()), [members & site.active_lanes(WARP)], |bit, [alike]| {
        let is_set = (value >> bit.resize(value.width()) & 1).ne(0);
        let with_bit = site.ballot(is_set, WARP);
        [alike & is_set.select(with_bit, !with_bit)]
    })[0]
}

fn all_match(site: Site<'_>) -> Term<'_> {
    let members = site.arguments[0];
    let all_do = matching_lanes(site).eq(members & site.active_lanes(WARP));
    site.code.construct(site.code.cx.struct_type(&[Type::I32, Type::BOOL]), [all_do.select(members, 0), all_do])
}

fn reduce_warp(site: Site<'_>) -> Result<Option<Term<'_>>> {
    let [value, members] = in_warp(site).first();
    let (combination, warp) = (site.combination(site.choice(0), value)?, Cluster { size: Some(WARP), stride: 1 });
    Ok(Some(site.reduce_sub_group(combination, value, warp, Some(members & site.active_lanes(WARP)))))
}

/// The 48-bit product of the low 24 bits of the arguments.
pub(super) fn multiply_24(site: Site<'_>, is_signed: bool) -> Term<'_> {
    let [left, right] = site.first().map(|factor| {
        if is_signed { (factor << 8).shift_signed(8).resize_signed(64) } else { (factor & 0xff_ffff).resize(64) }
    });
    left * right
}

fn add_difference(site: Site<'_>, difference: spirula_core::OpKind) -> Term<'_> {
    let [left, right, sum] = site.first();
    left.combine(difference, right) + sum
}

/// Each nibble of `selector` picks one of the eight bytes of the arguments, or with its top bit that byte's sign.
fn permute_bytes<'c>(site: Site<'c>, selector: Term<'c>) -> Term<'c> {
    let [low, high] = site.first();
    (0..4_u64).fold(site.word(0), |bytes, place| {
        let nibble = selector >> (4 * place);
        let on_top = (nibble & 4).eq(0).select(low, high) << (site.word(24) - (nibble & 3) * 8);
        let byte = (nibble & 8).eq(0).select(on_top, on_top.shift_signed(31)) >> 24;
        bytes | byte << (8 * place)
    })
}

fn clamped_funnel_shift(site: Site<'_>) -> Term<'_> {
    let [high, low, amount] = site.first();
    let whole = if site.choice(0) == "fshl" { low } else { high };
    site.intrinsic(site.choice(0), site.ty, site.arguments).unless(amount.at_least(u64::from(high.width())), whole)
}

/// The third argument plus the products of the four bytes of the others.
pub(super) fn dot_of_bytes(site: Site<'_>, are_signed: [bool; 2]) -> Term<'_> {
    let byte = |side: usize, place: u64| {
        let on_top = site.arguments[side] << (24 - 8 * place);
        if are_signed[side] { on_top.shift_signed(24) } else { on_top >> 24 }
    };
    (0..4).fold(site.arguments[2], |sum, place| sum + byte(0, place) * byte(1, place))
}

/// The spellings of each rounding mode, with the instruction that rounds to an integer and with LLVM's name.
const ROUNDINGS: [(&[&str], spirula_core::OpKind, &str); 4] = [
    (&["rn"], ocl::rint, "round.tonearest"),
    (&["rz"], ocl::trunc, "round.towardzero"),
    (&["rm", "rd"], ocl::floor, "round.downward"),
    (&["rp", "ru"], ocl::ceil, "round.upward"),
];

fn rounding(site: Site<'_>) -> (spirula_core::OpKind, &'static str) {
    let (_, instruction, name) =
        ROUNDINGS.into_iter().find(|row| row.0.contains(&site.choice(2))).unwrap_or(ROUNDINGS[0]);
    (instruction, name)
}

/// PTX saturates.
fn to_integer(site: Site<'_>) -> Term<'_> {
    let name = if site.choice(1).starts_with('u') { "fptoui.sat" } else { "fptosi.sat" };
    site.intrinsic(name, site.ty, &[site.arguments[0].apply(rounding(site).0)])
}

fn to_float(site: Site<'_>) -> Term<'_> {
    let (cx, [value]) = (site.code.cx, site.first());
    let conversion = match site.choice(0).starts_with('u') {
        _ if value.is_float() => "fptrunc",
        true => "uitofp",
        false => "sitofp",
    };
    let modes = cx.array_attribute(&[rounding(site).1, "fpexcept.ignore"].map(|mode| cx.str_attribute(mode)));
    let name = cx.str_attribute(&format!("experimental.constrained.{conversion}"));
    site.create(llvm::Intrinsic, cx.dictionary(&[("name", name), ("metadata", modes)]), site.ty, &[value])
}

fn to_half_bits(site: Site<'_>) -> Term<'_> {
    site.intrinsic("convert.to.fp16", Type::I16, site.arguments)
}

fn word_of_double(site: Site<'_>) -> Term<'_> {
    let bits = site.arguments[0].bits().resize(64);
    if site.choice(0) == "hi" { bits >> 32 } else { bits }
}

fn double_of_words<'c>(high: Term<'c>, low: Term<'c>) -> Term<'c> {
    (high.resize(64) << 32 | low.resize(64)).convert(spv::Bitcast, Type::F64)
}

/// What libdevice asks of its target, if it is linked in: precise division and roots, subnormal numbers, and a Volta.
fn reflect(site: Site<'_>) -> Term<'_> {
    site.word(match site.constant_text(site.arguments[0]).as_deref() {
        Some(b"__CUDA_ARCH") => 700,
        Some(b"__CUDA_PREC_SQRT" | b"__CUDA_PREC_DIV") => 1,
        _ => 0,
    })
}
