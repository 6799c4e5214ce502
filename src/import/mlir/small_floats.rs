//! The floats of 8 bits and fewer. MLIR lowers them to integers, and has no lowering for operations on them.
//!
//! So MLIR first turns each operation into one on `f32` between two conversions. Those are hidden from its other passes
//! as `spv.FConvert`, and are imported as the intrinsics `spirula.widen` and `spirula.narrow`.

use rustc_hash::FxHashMap;
use spirula_core::{Context, Error, Flags, Result};
use spirula_llvm as llvm;
use spirula_passes::SmallFloat;

use super::handles::{self, Operation, TypeClass};
use super::operations::{Imported, Operands};
use super::session::Session;

/// The format of `ty`, if it is a float that an integer carries.
pub(super) fn carried(ty: handles::Type<'_>) -> Option<SmallFloat> {
    matches!(ty.class(), TypeClass::Float)
        .then(|| SmallFloat::named(&ty.printed()))?
        .filter(|format| format.width() <= 8)
}

fn carried_lane(ty: handles::Type<'_>) -> Option<SmallFloat> {
    match ty.class() {
        TypeClass::Vector(element, _) => carried(element),
        _ => carried(ty),
    }
}

fn types(operation: Operation<'_>) -> impl Iterator<Item = handles::Type<'_>> {
    operation.operands().chain(operation.results()).map(|value| value.ty())
}

/// Leaves no operation on such floats in `unit` that MLIR's lowerings would meet.
pub(super) fn compute_in_f32<'s>(session: &'s Session, unit: Operation<'s>) -> Result<()> {
    let mut formats = FxHashMap::default();
    let mut is_small = |ty| *formats.entry(ty).or_insert_with(|| carried_lane(ty).is_some());
    let mut small = unit.descendants();
    small.retain(|&each| {
        ["arith.", "math."].iter().any(|prefix| each.name().starts_with(prefix)) && types(each).any(&mut is_small)
    });
    if small.is_empty() {
        return Ok(());
    }
    if let Some(&refused) = small.iter().find(|each| each.name() == "math.isnormal" || each.has("roundingmode")) {
        let error = Error::unsupported("a float of 8 bits or fewer has no `math.isnormal`, and rounds only to nearest");
        return Err(session.blame(error, refused));
    }
    let names: Vec<&str> =
        SmallFloat::ALL.iter().filter(|format| format.width() <= 8).map(|format| format.name).collect();
    let maths = "math-extend-to-supported-types{extra-types=f16,bf16 target-type=f32}";
    let arithmetic = format!("arith-emulate-unsupported-floats{{source-types={} target-type=f32}}", names.join(","));
    session.run(&format!("{maths},{arithmetic}"), unit)?;
    for conversion in unit.descendants().into_iter().filter(|each| matches!(each.name(), "arith.extf" | "arith.truncf"))
    {
        let is_flat = types(conversion).all(|ty| !matches!(ty.class(), TypeClass::Vector(_, shape) if shape.len() > 1));
        if is_flat && types(conversion).filter(|&ty| is_small(ty)).count() == 1 {
            conversion.rename("spv.FConvert");
        }
    }
    Ok(())
}

/// The intrinsic for the `spv.FConvert` `conversion`, if it is from or to such a float.
pub(super) fn import_conversion(cx: &Context, conversion: Operation<'_>, operands: &Operands) -> Option<Imported> {
    let mut sides = ["spirula.widen", "spirula.narrow"].into_iter().zip(types(conversion));
    let (name, format) = sides.find_map(|(name, ty)| Some((name, carried_lane(ty)?)))?;
    let metadata = cx.array_attribute(&[cx.str_attribute(format.name)]);
    let attributes = cx.dictionary(&[("name", cx.str_attribute(name)), ("metadata", metadata)]);
    Some(Imported::Op { kind: llvm::Intrinsic, flags: Flags::empty(), attributes, operands: operands.clone() })
}
