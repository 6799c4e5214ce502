//! Splits each vector that the target lacks into runs of lanes that it has, and each vector of pointers into scalars.
//! An array of no elements becomes an empty struct.
//!
//! ```text
//! spv.IAdd(%a, %b) : <5 x i32>   =>   spv.IAdd(%a.0, %b.0) : <4 x i32>, spv.IAdd(%a.1, %b.1) : i32
//! ```

use smallvec::{SmallVec, smallvec};
use spirula_core::{Builder, ConstantKind, Context, Error, Module, Op, Result, Traits, Type, TypeKind, Value};
use spirula_spv::{self as spv, Target};

use super::lanes::{UNDEFINED_LANE, construct, lane_count, member, run_type, shuffle};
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
}

impl VectorLengths {
    pub(super) fn of(target: &Target) -> VectorLengths {
        VectorLengths { longest: if target.has_lanes(16) { 16 } else { 4 } }
    }

    pub(super) fn has(self, lanes: u32) -> bool {
        matches!(lanes, 2 | 3 | 4 | 8 | 16) && lanes <= self.longest
    }

    pub(super) fn splits(self, cx: &Context, ty: Type) -> bool {
        matches!(cx.type_kind(ty), TypeKind::Vector(element, lanes)
            if cx.is_pointer(element) || !self.has(lanes))
    }

    /// The first lane and the length of each run. Lengths are falling powers of two, so each divides its first lane.
    pub(super) fn runs(self, lanes: u32, one_by_one: bool) -> Vec<(u32, u32)> {
        let longest = if one_by_one { 1 } else { self.longest };
        let run = |first: u32| (first < lanes).then(|| (first, longest.min(1 << (lanes - first).ilog2())));
        std::iter::successors(run(0), |&(first, length)| run(first + length)).collect()
    }

    /// The parts of a value of `ty` that has `lanes`.
    fn gather(self, builder: &mut Builder<'_>, ty: Type, lanes: &[Lane]) -> Parts {
        let types = self.part_types(builder.cx, ty).unwrap_or_else(|| vec![ty]);
        let mut rest = lanes;
        let take = |part: Type| {
            let (run, later) = rest.split_at(rest.len().min(lane_count(builder.cx, part) as usize));
            rest = later;
            assemble(builder, part, run)
        };
        types.into_iter().map(take).collect()
    }

    fn split_elementwise(self, builder: &mut Builder<'_>, op: Op, operands: &[Parts]) -> Parts {
        let (cx, ty) = (builder.cx, builder.body.result_type(op));
        let (kind, flags, attributes) = (builder.body.kind(op), builder.body.flags(op), builder.body.attributes(op));
        let operands: Vec<Vec<Lane>> = operands.iter().map(|parts| lanes_in(builder, parts)).collect();
        let elements: Vec<Type> =
            operands.iter().map(|lanes| cx.scalar_type(builder.type_of(lanes[0].source))).collect();
        let has_pointers = elements.iter().chain([&cx.scalar_type(ty)]).any(|&element| cx.is_pointer(element));
        let mut results = Parts::new();
        for (first, length) in self.runs(lane_count(cx, ty), has_pointers) {
            let run =
                |(lanes, &element): (&Vec<Lane>, &Type)| match lanes.get(first as usize..(first + length) as usize) {
                    Some(run) if lanes.len() > 1 => assemble(builder, run_type(cx, element, length), run),
                    _ => lanes[0].source,
                };
            let operands: Parts = operands.iter().zip(&elements).map(run).collect();
            let part = builder.create(kind, &[run_type(cx, cx.scalar_type(ty), length)], &operands, attributes);
            builder.body.set_flags(part, flags);
            results.push(builder.body.first_result(part));
        }
        self.gather(builder, ty, &lanes_in(builder, &results))
    }
}

