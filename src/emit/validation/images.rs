//! What image instructions ask of their image's type, their texels and their image operands.

use spirula_core::{Result, Type};
use spirula_spv::image_operands::{
    Bias, ConstOffset, ConstOffsets, Grad, Lod, MinLod, Offset, Sample, SignExtend, ZeroExtend,
};
use spirula_spv::operand_types::{ImageType, storage_of};
use spirula_spv::{self as spv, dim, image_format, image_operands, storage_class};

use super::instructions::Site;
use super::types::{pointee, signless};

/// The formats that have atomic operations.
const ATOMIC_FORMATS: &[u32] =
    &[image_format::R32f, image_format::R32i, image_format::R32ui, image_format::R64i, image_format::R64ui];

impl Site<'_> {
    pub(super) fn check_images(&self) -> Result<()> {
        let &Site { cx, kind, .. } = self;
        if kind == spv::ImageTexelPointer {
            return self.check_texel_pointer();
        }
        let Some(image) = ImageType::of(cx, self.ty(0)) else { return Ok(()) };
        let has_levels = image.dim != dim::Buffer && image.dim != dim::Rect && image.multisampled == 0;
        let is_sampled = image.sampled == 1 || !self.is_vulkan;
        match kind {
            spv::ImageRead | spv::ImageWrite => {
                self.require(image.sampled != 1, "an image that is not for sampling")?;
                self.check_texel_access(image)
            }
            spv::ImageFetch => {
                self.require(image.sampled == 1 && image.dim != dim::Cube, "an image for sampling that is no cube")?;
                self.check_texel_access(image)
            }
            spv::ImageSampleExplicitLod => {
                let coordinate = self.ty(1);
                let fits =
                    cx.scalar_width(coordinate) == Some(32) && (!self.is_vulkan || cx.float_kind(coordinate).is_some());
                self.require(fits && image.multisampled == 0, "32-bit coordinates, and an image of single samples")?;
                self.check_texel_access(image)
            }
            spv::ImageQuerySizeLod => {
                self.require(has_levels && is_sampled && self.ty(1) == Type::I32, "an image with levels, and an `i32`")
            }
            spv::ImageQueryLevels => self.require(has_levels && is_sampled, "an image with levels"),
            spv::ImageQuerySize => self.require(!has_levels || image.sampled != 1, "an image without levels"),
            spv::ImageQuerySamples => self.require(image.multisampled == 1, "an image of several samples"),
            _ => Ok(()),
        }
    }

    fn check_texel_access(&self, image: ImageType) -> Result<()> {
        let &Site { cx, kind, .. } = self;
        let (texel, mask_position) =
            if kind == spv::ImageWrite { (self.exact_type(2), 3) } else { (self.body.result_type(self.op), 2) };
        let is_component = image.component == Type::VOID || cx.scalar_type(texel) == image.component;
        self.require(is_component, "a texel of its image's component type")?;
        let is_whole = cx.lanes(texel) == Some(4) || kind == spv::ImageWrite || !self.is_vulkan;
        self.require(is_whole, "a texel of four components")?;
        self.require(cx.scalar_width(self.ty(1)) == Some(32), "32-bit coordinates")?;
        self.check_image_operands(image, mask_position, signless(cx, texel))
    }

    fn check_image_operands(&self, image: ImageType, mask_position: usize, texel: Type) -> Result<()> {
        let (cx, mask) = (self.cx, self.word(mask_position).unwrap_or(0));
        let samples = self.kind == spv::ImageSampleExplicitLod;
        self.require(
            (mask & Sample != 0) == (image.multisampled == 1),
            "a sample if the image has several, and only then",
        )?;
        self.require(!samples || (mask & (Lod | Grad)).count_ones() == 1, "either a level or gradients")?;
        self.require((mask & (SignExtend | ZeroExtend)).count_ones() < 2, "one way to extend its texel")?;
        let mut position = mask_position + 1;
        for enumerant in image_operands::ENUMERATION.decode(mask).unwrap_or_default() {
            let ty = self.ty(position);
            let per_axis =
                |scalar| if image.dimensions() > 1 { cx.vector_type(scalar, image.dimensions()) } else { scalar };
            let fits = match enumerant.value {
                Lod => {
                    ty == if samples { Type::F32 } else { Type::I32 }
                        && image.dim != dim::Buffer
                        && image.multisampled == 0
                }
                Grad => samples && [ty, self.ty(position + 1)] == [per_axis(Type::F32); 2],
                ConstOffset => ty == per_axis(Type::I32) && self.operands[position].is_constant() && image.sampled == 1,
                Sample => ty == Type::I32,
                MinLod => mask & Grad != 0 && ty == Type::F32,
                SignExtend | ZeroExtend => cx.int_width(texel).is_some(),
                Bias | Offset | ConstOffsets | image_operands::Offsets => false,
                _ => true,
            };
            if !fits {
                return self.require(false, &format!("other operands or another image for `{}`", enumerant.name));
            }
            position += enumerant.parameters.len();
        }
        Ok(())
    }

    fn check_texel_pointer(&self) -> Result<()> {
        let cx = self.cx;
        let image = pointee(cx, self.ty(0)).and_then(|image| ImageType::of(cx, image));
        let fits = |image: ImageType| {
            pointee(cx, self.result) == Some(image.component)
                && storage_of(cx, self.result) == Some(storage_class::Image)
                && cx.lanes(self.ty(1)).unwrap_or(1) == image.axes()
                && (image.multisampled == 1 || self.word(2) == Some(0))
                && ATOMIC_FORMATS.contains(&image.format)
        };
        self.require(image.is_some_and(fits), "a pointer to an image with atomic operations, and types that fit it")
    }
}
