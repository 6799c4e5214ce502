//! Reads, writes and queries of images. An image has one level and one sample.

use spirula_core::primitive::{Rounding, float_value, round_float};
use spirula_core::{Result, Type, TypeKind};
use spirula_spv::{self as spv, dim};

use super::{Operation, Translator, malformed};
use crate::run::interpreter::fault::{Step, Stop};
use crate::run::interpreter::machine::Machine;
use crate::run::interpreter::picture::{Component, Picture, SAMPLER_BITS, sampler_of};
use crate::run::interpreter::word::{Register, Word, mask, sign_extend};
use crate::run::{channel_order, channel_type};

/// What an image's type says of its coordinates.
#[derive(Clone, Copy)]
struct Axes {
    dimensions: usize,
    /// With the layer.
    count: usize,
}

impl Axes {
    fn of(t: &Translator<'_>, ty: Type) -> Result<Axes> {
        let TypeKind::Dialect(_, &[_, kind, _, arrayed, ..]) = t.cx.type_kind(ty) else { return Err(malformed()) };
        let dimensions = match t.cx.as_int(kind).unwrap_or(0) as u32 {
            dim::_1D | dim::Buffer => 1,
            dim::_3D => 3,
            _ => 2,
        };
        Ok(Axes { dimensions, count: (dimensions + usize::from(t.cx.as_int(arrayed) != Some(0))).min(3) })
    }

    /// Integers are whole numbers of far fewer than 53 bits.
    fn read(self, machine: &Machine, coordinate: Register) -> Result<[f64; 3], Stop> {
        let mut at = [0.0; 3];
        for (axis, lane) in at.iter_mut().zip(coordinate.each_lane()).take(self.count) {
            let bits = machine.defined(lane, "address from", "uses a coordinate that is")?;
            let float = lane.format.float.map(|format| float_value(format, bits));
            *axis = float.unwrap_or(sign_extend(bits, lane.format.width) as f64);
        }
        Ok(at)
    }

    fn position(self, machine: &Machine, coordinate: Register) -> Result<[i64; 3], Stop> {
        Ok(self.read(machine, coordinate)?.map(|axis| axis.floor() as i64))
    }
}

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (kind, result) = (operation.kind, operation.result);
    match kind {
        spv::SampledImage => {
            let [image, sampler] = t.operands(operation)?;
            t.emit_word(result, move |machine| {
                let words = [image, sampler].map(|handle| machine.item.get(handle));
                Ok(Word::derived(words[0].bits & !mask(SAMPLER_BITS) | words[1].bits, result.format.width, words))
            });
        }
        spv::ImageRead | spv::ImageFetch | spv::ImageSampleExplicitLod => {
            let [image, coordinate] = t.operands(operation)?;
            let axes = Axes::of(t, image.ty)?;
            t.emit(move |machine| {
                let handle = machine.item.get(image);
                let picture = matching_picture(machine, handle, result)?;
                let texel = if kind == spv::ImageSampleExplicitLod {
                    let at = axes.read(machine, coordinate)?.map(|axis| axis as f32);
                    let mut sampler = sampler_of(handle.bits);
                    sampler.is_linear &= coordinate.format.float.is_some();
                    machine.sample(&picture, sampler, axes.dimensions, at)?
                } else {
                    machine.read_texel(&picture, axes.position(machine, coordinate)?)?
                };
                deliver(machine, texel, result);
                Ok(())
            });
        }
        spv::ImageWrite => {
            let [image, coordinate, value] = t.operands(operation)?;
            let axes = Axes::of(t, image.ty)?;
            t.emit(move |machine| write(machine, image, axes.position(machine, coordinate)?, value));
        }
        spv::ImageTexelPointer => texel_pointer(t, operation)?,
        spv::ImageQuerySize | spv::ImageQuerySizeLod => {
            for (axis, lane) in result.each_lane().enumerate() {
                query(t, operation, lane, move |picture| picture.size.get(axis).map_or(0, |&size| size as u32))?;
            }
        }
        spv::ImageQueryOrder => query(t, operation, result, |picture| picture.channel_order - channel_order::R)?,
        spv::ImageQueryFormat => {
            query(t, operation, result, |picture| picture.channel_type.wrapping_sub(channel_type::SNORM_INT8))?;
        }
        spv::ImageQueryLevels | spv::ImageQuerySamples => query(t, operation, result, |_| 1)?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// The picture of `handle`, whose format must hold the kind of number that `texel` has.
fn matching_picture(machine: &Machine, handle: Word, texel: Register) -> Result<Picture, Stop> {
    let picture = machine.picture(handle)?;
    if picture.holds_integers() == texel.format.float.is_none() {
        return Ok(picture);
    }
    let (used, held) = if picture.holds_integers() { ("floats", "integers") } else { ("integers", "floats") };
    let label = &machine.memory.objects[picture.object].label;
    Err(machine.fault("invalid image", format!("uses {used} with {label}, whose format is for {held}")))
}

fn deliver(machine: &mut Machine, texel: [Component; 4], result: Register) {
    for (lane, component) in result.each_lane().zip(texel) {
        let bits = match lane.format.float {
            Some(format) => round_float(format, component.float, Rounding::NearestEven),
            None => component.integer as u64 & mask(lane.format.width),
        };
        machine.item.set(lane, Word::derived(bits, lane.format.width, [component.source]));
    }
}

fn write(machine: &mut Machine, image: Register, at: [i64; 3], value: Register) -> Step {
    let picture = matching_picture(machine, machine.item.get(image), value)?;
    let mut texel = [Component::default(); 4];
    for (component, &source) in texel.iter_mut().zip(machine.item.words(value)) {
        let float = value.format.float.map_or(0.0, |format| float_value(format, source.bits));
        let integer =
            if picture.is_signed() { sign_extend(source.bits, value.format.width).into() } else { source.bits.into() };
        *component = Component { float, integer, source };
    }
    machine.write_texel(&picture, at, texel)
}

/// The first operand is the image, or points to it.
fn texel_pointer(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let [mut image, coordinate] = t.operands(operation)?;
    let held =
        t.pointee(image).ok().or_else(|| t.cx.as_type(*t.cx.get_items(operation.attributes, "pointees").first()?));
    if let Some(ty) = held.filter(|_| t.cx.is_pointer(image.ty)) {
        let loaded = t.temporary(ty)?;
        t.load(image, loaded, None)?;
        image = loaded;
    }
    let axes = Axes::of(t, image.ty)?;
    t.emit_word(operation.result, move |machine| {
        let picture = machine.picture(machine.item.get(image))?;
        machine.texel_address(&picture, axes.position(machine, coordinate)?).map(Word::of)
    });
    Ok(())
}

fn query(
    t: &mut Translator<'_>,
    operation: &Operation<'_>,
    result: Register,
    answer: impl Fn(&Picture) -> u32 + 'static,
) -> Result<()> {
    let [image] = t.operands(operation)?;
    t.emit_word(result, move |machine| Ok(Word::of(answer(&machine.picture(machine.item.get(image))?).into())));
    Ok(())
}
