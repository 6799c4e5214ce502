//! Converts the operations of one body: arithmetic from templates, and here whatever is not a lane-wise expression.

use std::cell::RefCell;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use spirula_core::{
    Body, Builder, Constant, ConstantKind, Context, Error, Op, OpKind, Region, Result, Traits, Type, Value,
};
use spirula_llvm::DataLayout;
use spirula_spv::{self as spv, Target, decoration, ocl, pseudo};

use super::emitter::{Emitter, Piece};
use super::folder::Facts;
use super::planner::{Planner, Shape};
use super::rules::{Level, is_pair};
use super::storage::{Number, is_standard};
use super::switches;
use crate::manager::driver::Scope;
use crate::manager::driver::split::{Parts, Splitter, pack};
use crate::rewrite::Site;

/// Whether `kind` may need a form that only this stage has, even on standard types.
pub(super) fn may_need_expansion(target: &Target, kind: OpKind) -> bool {
    let is_ours = matches!(
        kind,
        pseudo::JoinBits
            | pseudo::ExtractBits
            | pseudo::ByteSwap
            | pseudo::UMulOverflows
            | pseudo::SMulOverflows
            | spv::BitReverse
            | spv::BitCount
            | ocl::popcount
            | ocl::clz
            | ocl::ctz
            | spv::IAddCarry
            | spv::ISubBorrow
            | spv::UMulExtended
            | spv::SMulExtended
            | ocl::u_mul_hi
            | ocl::s_mul_hi
            | ocl::u_mad_hi
            | ocl::s_mad_hi
            | ocl::u_mad_sat
            | ocl::s_mad_sat
    );
    is_ours && (target.is_vulkan() || !target.costs.is_empty() || !target.allows_op(kind))
}

/// For an operation that only moves its other operands about: where its indices start, and whether they are signed.
fn indices_of(kind: OpKind) -> Option<(usize, bool)> {
    match kind {
        spv::Undef | spv::CopyObject | spv::ExpectKHR | spv::GroupNonUniformBroadcastFirst => Some((usize::MAX, false)),
        spv::CompositeConstruct | spv::CompositeExtract | spv::CompositeInsert | spv::VectorShuffle => {
            Some((usize::MAX, false))
        }
        spv::AccessChain | spv::InBoundsAccessChain | spv::PtrAccessChain | spv::InBoundsPtrAccessChain => {
            Some((1, true))
        }
        spv::VectorExtractDynamic => Some((1, false)),
        spv::VectorInsertDynamic | spv::CopyMemorySized | spv::GroupBroadcast | spv::GroupNonUniformBroadcast => {
            Some((2, false))
        }
        spv::GroupNonUniformShuffle | spv::GroupNonUniformShuffleXor => Some((2, false)),
        spv::GroupNonUniformShuffleUp | spv::GroupNonUniformShuffleDown => Some((2, false)),
        _ => None,
    }
}

/// The error for `what`, which needs integers of `width` bits to be native.
fn needs_native(width: u32, what: &str) -> Error {
    let error = Error::unsupported(format!("{what} needs native {width}-bit integers, which the target lacks"));
    if is_standard(width) {
        return error.with_help(format!("use a profile that has the capability Int{width}"));
    }
    error.with_help("allow them with --spirv-ext=+SPV_ALTERA_arbitrary_precision_integers")
}

/// Splits the integers of one body.
pub(super) struct Converter<'a, 'module> {
    planner: &'a Planner<'module>,
    target: &'a Target,
    facts: RefCell<Facts>,
    explained: RefCell<FxHashSet<Shape>>,
}

impl Splitter for Converter<'_, '_> {
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>> {
        let storage = &self.planner.storage;
        storage.lacks(cx, ty).then(|| storage.part_types(cx, ty).to_vec())
    }

    fn split_constant(&self, cx: &Context, constant: Value) -> Result<Parts> {
        let Constant { ty, kind } = cx.constant(constant).ok_or_else(|| Error::internal("a value is not constant"))?;
        let (storage, width) = (&self.planner.storage, cx.int_width(ty).unwrap_or(0));
        let types = storage.part_types(cx, ty);
        match (kind, cx.big_bits(constant)) {
            (_, Some(bits)) => Ok(storage.constant(cx, width, &bits).parts),
            (ConstantKind::Undef | ConstantKind::Poison, _) => Ok(types.iter().map(|&ty| cx.undef(ty)).collect()),
            (ConstantKind::Composite(lanes), _) => {
                let lanes = lanes.iter().map(|&lane| self.split_constant(cx, lane)).collect::<Result<Vec<_>>>()?;
                let part =
                    |(index, &ty)| cx.composite(ty, &lanes.iter().map(|lane: &Parts| lane[index]).collect::<Parts>());
                Ok(types.iter().enumerate().map(part).collect())
            }
            // One id specialises one constant, so it must fit in a limb.
            (ConstantKind::Expression { kind: spv::SpecConstant, flags, attributes, operands: &[default] }, _)
                if types.len() == 1 =>
            {
                let (kind, operands) = (spv::SpecConstant, &self.split_constant(cx, default)?[..]);
                Ok(smallvec![
                    cx.intern_constant(types[0], ConstantKind::Expression { kind, flags, attributes, operands })
                ])
            }
            _ => Err(needs_native(width, &format!("the specialisation constant `{}`", cx.display_constant(constant)))),
        }
    }

