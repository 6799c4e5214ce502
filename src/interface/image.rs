//! Images and samplers as arguments, in OpenCL's terms on every device.

use serde::{Deserialize, Serialize};

/// The content and format of an image. The kernel's parameter says whether it is 1D, 2D, 3D or an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The extent along each coordinate, and 1 for each that the image lacks. An array's layer is its last coordinate.
    pub size: [usize; 3],
    /// OpenCL's number for the channels that a texel has: see [`channel_order`].
    pub channel_order: u32,
    /// OpenCL's number for what a channel holds: see [`channel_type`].
    pub channel_type: u32,
    /// The texels without padding, with the first coordinate running fastest.
    pub texels: Vec<u8>,
}

macro_rules! numbered {
    ($($name:ident = $number:literal, $spelling:literal, $measure:literal;)*) => {
        $(#[doc = concat!("`", $spelling, "`.")] pub const $name: u32 = $number;)*

        pub(crate) const TABLE: &[(u32, &str, usize)] = &[$(($number, $spelling, $measure)),*];
    };
}

/// The values of [`Image::channel_order`], each with its number of channels.
pub mod channel_order {
    numbered! {
        R = 0x10b0, "r", 1;
        A = 0x10b1, "a", 1;
        RG = 0x10b2, "rg", 2;
        RA = 0x10b3, "ra", 2;
        RGBA = 0x10b5, "rgba", 4;
        BGRA = 0x10b6, "bgra", 4;
        ARGB = 0x10b7, "argb", 4;
        INTENSITY = 0x10b8, "intensity", 1;
        LUMINANCE = 0x10b9, "luminance", 1;
        DEPTH = 0x10bd, "depth", 1;
    }
}

/// The values of [`Image::channel_type`], each with its bytes. OpenCL has no numbers for the two of 64 bits.
pub mod channel_type {
    numbered! {
        SNORM_INT8 = 0x10d0, "snorm8", 1;
        SNORM_INT16 = 0x10d1, "snorm16", 2;
        UNORM_INT8 = 0x10d2, "unorm8", 1;
        UNORM_INT16 = 0x10d3, "unorm16", 2;
        SIGNED_INT8 = 0x10d7, "i8", 1;
        SIGNED_INT16 = 0x10d8, "i16", 2;
        SIGNED_INT32 = 0x10d9, "i32", 4;
        UNSIGNED_INT8 = 0x10da, "u8", 1;
        UNSIGNED_INT16 = 0x10db, "u16", 2;
        UNSIGNED_INT32 = 0x10dc, "u32", 4;
        HALF_FLOAT = 0x10dd, "f16", 2;
        FLOAT = 0x10de, "f32", 4;
        UNSIGNED_INT64 = 0, "u64", 8;
        SIGNED_INT64 = 1, "i64", 8;
    }
}

impl Image {
    /// The bytes of one texel; `None` if the format is not one of those listed.
    pub fn texel_size(&self) -> Option<usize> {
        let measure = |table: &[(u32, &str, usize)], number| table.iter().find(|row| row.0 == number).map(|row| row.2);
        Some(measure(channel_order::TABLE, self.channel_order)? * measure(channel_type::TABLE, self.channel_type)?)
    }
}

/// What a read outside an image gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Addressing {
    /// No read is outside.
    None,
    /// The nearest texel of the edge.
    #[default]
    ClampToEdge,
    /// The border's colour.
    Clamp,
    /// The image repeats.
    Repeat,
    /// The image repeats, mirrored.
    MirroredRepeat,
}

/// How an image is read. The default has unnormalised coordinates, clamps to the edge and takes the nearest texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1.
    pub is_normalized: bool,
    /// What a read outside the image gives.
    pub addressing: Addressing,
    /// Whether to interpolate between texels.
    pub is_linear: bool,
}

impl Sampler {
    pub(crate) fn repeats(self) -> bool {
        matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat)
    }
}
