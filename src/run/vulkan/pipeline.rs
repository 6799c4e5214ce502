//! A shader's pipeline, for one choice of its specialisation constants.

use std::ffi::CString;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk;

use super::gpu::{Gpu, Objects};
use crate::run::reflection::{ArgumentBlock, Shader};

pub(super) const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// Each specialisation constant's id and value.
pub(super) type Constants = Vec<(u32, u32)>;

pub(super) struct Pipeline {
    pub(super) handle: vk::Pipeline,
    pub(super) layout: vk::PipelineLayout,
    pub(super) set_layout: vk::DescriptorSetLayout,
    _objects: Objects,
}

impl Pipeline {
    /// `descriptors` are the bindings of set 0.
    pub(super) fn new(
        gpu: &Arc<Gpu>,
        module: vk::ShaderModule,
        shader: &Shader,
        descriptors: impl Iterator<Item = (u32, vk::DescriptorType)>,
        constants: &Constants,
    ) -> VkResult<Pipeline> {
        let binding = |(number, kind)| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(kind);
            binding.descriptor_count(1).stage_flags(STAGE)
        };
        let bindings: Vec<_> = descriptors.map(binding).collect();
        let pushed = match shader.argument_block {
            Some(ArgumentBlock::PushConstants { size }) => {
                vec![vk::PushConstantRange::default().stage_flags(STAGE).size(size as u32)]
            }
            _ => Vec::new(),
        };
        let entry = |(index, &(constant_id, _)): (u32, &(u32, u32))| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        };
        let entries: Vec<_> = (0..).zip(constants).map(entry).collect();
        let values: Vec<u32> = constants.iter().map(|constant| constant.1).collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&values));
        let name = CString::new(shader.name.as_str()).map_err(|_| vk::Result::ERROR_INITIALIZATION_FAILED)?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(&name);
        let mut subgroups = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = shader.subgroup_size {
            subgroups.required_subgroup_size = size;
            stage = stage.push_next(&mut subgroups);
        }
        let (device, mut objects) = (&gpu.device, Objects::new(gpu));
        // SAFETY: the layout is the one that the reflection data gives, and each structure outlives its call.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layout = device.create_descriptor_set_layout(&info, None)?;
            let set_layouts = [objects.keep(set_layout, ash::Device::destroy_descriptor_set_layout)];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&pushed);
            let layout =
                objects.keep(device.create_pipeline_layout(&info, None)?, ash::Device::destroy_pipeline_layout);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage.specialization_info(&specialization))
                .layout(layout);
            let made =
                device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).map_err(|failed| failed.1)?;
            Ok(Pipeline {
                handle: objects.keep(made[0], ash::Device::destroy_pipeline),
                layout,
                set_layout,
                _objects: objects,
            })
        }
    }
}
