//! Splits each vector that the target lacks into runs of lanes that it has, and each vector of pointers into scalars,
//! as also one of odd or wide integers where the driver gets those wrong. An array of no elements becomes an empty struct.
//!
//! ```text
//! spv.IAdd(%a, %b) : <5 x i32>   =>   spv.IAdd(%a.0, %b.0) : <4 x i32>, spv.IAdd(%a.1, %b.1) : i32
//! ```

use smallvec::SmallVec;
use spirula_core::{Builder, ConstantKind, Context, Error, Module, Op, Result, Traits, Type, TypeKind, Value};
use spirula_spv::{self as spv, Target};

use super::lanes::{UNDEFINED_LANE, lane_count, run_type};
use crate::expression::{Code, Term, with_code};
use crate::manager::Session;
use crate::manager::driver::Scope;
use crate::manager::driver::split::{Parts, Splitter, split_values};

pub(crate) fn split(module: &mut Module, session: &Session<'_>) -> Result<()> {
    split_values(module, session, &VectorLengths::of(session.target))
}

/// The vectors that a target has.
#[derive(Clone, Copy)]
pub(super) struct VectorLengths {
    /// 4 or 16.
    longest: u32,
    /// Whether the lanes may be integers of any width.
    has_odd_lanes: bool,
}

impl VectorLengths {
    pub(super) fn of(target: &Target) -> VectorLengths {
        VectorLengths {
            longest: if target.has_lanes(16) { 16 } else { 4 },
            has_odd_lanes: target.odd_vectors || !target.has_int(24),
        }
    }

    pub(super) fn has(self, lanes: u32) -> bool {
        matches!(lanes, 2 | 3 | 4 | 8 | 16) && lanes <= self.longest
    }

    /// Whether no vector holds the scalar `ty`.
    pub(super) fn is_never_lane(self, cx: &Context, ty: Type) -> bool {
        cx.is_pointer(ty)
            || (!self.has_odd_lanes && cx.int_width(ty).is_some_and(|width| ![1, 8, 16, 32, 64].contains(&width)))
    }

    pub(super) fn splits(self, cx: &Context, ty: Type) -> bool {
        matches!(cx.type_kind(ty), TypeKind::Vector(element, lanes)
            if self.is_never_lane(cx, element) || !self.has(lanes))
    }

    /// The first lane and the length of each run. Lengths are falling powers of two, so each divides its first lane.
    pub(super) fn runs(self, lanes: u32, one_by_one: bool) -> Vec<(u32, u32)> {
        let longest = if one_by_one { 1 } else { self.longest };
        let run = |first: u32| (first < lanes).then(|| (first, longest.min(1 << (lanes - first).ilog2())));
        std::iter::successors(run(0), |&(first, length)| run(first + length)).collect()
    }

