//! Reads, writes and sizes of images, and constant samplers.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Context, Error, OpKind, Result, Type, TypeKind, Value};
use spirula_spv::{self as spv, Version, dim, image_operands, sampler_addressing_mode};

use super::call::{Call, Lowered};
use super::handles::{self, Image};

/// The constant sampler with OpenCL C's `CLK_*` bits: normalised coordinates, then addressing, then filter.
pub(super) fn constant_sampler(cx: &Context, bits: u64) -> Result<Value> {
    const FILTER_LINEAR: u64 = 0x20;
    let addressing = (bits >> 1 & 7) as u32;
    if addressing > sampler_addressing_mode::RepeatMirrored {
        return Err(Error::invalid(format!("the sampler {bits:#x} has no valid addressing mode")));
    }
    let operands = [addressing, bits as u32 & 1, u32::from(bits & FILTER_LINEAR != 0)].map(|word| cx.literal(word));
    Ok(cx.expression(spv::ConstantSampler, handles::plain(cx, handles::SAMPLER), &operands))
}

/// `__translate_sampler_initializer(bits)`.
pub(super) fn sampler(call: &mut Call<'_, '_>, _: OpKind) -> Lowered {
    let [bits] = call.exactly()?;
    constant_sampler(call.cx, call.word(bits, "argument")?.into()).map(Some)
}

fn image_argument(call: &Call<'_, '_>) -> Result<(Value, Image)> {
    let image = call.argument(0)?;
    let is_plain = matches!(call.cx.type_kind(call.type_of(image)), TypeKind::Dialect(handles::IMAGE, _));
    Ok((image, Image::of(call.cx, call.type_of(image)).filter(|_| is_plain).ok_or_else(|| call.needs("an image"))?))
}

/// Whether the name ends in `i` and not in `ui`.
fn has_signed_texels(call: &Call<'_, '_>) -> Option<bool> {
    Some(!call.callee.signature.name.ends_with("ui"))
}

/// `read_image*`, with a sampler and a level or gradients, or with no sampler and a sample or level.
pub(super) fn read(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let (cx, (image, shape)) = (call.cx, image_argument(call)?);
    let sampler = call.argument(1)?;
    if call.type_of(sampler) != handles::plain(cx, handles::SAMPLER) {
        let operands = match call.arguments[1..] {
            [coordinate] => smallvec![image, coordinate],
            [coordinate, index] => smallvec![image, coordinate, cx.literal(shape.index_operand()), index],
            _ => return Err(call.needs("fewer arguments")),
        };
        return access(call, kind, operands, has_signed_texels(call));
    }
    let sampled =
        call.builder.op(spv::SampledImage, handles::sampled_image(cx, call.type_of(image)), &[image, sampler]);
    let (level, gradients) = (cx.literal(image_operands::Lod), cx.literal(image_operands::Grad));
    let operands = match call.arguments[2..] {
        [coordinate] => smallvec![sampled, coordinate, level, cx.zero(Type::F32)],
        [coordinate, lod] => smallvec![sampled, coordinate, level, lod],
        [coordinate, along_x, along_y] => {
            // OpenCL C pads the gradients of a 3D image to four lanes.
            let [along_x, along_y] = [along_x, along_y]
                .map(|slope| if cx.lanes(call.type_of(slope)) == Some(4) { shuffle(call, slope, 3) } else { slope });
            smallvec![sampled, coordinate, gradients, along_x, along_y]
        }
        _ => return Err(call.needs("another number of arguments")),
    };
    access(call, spv::ImageSampleExplicitLod, operands, has_signed_texels(call))
}

/// `write_image*`, with or without a level.
pub(super) fn write(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let (image, shape) = image_argument(call)?;
    let operands = match call.arguments[1..] {
        [coordinate, texel] => smallvec![image, coordinate, texel],
        [coordinate, index, texel] => {
            smallvec![image, coordinate, texel, call.cx.literal(shape.index_operand()), index]
        }
        _ => return Err(call.needs("another number of arguments")),
    };
    access(call, kind, operands, has_signed_texels(call))
}

