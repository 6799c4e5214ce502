//! Composites. SPIR-V treats vectors, arrays and structs alike, and LLVM has other operations for vectors.

use spirula_core::{Attribute, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::site::Site;

/// The most members that are inserted one by one. LLVM's passes take quadratic time over such a chain, so longer
/// aggregates stay `__spirv_CompositeConstruct`.
const INSERTIONS: usize = 1024;

/// What stands for the operation, if it builds a composite or takes one apart.
pub(super) fn raise(site: &mut Site<'_, '_>) -> Result<Option<Value>> {
    let (cx, ty, operands) = (site.cx, site.result, site.operands.clone());
    let value = match (site.kind, &operands[..]) {
        (spv::CompositeExtract, &[composite, ref indices @ ..]) => {
            let Some(Path { members, inner, lane }) = Path::new(site, composite, indices)? else { return Ok(None) };
            let member = extract(site, composite, inner, members);
            lane.map_or(member, |lane| site.lane(member, lane))
        }
        (spv::CompositeInsert, &[value, composite, ref indices @ ..]) => {
            let Some(Path { members, inner, lane }) = Path::new(site, composite, indices)? else { return Ok(None) };
            let member = lane.map_or(value, |lane| {
                let vector = extract(site, composite, inner, members);
                llvm::InsertElement::build(site.builder, inner, vector, value, cx.literal(lane))
            });
            members.map_or(member, |members| llvm::InsertValue::build(site.builder, ty, composite, member, members))
        }
        (spv::CompositeConstruct, parts) if cx.lanes(ty).is_some() => {
            let mut lanes = Vec::new();
            for &part in parts {
                match cx.lanes(site.type_of(part)) {
                    _ if Some(lanes.len() as u32) >= cx.lanes(ty) => return Err(site.malformed()),
                    Some(count) => lanes.extend((0..count).map(|lane| site.lane(part, lane))),
                    None => lanes.push(part),
                }
            }
            site.vector(ty, &lanes)
        }
        (spv::CompositeConstruct, members) if cx.member_count(ty).is_some() && members.len() <= INSERTIONS => {
            (0_u32..).zip(members).fold(cx.undef(ty), |aggregate, (index, &member)| {
                llvm::InsertValue::build(
                    site.builder,
                    ty,
                    aggregate,
                    member,
                    cx.array_attribute(&[cx.int_attribute(index)]),
                )
            })
        }
        (spv::VectorShuffle, &[first, second, ref components @ ..]) => shuffle(site, first, second, components)?,
        _ => return Ok(None),
    };
    if site.type_of(value) == ty { Ok(Some(value)) } else { Err(site.malformed()) }
}

/// Indices through arrays and structs to the type `inner`, and then perhaps to one of its lanes.
struct Path {
    members: Option<Attribute>,
    inner: Type,
    lane: Option<u32>,
}

impl Path {
    /// `None` if the indices lead into a type that LLVM cannot see into, such as a cooperative matrix.
    fn new(site: &Site<'_, '_>, composite: Value, indices: &[Value]) -> Result<Option<Path>> {
        let cx = site.cx;
        let (mut members, mut inner, mut lane) = (Vec::new(), site.type_of(composite), None);
        for &index in indices {
            let is_inside = |&index: &u32| cx.member_count(inner).is_none_or(|count| u64::from(index) < count);
            let index =
                site.word(index).filter(|index| lane.is_none() && is_inside(index)).ok_or_else(|| site.malformed())?;
            if let TypeKind::Dialect(..) = cx.type_kind(inner) {
                return Ok(None);
            } else if cx.lanes(inner).is_some() {
                lane = Some(index);
            } else {
                inner = cx.member_type(inner, index.into()).ok_or_else(|| site.malformed())?;
                members.push(cx.int_attribute(index));
            }
        }
        Ok(Some(Path { members: (!members.is_empty()).then(|| cx.array_attribute(&members)), inner, lane }))
    }
}

fn extract(site: &mut Site<'_, '_>, composite: Value, ty: Type, members: Option<Attribute>) -> Value {
    members.map_or(composite, |members| llvm::ExtractValue::build(site.builder, ty, composite, members))
}

/// LLVM shuffles two vectors of one length, so the shorter is padded first.
fn shuffle(site: &mut Site<'_, '_>, first: Value, second: Value, components: &[Value]) -> Result<Value> {
    let cx = site.cx;
    let [Some(first_lanes), Some(second_lanes)] = [first, second].map(|vector| cx.lanes(site.type_of(vector))) else {
        return Err(site.malformed());
    };
    let longest = first_lanes.max(second_lanes);
    let mask = |lanes: &mut dyn Iterator<Item = Option<u32>>| {
        cx.array_attribute(&lanes.map(|lane| cx.int_attribute(lane.map_or(-1, i64::from))).collect::<Vec<_>>())
    };
    let [first, second] = [(first, first_lanes), (second, second_lanes)].map(|(vector, lanes)| {
        if lanes == longest {
            return vector;
        }
        let padded = cx.vector_type(cx.scalar_type(site.type_of(vector)), longest);
        let lanes = mask(&mut (0..longest).map(|lane| (lane < lanes).then_some(lane)));
        llvm::ShuffleVector::build(site.builder, padded, vector, vector, lanes)
    });
    let moved = |lane: u32| if lane < first_lanes { lane } else { lane - first_lanes + longest };
    let chosen = |&component: &Value| site.word(component).filter(|&lane| lane < first_lanes + second_lanes).map(moved);
    let lanes = mask(&mut components.iter().map(chosen));
    Ok(llvm::ShuffleVector::build(site.builder, site.result, first, second, lanes))
}