    /// The parts of a value of `ty` that has `lanes`.
    fn gather<'c>(self, code: Code<'c>, ty: Type, lanes: &[Lane<'c>]) -> Runs<'c> {
        let types = self.part_types(code.cx, ty).unwrap_or_else(|| vec![ty]);
        let mut rest = lanes;
        let take = |part: Type| {
            let (run, later) = rest.split_at(rest.len().min(lane_count(code.cx, part) as usize));
            rest = later;
            assemble(code, part, run)
        };
        types.into_iter().map(take).collect()
    }

    fn split_elementwise<'c>(self, code: Code<'c>, op: Op, operands: &[Runs<'c>]) -> Runs<'c> {
        let (cx, ty) = (code.cx, code.build(|builder| builder.body.result_type(op)));
        let operands: Vec<Vec<Lane<'c>>> = operands.iter().map(|parts| lanes_in(parts)).collect();
        let element_of = |lanes: &Vec<Lane<'c>>| cx.scalar_type(lanes[0].source.ty);
        let mut elements = operands.iter().map(element_of).chain([cx.scalar_type(ty)]);
        let one_by_one = elements.any(|element| self.is_never_lane(cx, element));
        let mut results = Runs::new();
        for (first, length) in self.runs(lane_count(cx, ty), one_by_one) {
            let run = |lanes: &Vec<Lane<'c>>| match lanes.get(first as usize..(first + length) as usize) {
                Some(run) if lanes.len() > 1 => assemble(code, run_type(cx, element_of(lanes), length), run).value,
                _ => lanes[0].source.value,
            };
            let (operands, ty): (Parts, _) =
                (operands.iter().map(run).collect(), run_type(cx, cx.scalar_type(ty), length));
            results.push(code.term(code.build(|builder| {
                let part = builder.create(builder.body.kind(op), &[ty], &operands, builder.body.attributes(op));
                builder.body.set_flags(part, builder.body.flags(op));
                builder.body.first_result(part)
            })));
        }
        self.gather(code, ty, &lanes_in(&results))
    }

    /// The parts of the result of `op`.
    fn split<'c>(self, code: Code<'c>, op: Op, operands: &[Runs<'c>]) -> Result<Runs<'c>> {
        let (cx, (kind, ty)) = (code.cx, code.build(|builder| (builder.body.kind(op), builder.body.result_type(op))));
        let literal = |parts: &Runs<'c>| parts[0].known().map_or(UNDEFINED_LANE, |bits| bits as u32);
        let undefined = |ty| code.term(cx.undef(ty));
        Ok(match (kind, operands) {
            _ if cx.member_count(ty) == Some(0) && cx.has_traits(kind, Traits::PURE) => {
                vec![undefined(cx.struct_type(&[]))]
            }
            (spv::CompositeConstruct, _) => self.gather(code, ty, &lanes_in(&operands.concat())),
            (spv::VectorShuffle, [first, second, picks @ ..]) => {
                let lanes = [lanes_in(first), lanes_in(second)].concat();
                let undefined = Lane { source: undefined(cx.scalar_type(ty)), index: 0 };
                let picked = picks.iter().map(|pick| lanes.get(literal(pick) as usize).copied().unwrap_or(undefined));
                self.gather(code, ty, &picked.collect::<Vec<_>>())
            }
            (spv::CompositeExtract, [vector, index]) => {
                vec![locate(vector, literal(index)).map_or(undefined(ty), |(part, lane)| vector[part].member(lane))]
            }
            (spv::CompositeInsert, [inserted, vector, index]) => {
                let mut parts = vector.clone();
                if let Some((part, lane)) = locate(vector, literal(index)) {
                    let Term { value, ty, .. } = parts[part];
                    parts[part] = match cx.lanes(ty) {
                        Some(_) => code.op(spv::CompositeInsert, ty, &[inserted[0].value, value, cx.literal(lane)]),
                        None => inserted[0],
                    };
                }
                parts
            }
            (spv::VectorExtractDynamic, [vector, index]) => extract_dynamic(vector, index[0]).into_iter().collect(),
            (spv::VectorInsertDynamic, [vector, inserted, index]) => insert_dynamic(vector, inserted[0], index[0]),
            (spv::Any | spv::All, [vector]) => {
                let reduced =
                    vector.iter().map(|&part| if part.ty == ty { part } else { code.op(kind, ty, &[part.value]) });
                reduced
                    .reduce(|left, right| if kind == spv::Any { left | right } else { left & right })
                    .into_iter()
                    .collect()
            }
            _ if cx.lanes(ty).is_some()
                && (cx.has_traits(kind, Traits::ELEMENTWISE) || matches!(kind, spv::Bitcast | spv::CopyObject)) =>
            {
                self.split_elementwise(code, op, operands)
            }
            _ => {
                let name = cx.info(kind).name();
                return Err(Error::unsupported(format!("`{name}` has a vector of a length that the target lacks"))
                    .with_help("apply it to vectors of 2, 3 or 4 lanes"));
            }
        })
    }
}

impl Splitter for VectorLengths {
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>> {
        match cx.type_kind(ty) {
            TypeKind::Vector(element, lanes) if self.splits(cx, ty) => {
                let runs = self.runs(lanes, self.is_never_lane(cx, element));
                Some(runs.into_iter().map(|(_, length)| run_type(cx, element, length)).collect())
            }
            TypeKind::Array(_, 0) => Some(vec![cx.struct_type(&[])]),
            _ => None,
        }
    }

    fn split_constant(&self, cx: &Context, constant: Value) -> Result<Parts> {
        let (ty, mut lanes) = match cx.constant(constant).map(|constant| (constant.ty, constant.kind)) {
            Some((ty, ConstantKind::Composite(lanes))) => (ty, lanes),
            Some((ty, ConstantKind::Expression { kind: spv::SpecConstantComposite, operands, .. })) => (ty, operands),
            _ => return Err(Error::unsupported("a constant expression has a vector type that the target lacks")),
        };
        let take = |part| match cx.lanes(part) {
            Some(length) => cx.composite(part, lanes.split_off(..length as usize).unwrap_or_default()),
            None => lanes.split_off_first().copied().unwrap_or_else(|| cx.undef(part)),
        };
        Ok(self.part_types(cx, ty).into_iter().flatten().map(take).collect())
    }

    fn split_op(&self, _: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op, operands: &[Parts]) -> Result<Parts> {
        with_code(builder, |code| {
            let terms = |parts: &Parts| parts.iter().map(|&part| code.term(part)).collect();
            let results = self.split(code, op, &operands.iter().map(terms).collect::<Vec<_>>())?;
            Ok(results.iter().map(|part| part.value).collect())
        })
    }
}

/// The parts of a vector.
type Runs<'c> = Vec<Term<'c>>;

/// A lane of a vector, or a scalar.
#[derive(Clone, Copy)]
struct Lane<'c> {
    source: Term<'c>,
    index: u32,
}

fn lanes_in<'c>(parts: &[Term<'c>]) -> Vec<Lane<'c>> {
    parts.iter().flat_map(|&source| (0..source.lane_count()).map(move |index| Lane { source, index })).collect()
}