    fn claims(&self, body: &Body, op: Op) -> bool {
        let (cx, kind) = (self.planner.cx, body.kind(op));
        let types = body.operands(op).iter().map(|&operand| body.type_of(cx, operand)).chain([body.result_type(op)]);
        may_need_expansion(self.target, kind)
            || self.planner.storage.has_any_width
                && (kind == spv::Switch || is_pair(kind) || cx.has_traits(kind, Traits::ELEMENTWISE))
                && types.filter_map(|ty| cx.int_width(ty)).any(|width| !is_standard(width))
    }

    fn split_op(&self, scope: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op, operands: &[Parts]) -> Result<Parts> {
        let (cx, storage, block) = (self.planner.cx, self.planner.storage, builder.block());
        let (kind, result) = (builder.body.kind(op), builder.body.result_type(op));
        let types: SmallVec<[Type; 4]> =
            builder.body.operands(op).iter().map(|&value| builder.type_of(value)).collect();
        let number = |(&ty, parts): (&Type, &Parts)| Number { ty: cx.scalar_type(ty), parts: parts.clone() };
        let numbers: SmallVec<[Number; 3]> = types.iter().zip(operands).map(number).collect();
        let lacked = types.iter().chain([&result]).find(|&&ty| storage.lacks(cx, ty)).and_then(|&ty| cx.int_width(ty));
        let mut inner = Builder::new(cx, builder.body, Region::ROOT, block);
        inner.location = builder.location;
        let out = Emitter::new(self.planner, inner, &self.facts, Level::Any);
        let parts = match (kind, &numbers[..]) {
            (spv::Switch, [selector, cases @ ..]) => switches::convert(scope, self.target, &out, op, selector, cases),
            (spv::Bitcast, [source]) if cx.lanes(types[0]) != cx.lanes(result) => regroup_lanes(&out, source, result),
            (spv::ConvertUToPtr | spv::ConvertPtrToU, [source]) => {
                lacked.map(|width| convert_address(scope, &out, source, result, width)).transpose()?
            }
            (ocl::select, [otherwise, then, mask]) if lacked.is_some() => {
                let is_nonzero = || out.compare(spv::INotEqual, mask, &out.constant(out.width(mask), 0u8));
                let condition = if cx.lanes(result).is_some() { out.is_negative(mask) } else { is_nonzero() };
                Some(out.select(condition, then, otherwise).parts)
            }
            _ => match indices_of(kind) {
                Some(indices) => Some(by_parts(&out, op, &numbers, indices)),
                None => self.expand(scope, &out, op, &numbers),
            },
        };
        let parts = parts.filter(|_| !out.has_failed.get());
        for callee in out.callees.take() {
            if let Some(helper) = self.planner.helpers.get(&callee).flatten().filter(|_| !scope.has_symbol(callee)) {
                scope.add_function(helper.function.clone());
            }
        }
        match (parts, lacked) {
            (Some(parts), _) => Ok(parts),
            (None, Some(width)) => {
                self.planner.check()?;
                Err(needs_native(width, &format!("`{}`", cx.info(kind).name())))
            }
            (None, None) => {
                builder.append(op);
                Ok(builder.body.results(op).collect())
            }
        }
    }
}

impl<'a, 'module> Converter<'a, 'module> {
    pub(super) fn new(planner: &'a Planner<'module>, target: &'a Target) -> Self {
        Converter { planner, target, facts: RefCell::default(), explained: RefCell::default() }
    }

    /// Builds the cheapest form of a lane-wise operation; `None` if that is the operation itself, or there is none.
    fn expand(&self, scope: &mut Scope<'_>, out: &Emitter<'_, '_>, op: Op, operands: &[Number]) -> Option<Parts> {
        let cx = out.cx;
        let (kind, result, attributes, location) = {
            let body = &out.words.builder.borrow().body;
            (body.kind(op), body.result_type(op), body.attributes(op), body.location(op))
        };
        let changes_meaning = |wanted| spv::find_decoration(cx, attributes, wanted).is_some();
        if !(is_pair(kind) || kind == spv::Bitcast || cx.has_traits(kind, Traits::ELEMENTWISE))
            || [decoration::FPRoundingMode, decoration::SaturatedConversion].into_iter().any(changes_meaning)
        {
            return None;
        }
        let operands: SmallVec<[&Number; 3]> = operands.iter().collect();
        let lane = if is_pair(kind) { cx.struct_type(&[operands.first()?.ty; 2]) } else { cx.scalar_type(result) };
        let template = out.plan(kind, lane, &operands).filter(|template| !template.is_native())?;
        if self.planner.explains && self.explained.borrow_mut().insert(template.shape.clone()) {
            let operands = template.shape.node_operands();
            let site = Site { place: cx.place(location), function: cx.text(scope.function.name) };
            let notes = self.planner.engine.report_plan(&site, kind, lane, &operands, &template.form);
            notes.into_iter().for_each(|note| scope.note(note));
        }
        let parts = out.instantiate(&template, &operands);
        if !is_pair(kind) {
            return Some(parts);
        }
        let mut builder = out.words.builder.borrow_mut();
        let members: Parts = parts.chunks(parts.len() / 2).map(|member| pack(&mut builder, member)).collect();
        let whole = cx.map_member_types(result, |_| builder.type_of(members[0]));
        Some(smallvec![builder.op(spv::CompositeConstruct, whole, &members)])
    }
}

