//! What a shader's interface asks of a launch, whichever device runs it.

use super::reflection::{ConstantSampler, Passing, Question, Shader};
use super::{Addressing, Argument, Launch, Sampler, channel_order, channel_type, usage};
use crate::{Error, Result};

/// The reflection data's names for what a read outside an image gives.
const ADDRESS_MODES: &[(&str, Addressing)] = &[
    ("clamp_to_edge", Addressing::ClampToEdge),
    ("clamp_to_border", Addressing::Clamp),
    ("repeat", Addressing::Repeat),
    ("mirrored_repeat", Addressing::MirroredRepeat),
];

impl Shader {
    /// The id and value of each specialisation constant that `launch` decides.
    pub(super) fn specialization(&self, launch: &Launch) -> Result<Vec<(u32, u32)>> {
        let mut constants = Vec::new();
        for (described, argument) in self.arguments.iter().zip(&launch.arguments) {
            if let (Passing::Local { spec_id }, Argument::Local(size)) = (described.passing, argument) {
                constants.push((spec_id, *size as u32));
            }
        }
        for question in &self.spec_constants {
            constants.push((question.spec_id, answer(question, launch)?));
        }
        if let Some(memory) = &self.unsized_local {
            let size = launch.unsized_local.filter(|&size| size > 0).ok_or_else(|| {
                usage(format!("`{}` has work-group memory without a length, and no size was given", self.name))
                    .with_help("give `--unsized-local BYTES`")
            })?;
            constants.push((memory.spec_id, size as u32));
        }
        let grid = launch.grid();
        for (ids, numbers) in
            [(self.workgroup_size_spec_ids, grid.local_size), (self.global_offset_spec_ids, grid.global_offset)]
        {
            constants.extend(ids.into_iter().flatten().zip(numbers.map(|number| number as u32)));
        }
        Ok(constants)
    }
}

fn answer(question: &Question, launch: &Launch) -> Result<u32> {
    match (question.meaning.as_str(), question.argument.and_then(|index| launch.arguments.get(index))) {
        ("work_dimensions", _) => Ok(launch.global_size.len() as u32),
        ("channel_order", Some(Argument::Image(image))) => Ok(image.channel_order - channel_order::R),
        ("channel_data_type", Some(Argument::Image(image))) => {
            Ok(image.channel_type.wrapping_sub(channel_type::SNORM_INT8))
        }
        (meaning, _) => Err(Error::invalid(format!("the shader asks for `{meaning}`, which this host cannot answer"))),
    }
}

impl ConstantSampler {
    pub(super) fn sampler(&self) -> Result<Sampler> {
        let unknown = || Error::invalid(format!("the shader asks for the address mode `{}`", self.address_mode));
        let addressing = ADDRESS_MODES.iter().find(|row| row.0 == self.address_mode).ok_or_else(unknown)?.1;
        Ok(Sampler { is_normalized: self.coordinates == "normalized", addressing, is_linear: self.filter == "linear" })
    }
}

impl Passing {
    /// The binding of an image or a sampler.
    pub(super) fn binding(self) -> Option<u32> {
        match self {
            Passing::SampledImage(image) | Passing::StorageImage(image) => Some(image.binding),
            Passing::Sampler { binding }
            | Passing::UniformTexelBuffer { binding }
            | Passing::StorageTexelBuffer { binding } => Some(binding),
            Passing::Value { .. } | Passing::Buffer { .. } | Passing::Local { .. } => None,
        }
    }
}