impl Splitter for VectorLengths {
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>> {
        match cx.type_kind(ty) {
            TypeKind::Vector(element, lanes) if self.splits(cx, ty) => {
                let runs = self.runs(lanes, cx.is_pointer(element));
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
        let (cx, kind, ty) = (builder.cx, builder.body.kind(op), builder.body.result_type(op));
        let literal = |parts: &Parts| cx.bits(parts[0]).map_or(UNDEFINED_LANE, |bits| bits as u32);
        Ok(match (kind, operands) {
            _ if cx.member_count(ty) == Some(0) && cx.has_traits(kind, Traits::PURE) => {
                smallvec![cx.undef(cx.struct_type(&[]))]
            }
            (spv::CompositeConstruct, _) => {
                let lanes: Vec<Lane> = operands.iter().flat_map(|parts| lanes_in(builder, parts)).collect();
                self.gather(builder, ty, &lanes)
            }
            (spv::VectorShuffle, [first, second, picks @ ..]) => {
                let lanes = [lanes_in(builder, first), lanes_in(builder, second)].concat();
                let undefined = Lane { source: cx.undef(cx.scalar_type(ty)), index: 0 };
                let picked = picks.iter().map(|pick| lanes.get(literal(pick) as usize).copied().unwrap_or(undefined));
                self.gather(builder, ty, &picked.collect::<Vec<_>>())
            }
            (spv::CompositeExtract, [vector, index]) => smallvec![match locate(builder, vector, literal(index)) {
                Some((part, index)) => member(builder, vector[part], index),
                None => cx.undef(ty),
            }],
            (spv::CompositeInsert, [value, vector, index]) => {
                let mut parts = vector.clone();
                if let Some((part, index)) = locate(builder, vector, literal(index)) {
                    let part_type = builder.type_of(parts[part]);
                    parts[part] = match cx.lanes(part_type) {
                        Some(_) => {
                            builder.op(spv::CompositeInsert, part_type, &[value[0], parts[part], cx.literal(index)])
                        }
                        None => value[0],
                    };
                }
                parts
            }
            (spv::VectorExtractDynamic, [vector, index]) => smallvec![extract_dynamic(builder, vector, index[0], ty)],
            (spv::VectorInsertDynamic, [vector, value, index]) => insert_dynamic(builder, vector, value[0], index[0]),
            (spv::Any | spv::All, [vector]) => {
                let reduce = |&part: &Value| match builder.type_of(part) {
                    Type::BOOL => part,
                    _ => builder.op(kind, ty, &[part]),
                };
                let (parts, join): (Parts, _) = (
                    vector.iter().map(reduce).collect(),
                    if kind == spv::Any { spv::LogicalOr } else { spv::LogicalAnd },
                );
                parts.into_iter().reduce(|left, right| builder.binary(join, left, right)).into_iter().collect()
            }
            _ if cx.lanes(ty).is_some()
                && (cx.has_traits(kind, Traits::ELEMENTWISE) || matches!(kind, spv::Bitcast | spv::CopyObject)) =>
            {
                self.split_elementwise(builder, op, operands)
            }
            _ => {
                let name = cx.info(kind).name();
                return Err(Error::unsupported(format!("`{name}` has a vector of a length that the target lacks"))
                    .with_help("apply it to vectors of 2, 3 or 4 lanes"));
            }
        })
    }
}

/// A lane of a vector, or a scalar.
#[derive(Clone, Copy)]
struct Lane {
    source: Value,
    index: u32,
}

fn length_of(builder: &Builder<'_>, part: Value) -> u32 {
    lane_count(builder.cx, builder.type_of(part))
}

fn lanes_in(builder: &Builder<'_>, parts: &[Value]) -> Vec<Lane> {
    parts.iter().flat_map(|&source| (0..length_of(builder, source)).map(move |index| Lane { source, index })).collect()
}

/// The part that holds `lane`, and the lane within it.
fn locate(builder: &Builder<'_>, parts: &[Value], mut lane: u32) -> Option<(usize, u32)> {
    for (position, &part) in parts.iter().enumerate() {
        match lane.checked_sub(length_of(builder, part)) {
            Some(later) => lane = later,
            None => return Some((position, lane)),
        }
    }
    None
}

/// The vector or scalar `ty` that has `lanes`: their source if that is one, else a shuffle of two, else lane by lane.
fn assemble(builder: &mut Builder<'_>, ty: Type, lanes: &[Lane]) -> Value {
    let cx = builder.cx;
    let is_defined = |lane: &Lane| !cx.is_undefined(lane.source);
    let mut sources = SmallVec::<[Value; 3]>::new();
    for lane in lanes.iter().filter(|lane| is_defined(lane)) {
        if sources.len() < 3 && !sources.contains(&lane.source) {
            sources.push(lane.source);
        }
    }
    let (Some(&first), Some(&second)) = (sources.first(), sources.last()) else { return cx.undef(ty) };
    let source_type = builder.type_of(first);
    let is_in_place = |(position, lane): (u32, &Lane)| lane.index == position || !is_defined(lane);
    if first == second && source_type == ty && (0..).zip(lanes).all(is_in_place) {
        return first;
    }
    // Drivers mistranslate shuffles of vectors of different lengths.
    let can_shuffle = lanes.len() > 1 && sources.len() <= 2 && builder.type_of(second) == source_type;
    if let Some(length) =
        cx.lanes(source_type).filter(|_| can_shuffle && !(first.is_constant() && second.is_constant()))
    {
        let pick = |lane: &Lane| match lane.source {
            source if source == first => lane.index,
            source if source == second => length + lane.index,
            _ => UNDEFINED_LANE,
        };
        return shuffle(builder, [first, second], lanes.iter().map(pick));
    }
    let members: Parts = lanes.iter().map(|lane| member(builder, lane.source, lane.index)).collect();
    construct(builder, ty, &members)
}

/// `index` as a lane of `part`, always in range; `None` if that is a scalar.
fn index_within(builder: &mut Builder<'_>, part: Value, index: Value) -> Option<Value> {
    let mask = builder.cx.int(builder.type_of(index), (builder.cx.lanes(builder.type_of(part))? - 1).into());
    Some(builder.binary(spv::BitwiseAnd, index, mask))
}

fn extract_dynamic(builder: &mut Builder<'_>, parts: &[Value], index: Value, ty: Type) -> Value {
    let (mut result, mut first) = (builder.cx.undef(ty), 0);
    for &part in parts {
        let within = index_within(builder, part, index);
        let lane = within.map_or(part, |within| builder.op(spv::VectorExtractDynamic, ty, &[part, within]));
        result = if first == 0 {
            lane
        } else {
            let is_earlier = builder.compare(spv::ULessThan, index, builder.cx.int(builder.type_of(index), first));
            builder.op(spv::Select, ty, &[is_earlier, result, lane])
        };
        first += u64::from(length_of(builder, part));
    }
    result
}

fn insert_dynamic(builder: &mut Builder<'_>, parts: &[Value], value: Value, index: Value) -> Parts {
    let (cx, index_type, mut first) = (builder.cx, builder.type_of(index), 0);
    let update = |&part: &Value| {
        let (ty, within) = (builder.type_of(part), index_within(builder, part, index));
        let updated = within.map_or(value, |within| builder.op(spv::VectorInsertDynamic, ty, &[part, value, within]));
        let run = within.map_or(index, |within| builder.binary(spv::BitwiseXor, index, within));
        let is_here = builder.compare(spv::IEqual, run, cx.int(index_type, first));
        first += u64::from(lane_count(cx, ty));
        builder.op(spv::Select, ty, &[is_here, updated, part])
    };
    parts.iter().map(update).collect()
}