/// A read, sample or write. Integers have no sign, so from SPIR-V 1.4 an operand says how their texels are extended.
pub(super) fn access(
    call: &mut Call<'_, '_>,
    kind: OpKind,
    mut operands: SmallVec<[Value; 8]>,
    is_signed: Option<bool>,
) -> Lowered {
    let (cx, wanted) = (call.cx, call.result);
    let mask_position = if kind == spv::ImageWrite { 3 } else { 2 };
    call.require(operands.len() >= mask_position, "more arguments")?;
    let texel = if kind == spv::ImageWrite { call.type_of(operands[2]) } else { wanted };
    let mask = operands.get(mask_position).map_or(Ok(0), |&mask| call.word(mask, "ImageOperands"))?;
    if let Some(is_signed) = is_signed
        && cx.int_width(texel).is_some()
        && mask & (image_operands::SignExtend | image_operands::ZeroExtend) == 0
        && call.target.max_version >= Version::V1_4
    {
        let extension = if is_signed { image_operands::SignExtend } else { image_operands::ZeroExtend };
        operands.resize(operands.len().max(mask_position + 1), cx.literal(0));
        operands[mask_position] = cx.literal(mask | extension);
    }
    let has = |bit: u32| mask & bit != 0 && mask & image_operands::Bias == 0;
    let parameters = operands.iter().skip(mask_position + 1).map(|&parameter| call.type_of(parameter));
    let fits = if has(image_operands::Grad) {
        let axes = Image::of(cx, call.type_of(operands[0])).map(Image::dimensions);
        parameters.take(2).all(|ty| cx.float_kind(ty).is_some() && Some(cx.lanes(ty).unwrap_or(1)) == axes)
    } else if kind == spv::ImageSampleExplicitLod {
        has(image_operands::Lod) && parameters.take(1).eq([Type::F32])
    } else {
        !(has(image_operands::Lod) || has(image_operands::Sample)) || parameters.take(1).eq([Type::I32])
    };
    call.require(fits, "a level, sample or gradients of the types that its image takes")?;
    if kind != spv::ImageSampleExplicitLod && mask == image_operands::Lod {
        // The first level is the default. Naming another takes a capability that only shaders have.
        match &mut operands[mask_position..] {
            [mask, level] if cx.is_zero(*level) => {
                *mask = cx.literal(call.word(*mask, "ImageOperands")? & !image_operands::Lod);
                operands.pop();
            }
            _ if call.target.is_vulkan() => {}
            _ => {
                let name = call.callee.signature.name;
                let error = Error::unsupported(format!("`{name}` of a mipmap level other than 0 is not supported"));
                return Err(error.with_help("pass an image that has this level as its first"));
            }
        }
    }
    if kind != spv::ImageSampleExplicitLod || !matches!(cx.lanes(wanted), None | Some(2 | 3)) {
        return call.instruction(kind, &mut operands);
    }
    // A sample always has four components, even of a depth image.
    call.require(cx.scalar_width(wanted).is_some(), "numbers as its result")?;
    call.result = cx.vector_type(cx.scalar_type(wanted), 4);
    let components = call.instruction(kind, &mut operands)?;
    call.result = wanted;
    Ok(components.map(|components| match cx.lanes(wanted) {
        Some(lanes) => shuffle(call, components, lanes),
        None => call.formula(|code| code.term(components).member(0)),
    }))
}

/// The first `lanes` lanes of `vector` followed by zeros.
fn shuffle(call: &mut Call<'_, '_>, vector: Value, lanes: u32) -> Value {
    let (cx, ty) = (call.cx, call.type_of(vector));
    let mut operands: SmallVec<[Value; 6]> = smallvec![vector, cx.zero(ty)];
    operands.extend((0..lanes).map(|lane| cx.literal(lane)));
    call.builder.op(spv::VectorShuffle, cx.vector_type(cx.scalar_type(ty), lanes), &operands)
}

/// An image's extents, followed by its number of layers if it has them.
fn size(call: &mut Call<'_, '_>) -> Result<(Value, Image)> {
    let (cx, (image, shape)) = (call.cx, image_argument(call)?);
    call.exactly::<1>()?;
    let ty = match shape.dimensions() + u32::from(shape.is_arrayed) {
        1 => Type::I32,
        lanes => cx.vector_type(Type::I32, lanes),
    };
    let size = if shape.dim == dim::Buffer || shape.is_multisampled {
        call.builder.op(spv::ImageQuerySize, ty, &[image])
    } else {
        call.builder.op(spv::ImageQuerySizeLod, ty, &[image, cx.literal(0)])
    };
    Ok((size, shape))
}

fn component(call: &mut Call<'_, '_>, size: Value, lane: u32) -> Lowered {
    call.require(call.cx.int_width(call.result) > Some(1), "an integer result")?;
    let ty = call.result;
    Ok(Some(call.formula(|code| code.term(size).member(lane).convert(spv::UConvert, ty))))
}

/// `get_image_width`, `get_image_height` and `get_image_depth`.
pub(super) fn extent<const AXIS: u32>(call: &mut Call<'_, '_>, _: OpKind) -> Lowered {
    let (size, shape) = size(call)?;
    call.require(AXIS < shape.dimensions(), "an image of more dimensions")?;
    component(call, size, AXIS)
}

/// `get_image_array_size`.
pub(super) fn layers(call: &mut Call<'_, '_>, _: OpKind) -> Lowered {
    let (size, shape) = size(call)?;
    call.require(shape.is_arrayed, "an image array")?;
    component(call, size, shape.dimensions())
}

/// `get_image_dim`: two extents, or three and a zero.
pub(super) fn extents(call: &mut Call<'_, '_>, _: OpKind) -> Lowered {
    let (size, shape) = size(call)?;
    call.require(shape.dimensions() > 1, "an image of more dimensions")?;
    let is_exact = shape.dimensions() == 2 && !shape.is_arrayed;
    Ok(Some(if is_exact { size } else { shuffle(call, size, shape.dimensions().next_power_of_two()) }))
}