/// Repeats an operation that only moves data for each part of its result, with indices of a native type.
fn by_parts(out: &Emitter<'_, '_>, op: Op, operands: &[Number], (first_index, is_signed): (usize, bool)) -> Parts {
    let cx = out.cx;
    let (kind, result, attributes, flags) = {
        let body = &out.words.builder.borrow().body;
        (body.kind(op), body.result_type(op), body.attributes(op), body.flags(op))
    };
    let native = |(position, operand): (usize, &Number)| {
        if position < first_index || !out.storage.lacks(cx, operand.ty) {
            return operand.parts.clone();
        }
        let ty = cx.int_type(out.storage.part_width(out.width(operand)));
        out.op(if is_signed { spv::SConvert } else { spv::UConvert }, ty, &[operand]).parts
    };
    let operands: Vec<Parts> = operands.iter().enumerate().map(native).collect();
    let types = if out.storage.lacks(cx, result) { out.storage.part_types(cx, result) } else { smallvec![result] };
    let mut builder = out.words.builder.borrow_mut();
    let repeat = |(index, ty): (usize, &Type)| {
        let operands: Parts = operands.iter().map(|parts| parts[index.min(parts.len() - 1)]).collect();
        let results = if result == Type::VOID { &[] } else { std::slice::from_ref(ty) };
        let copy = builder.create(kind, results, &operands, attributes);
        builder.body.set_flags(copy, flags);
        builder.body.result(copy)
    };
    types.iter().enumerate().filter_map(repeat).collect()
}

/// A bitcast between different numbers of lanes: lays the source's lanes end to end, and cuts the result's from them.
fn regroup_lanes(out: &Emitter<'_, '_>, source: &Number, result: Type) -> Option<Parts> {
    let (cx, words) = (out.cx, &out.words);
    let (from, to) = (cx.scalar_width(source.ty)?, cx.scalar_width(result)?);
    let bitcast = |lane: Number, ty: Type| if lane.ty == ty { lane } else { out.op(spv::Bitcast, ty, &[&lane]) };
    let lane =
        |index| Number { ty: source.ty, parts: source.parts.iter().map(|&part| words.member(part, index)).collect() };
    let lanes = cx.lanes(words.type_of(source.parts[0])).map_or(vec![source.clone()], |n| (0..n).map(lane).collect());
    let pieces: Vec<Piece> = lanes.into_iter().flat_map(|lane| out.pieces(&bitcast(lane, cx.int_type(from)))).collect();
    let lane = |index: u32| bitcast(out.assemble(&pieces, index * to, to), cx.scalar_type(result)).parts;
    let Some(count) = cx.lanes(result) else { return Some(lane(0)) };
    let lanes: Vec<Parts> = (0..count).map(lane).collect();
    let part = |(index, &ty)| {
        words.op(spv::CompositeConstruct, ty, &lanes.iter().map(|lane: &Parts| lane[index]).collect::<Parts>())
    };
    Some(out.storage.part_types(cx, result).iter().enumerate().map(part).collect())
}

/// Converts between a pointer and an integer of `width` bits, through a native integer or a vector of two.
fn convert_address(
    scope: &Scope<'_>,
    out: &Emitter<'_, '_>,
    source: &Number,
    result: Type,
    width: u32,
) -> Result<Parts> {
    let (cx, words) = (out.cx, &out.words);
    let is_vulkan = out.planner.engine.target.is_vulkan();
    // Vulkan's buffer addresses have 64 bits whatever the data layout says.
    let is_long = is_vulkan || width > 32 && DataLayout::of(scope.module)?.pointer_width() == 64;
    let size = if is_long { 64 } else { 32 };
    if out.storage.is_native(size) {
        return Ok(if cx.is_pointer(result) {
            smallvec![words.op(spv::ConvertUToPtr, result, &out.resize(source, size).parts)]
        } else {
            out.resize(&out.native(words.op(spv::ConvertPtrToU, cx.int_type(size), &source.parts)), width).parts
        });
    }
    if !is_vulkan {
        return Err(needs_native(64, "converting between 64-bit pointers and integers"));
    }
    let halves = cx.vector_type(Type::I32, 2);
    Ok(if cx.is_pointer(result) {
        let address = words.op(spv::CompositeConstruct, halves, &out.resize(source, 64).parts);
        smallvec![words.op(spv::Bitcast, result, &[address])]
    } else {
        let address = words.op(spv::Bitcast, halves, &source.parts);
        out.assemble(&[0, 1].map(|half| Piece { value: words.member(address, half), width: 32 }), 0, width).parts
    })
}