/// The part that holds `lane`, and the lane within it.
fn locate(parts: &[Term<'_>], mut lane: u32) -> Option<(usize, u32)> {
    for (position, part) in parts.iter().enumerate() {
        match lane.checked_sub(part.lane_count()) {
            Some(later) => lane = later,
            None => return Some((position, lane)),
        }
    }
    None
}

/// The vector or scalar `ty` that has `lanes`: their source if that is one, else a shuffle of two, else lane by lane.
fn assemble<'c>(code: Code<'c>, ty: Type, lanes: &[Lane<'c>]) -> Term<'c> {
    let cx = code.cx;
    let is_defined = |lane: &Lane<'c>| !cx.is_undefined(lane.source.value);
    let mut sources = SmallVec::<[Term<'c>; 3]>::new();
    for lane in lanes.iter().filter(|lane| is_defined(lane)) {
        if sources.len() < 3 && sources.iter().all(|source| source.value != lane.source.value) {
            sources.push(lane.source);
        }
    }
    let (Some(&first), Some(&second)) = (sources.first(), sources.last()) else { return code.term(cx.undef(ty)) };
    let is_in_place = |(position, lane): (u32, &Lane<'c>)| lane.index == position || !is_defined(lane);
    if sources.len() == 1 && first.ty == ty && (0..).zip(lanes).all(is_in_place) {
        return first;
    }
    // Drivers mistranslate shuffles of vectors of different lengths.
    let can_shuffle = lanes.len() > 1 && sources.len() <= 2 && second.ty == first.ty;
    let are_constant = first.value.is_constant() && second.value.is_constant();
    if let Some(length) = cx.lanes(first.ty).filter(|_| can_shuffle && !are_constant) {
        let pick = |lane: &Lane<'c>| match lane.source.value {
            source if source == first.value => lane.index,
            source if source == second.value => length + lane.index,
            _ => UNDEFINED_LANE,
        };
        return first.shuffle(second, lanes.iter().map(pick));
    }
    code.construct(ty, lanes.iter().map(|lane| lane.source.member(lane.index)))
}

/// Each part with the number of its first lane, and with `index` as one of its lanes unless it is a scalar. That is
/// always in range.
fn indexed<'c>(parts: &[Term<'c>], index: Term<'c>) -> impl Iterator<Item = (Term<'c>, u64, Option<Term<'c>>)> {
    let mut next = 0;
    parts.iter().map(move |&part| {
        let (first, length) = (next, u64::from(part.lane_count()));
        next += length;
        (part, first, (length > 1).then(|| index & (length - 1)))
    })
}

fn extract_dynamic<'c>(parts: &[Term<'c>], index: Term<'c>) -> Option<Term<'c>> {
    let (code, mut result) = (index.code, None);
    for (part, first, within) in indexed(parts, index) {
        let ty = code.cx.scalar_type(part.ty);
        let lane = within.map_or(part, |within| code.op(spv::VectorExtractDynamic, ty, &[part.value, within.value]));
        result = Some(result.map_or(lane, |earlier| index.below(first).select(earlier, lane)));
    }
    result
}

fn insert_dynamic<'c>(parts: &[Term<'c>], inserted: Term<'c>, index: Term<'c>) -> Runs<'c> {
    let update = |(part, first, within): (Term<'c>, u64, Option<Term<'c>>)| match within {
        Some(within) => {
            let updated = index.code.op(spv::VectorInsertDynamic, part.ty, &[part.value, inserted.value, within.value]);
            part.unless((index ^ within).eq(first), updated)
        }
        None => part.unless(index.eq(first), inserted),
    };
    indexed(parts, index).map(update).collect()
}
