//! Images: the formats of their texels, and how a sampler chooses and blends texels, as OpenCL defines both.

use spirula_core::FloatKind;
use spirula_core::primitive::{Rounding, float_value, round_float};
use spirula_spv::sampler_addressing_mode as mode;

use super::fault::{Step, Stop};
use super::machine::Machine;
use super::memory::ObjectId;
use super::word::{Word, mask, sign_extend};
use crate::run::{Addressing, Image, Sampler, channel_order as order, channel_type as channel};

/// The addressing modes, by SPIR-V's numbers.
const ADDRESSING: [(u32, Addressing); 5] = [
    (mode::None, Addressing::None),
    (mode::ClampToEdge, Addressing::ClampToEdge),
    (mode::Clamp, Addressing::Clamp),
    (mode::Repeat, Addressing::Repeat),
    (mode::RepeatMirrored, Addressing::MirroredRepeat),
];

/// The bits of a handle that are a sampler. Those above are the index of a picture.
pub const SAMPLER_BITS: u32 = 8;

/// A sampler as a value, from the operands of `OpConstantSampler`.
pub fn sampler_bits(addressing: u32, is_normalized: bool, is_linear: bool) -> u64 {
    u64::from(addressing & 7) << 2 | u64::from(is_normalized) << 1 | u64::from(is_linear)
}

pub fn sampler_handle(sampler: Sampler) -> u64 {
    let addressing = ADDRESSING.iter().find(|row| row.1 == sampler.addressing).map_or(mode::None, |row| row.0);
    sampler_bits(addressing, sampler.is_normalized, sampler.is_linear)
}

pub fn sampler_of(handle: u64) -> Sampler {
    let row = ADDRESSING.iter().find(|row| u64::from(row.0) == handle >> 2 & 7);
    let addressing = row.map_or(Addressing::None, |row| row.1);
    Sampler { is_normalized: handle & 2 != 0, addressing, is_linear: handle & 1 != 0 }
}

/// What a channel holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Float(FloatKind),
    Normalized { is_signed: bool },
    Integer { is_signed: bool },
}

/// The red, green, blue or alpha of a texel. It is an integer or a float, as the image's format has it.
#[derive(Clone, Copy, Default)]
pub struct Component {
    pub float: f64,
    pub integer: i128,
    /// What it was made from, which tells whether it is defined.
    pub source: Word,
}

#[derive(Clone, Copy)]
pub struct Picture {
    pub object: ObjectId,
    pub size: [usize; 3],
    pub channel_order: u32,
    pub channel_type: u32,
    /// For each channel, the components that it gives. It takes the first.
    channels: &'static [&'static [usize]],
    channel_bytes: usize,
    encoding: Encoding,
}

impl Picture {
    pub fn new(object: ObjectId, image: &Image) -> Picture {
        let channels: &[&[usize]] = match image.channel_order {
            order::A => &[&[3]],
            order::RG => &[&[0], &[1]],
            order::RA => &[&[0], &[3]],
            order::RGBA => &[&[0], &[1], &[2], &[3]],
            order::BGRA => &[&[2], &[1], &[0], &[3]],
            order::ARGB => &[&[3], &[0], &[1], &[2]],
            order::INTENSITY => &[&[0, 1, 2, 3]],
            order::LUMINANCE => &[&[0, 1, 2]],
            _ => &[&[0]],
        };
        let encoding = match image.channel_type {
            channel::FLOAT => Encoding::Float(FloatKind::Single),
            channel::HALF_FLOAT => Encoding::Float(FloatKind::Half),
            channel::SNORM_INT8 | channel::SNORM_INT16 => Encoding::Normalized { is_signed: true },
            channel::UNORM_INT8 | channel::UNORM_INT16 => Encoding::Normalized { is_signed: false },
            channel::SIGNED_INT8 | channel::SIGNED_INT16 | channel::SIGNED_INT32 | channel::SIGNED_INT64 => {
                Encoding::Integer { is_signed: true }
            }
            _ => Encoding::Integer { is_signed: false },
        };
        let &Image { size, channel_order, channel_type, .. } = image;
        let channel_bytes = image.texel_size().unwrap_or(channels.len()) / channels.len();
        Picture { object, size, channel_order, channel_type, channels, channel_bytes, encoding }
    }

    pub fn holds_integers(&self) -> bool {
        matches!(self.encoding, Encoding::Integer { .. })
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.encoding, Encoding::Integer { is_signed: true } | Encoding::Normalized { is_signed: true })
    }

    fn range(&self) -> (i128, i128) {
        let greatest = i128::from(mask(8 * self.channel_bytes as u32 - u32::from(self.is_signed())));
        (if self.is_signed() { !greatest } else { 0 }, greatest)
    }

    fn decode(&self, source: Word) -> Component {
        let width = 8 * self.channel_bytes as u32;
        let integer = if self.is_signed() { sign_extend(source.bits, width).into() } else { source.bits.into() };
        let float = match self.encoding {
            Encoding::Float(format) => float_value(format, source.bits),
            _ => (integer as f64 / self.range().1 as f64).max(-1.0),
        };
        Component { float, integer, source }
    }

    fn encode(&self, component: Component) -> u64 {
        let (least, greatest) = self.range();
        let integer = match self.encoding {
            Encoding::Float(format) => return round_float(format, component.float, Rounding::NearestEven),
            Encoding::Normalized { .. } => (component.float as f32 * greatest as f32).round_ties_even() as i128,
            Encoding::Integer { .. } => component.integer,
        };
        integer.clamp(least, greatest) as u64 & mask(8 * self.channel_bytes as u32)
    }

    /// The colour of the border, and of components that no channel gives.
    fn blank(&self) -> [Component; 4] {
        let has_alpha = self.channels.iter().any(|components| components.contains(&3));
        let (zero, one) = (Component::default(), Component { float: 1.0, integer: 1, source: Word::ZERO });
        [zero, zero, zero, if has_alpha { zero } else { one }]
    }

    fn contains(&self, at: [i64; 3]) -> bool {
        (0..3).all(|axis| (0..self.size[axis] as i64).contains(&at[axis]))
    }
}

