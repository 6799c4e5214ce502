//! OpenCL C's reads, writes and sizes of images.

use spirula_core::{Result, Type, Value};
use spirula_spv::{self as spv, image_operands};

use super::mangle::{ImageName, is_opencl_type};
use super::site::{Raised, Site};
use crate::lower::builtins::handles::Image;

/// What stands for the operation, if it is about an image and OpenCL C has a name for it.
pub(super) fn raise(site: &mut Site<'_, '_>) -> Result<Option<Raised>> {
    let operands = site.operands.clone();
    match (site.kind, &operands[..]) {
        (spv::ImageQuerySize, &[image]) => size(site, image),
        (spv::ImageQuerySizeLod, &[image, level]) if site.cx.is_zero(level) => size(site, image),
        (spv::ImageRead, &[image, coordinate, ref rest @ ..]) => access(site, &[image, coordinate], rest, None),
        (spv::ImageWrite, &[image, coordinate, texel, ref rest @ ..]) => {
            access(site, &[image, coordinate], rest, Some(texel))
        }
        (spv::ImageSampleExplicitLod, &[sampled, coordinate, ref rest @ ..]) => {
            let body = &mut *site.builder.body;
            let joining = body.defining_op(sampled).filter(|&op| body.kind(op) == spv::SampledImage);
            match joining.map(|op| body.operands(op)) {
                Some(&[image, sampler]) => {
                    let leading = [body.resolve(image), body.resolve(sampler), coordinate];
                    access(site, &leading, rest, None)
                }
                _ => Ok(None),
            }
        }
        _ => Ok(None),
    }
}

/// A read, or a write of `texel`. `leading` are the image, any sampler and the coordinate, and `rest` the image operands.
fn access(site: &mut Site<'_, '_>, leading: &[Value], rest: &[Value], texel: Option<Value>) -> Result<Option<Raised>> {
    let (cx, image_type) = (site.cx, site.type_of(leading[0]));
    let Some((name, image)) = ImageName::of(cx, image_type).zip(Image::of(cx, image_type)) else { return Ok(None) };
    let (mask, extra) = rest.split_first().map_or((Some(0), rest), |(&mask, extra)| (site.word(mask), extra));
    let is_sampled = site.kind == spv::ImageSampleExplicitLod;
    let extra = match (mask.map(|mask| mask & !(image_operands::SignExtend | image_operands::ZeroExtend)), extra) {
        (Some(image_operands::Lod), &[level]) if is_sampled && cx.is_zero(level) => &[],
        (Some(image_operands::Lod | image_operands::Grad), _) if is_sampled => extra,
        (Some(mask), _) if !is_sampled && (mask == 0 || mask == image.index_operand()) => extra,
        _ => return Ok(None),
    };
    let (ty, is_unsigned) = (texel.map_or(site.result, |texel| site.type_of(texel)), site.has_unsigned_texels());
    let suffix = match (cx.scalar_type(ty), cx.lanes(ty), name.is_depth) {
        (Type::F32, Some(4), _) | (Type::F32, None, true) => "f",
        (Type::F16, Some(4), false) => "h",
        (Type::I32, Some(4), false) => ["i", "ui"][usize::from(is_unsigned)],
        _ => return Ok(None),
    };
    if !leading.iter().chain(extra).all(|&value| is_opencl_type(cx, site.type_of(value))) {
        return Ok(None);
    }
    let mut arguments: Vec<_> = leading.iter().chain(extra).map(|&value| site.argument(value, false)).collect();
    // The texel of a depth image is one number, which stands first where SPIR-V has four.
    let is_first_lane = name.is_depth && cx.lanes(ty).is_some();
    let Some(texel) = texel else {
        let result = if is_first_lane { Type::F32 } else { ty };
        let read = site.call_for_value(&format!("read_image{suffix}"), result, arguments)?;
        return Ok(Some(Some(if is_first_lane { site.vector(ty, &[read]) } else { read })));
    };
    let texel = if is_first_lane { site.lane(texel, 0) } else { texel };
    arguments.push(site.argument(texel, is_unsigned));
    site.call(&format!("write_image{suffix}"), Type::VOID, arguments).map(Some)
}

/// An image's extents, followed by its number of layers if it has them.
fn size(site: &mut Site<'_, '_>, value: Value) -> Result<Option<Raised>> {
    let (cx, ty) = (site.cx, site.type_of(value));
    let Some(image) = Image::of(cx, ty).filter(|_| ImageName::of(cx, ty).is_some()) else { return Ok(None) };
    let extents = ["width", "height", "depth"].into_iter().take(image.dimensions() as usize);
    let layers = image.is_arrayed.then_some(("array_size", site.lifter.size_type));
    let mut lanes = Vec::new();
    for (name, result) in extents.map(|name| (name, Type::I32)).chain(layers) {
        let number = site.call_for_value(&format!("get_image_{name}"), result, vec![site.argument(value, false)])?;
        lanes.push(site.resize(number, cx.scalar_type(site.result), false));
    }
    Ok(Some(Some(site.vector(site.result, &lanes))))
}