/// The texels along one axis that a sample blends, each with its weight.
fn neighbours(coordinate: f32, size: usize, sampler: Sampler) -> [(i64, f64); 2] {
    let (extent, size) = (size as f32, size as i64);
    let scaled = match sampler.addressing {
        Addressing::Repeat => (coordinate - coordinate.floor()) * extent,
        Addressing::MirroredRepeat => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs() * extent,
        _ if sampler.is_normalized => coordinate * extent,
        _ => coordinate,
    };
    let position = if sampler.is_linear { scaled - 0.5 } else { scaled };
    let share = if sampler.is_linear { f64::from(position - position.floor()) } else { 0.0 };
    let address = |index: i64| match sampler.addressing {
        Addressing::Repeat => index.rem_euclid(size),
        Addressing::Clamp => index,
        Addressing::None if !sampler.is_linear => index,
        _ => index.clamp(0, size - 1),
    };
    let first = position.floor() as i64;
    [(address(first), 1.0 - share), (address(first.saturating_add(1)), share)]
}

impl Machine {
    pub fn picture(&self, handle: Word) -> Result<Picture, Stop> {
        let index = ((handle.bits >> SAMPLER_BITS) as usize).checked_sub(1).filter(|_| handle.undefined == 0);
        let picture = index.and_then(|index| self.pictures.get(index));
        picture.copied().ok_or_else(|| self.fault("invalid image", "uses an image that is no argument of the kernel"))
    }

    /// The address of a texel.
    pub fn texel_address(&self, picture: &Picture, at: [i64; 3]) -> Result<u64, Stop> {
        let (object, [width, height, depth]) = (&self.memory.objects[picture.object], picture.size);
        if !picture.contains(at) {
            let ([x, y, z], label) = (at, &object.label);
            let deed = format!("uses texel ({x}, {y}, {z}) of {label}, which has {width} x {height} x {depth}");
            return Err(self.fault("out of bounds", deed));
        }
        let [x, y, z] = at.map(|coordinate| coordinate as usize);
        Ok(object.address + (((z * height + y) * width + x) * picture.channels.len() * picture.channel_bytes) as u64)
    }

    pub fn read_texel(&mut self, picture: &Picture, at: [i64; 3]) -> Result<[Component; 4], Stop> {
        let (address, mut texel) = (self.texel_address(picture, at)?, picture.blank());
        for (index, components) in picture.channels.iter().enumerate() {
            let pointer = Word::of(address + (index * picture.channel_bytes) as u64);
            let value = picture.decode(self.read_word(pointer, picture.channel_bytes)?);
            components.iter().for_each(|&component| texel[component] = value);
        }
        Ok(texel)
    }

    pub fn write_texel(&mut self, picture: &Picture, at: [i64; 3], texel: [Component; 4]) -> Step {
        let (address, size) = (self.texel_address(picture, at)?, picture.channel_bytes);
        let float = if let Encoding::Float(format) = picture.encoding { Some(format) } else { None };
        for (index, components) in picture.channels.iter().enumerate() {
            let component = texel[components[0]];
            let word = Word::derived(picture.encode(component), 8 * size as u32, [component.source]);
            self.write_word(Word::of(address + (index * size) as u64), size, word, float)?;
        }
        Ok(())
    }

    /// Samples an image of so many `dimensions`. The coordinate after those is a layer, or else 0.
    pub fn sample(
        &mut self,
        picture: &Picture,
        sampler: Sampler,
        dimensions: usize,
        at: [f32; 3],
    ) -> Result<[Component; 4], Stop> {
        let axes = [0, 1, 2].map(|axis| match axis < dimensions {
            true => neighbours(at[axis], picture.size[axis], sampler),
            false => [((at[axis].round_ties_even() as i64).clamp(0, picture.size[axis] as i64 - 1), 1.0), (0, 0.0)],
        });
        let mut blend: Option<[Component; 4]> = None;
        for corner in 0..if sampler.is_linear { 1 << dimensions } else { 1 } {
            let chosen = [0, 1, 2].map(|axis| axes[axis][corner >> axis & 1]);
            let (position, weight) = (chosen.map(|each| each.0), chosen.iter().map(|each| each.1).product::<f64>());
            let is_border = sampler.addressing == Addressing::Clamp && !picture.contains(position);
            let texel = if is_border { picture.blank() } else { self.read_texel(picture, position)? };
            let weighted = texel.map(|component| Component { float: component.float * weight, ..component });
            blend = Some(blend.map_or(weighted, |sum| {
                [0, 1, 2, 3].map(|index| Component { float: sum[index].float + weighted[index].float, ..sum[index] })
            }));
        }
        Ok(blend.unwrap_or_default())
    }
}
