//! Buffers and images in the device's own memory, each with a mapped copy through which the host fills and reads it.

use ash::prelude::VkResult;
use ash::vk::{self, Format};

use super::gpu::{Gpu, Objects};
use crate::run::channel_order::{BGRA, R, RG, RGBA};
use crate::run::channel_type::*;
use crate::run::{Image, ImageShape};

/// For each channel type, the formats with one, two and four channels.
const FORMATS: &[(u32, [Format; 3])] = &[
    (SNORM_INT8, [Format::R8_SNORM, Format::R8G8_SNORM, Format::R8G8B8A8_SNORM]),
    (SNORM_INT16, [Format::R16_SNORM, Format::R16G16_SNORM, Format::R16G16B16A16_SNORM]),
    (UNORM_INT8, [Format::R8_UNORM, Format::R8G8_UNORM, Format::R8G8B8A8_UNORM]),
    (UNORM_INT16, [Format::R16_UNORM, Format::R16G16_UNORM, Format::R16G16B16A16_UNORM]),
    (SIGNED_INT8, [Format::R8_SINT, Format::R8G8_SINT, Format::R8G8B8A8_SINT]),
    (SIGNED_INT16, [Format::R16_SINT, Format::R16G16_SINT, Format::R16G16B16A16_SINT]),
    (SIGNED_INT32, [Format::R32_SINT, Format::R32G32_SINT, Format::R32G32B32A32_SINT]),
    (SIGNED_INT64, [Format::R64_SINT, Format::R64G64_SINT, Format::R64G64B64A64_SINT]),
    (UNSIGNED_INT8, [Format::R8_UINT, Format::R8G8_UINT, Format::R8G8B8A8_UINT]),
    (UNSIGNED_INT16, [Format::R16_UINT, Format::R16G16_UINT, Format::R16G16B16A16_UINT]),
    (UNSIGNED_INT32, [Format::R32_UINT, Format::R32G32_UINT, Format::R32G32B32A32_UINT]),
    (UNSIGNED_INT64, [Format::R64_UINT, Format::R64G64_UINT, Format::R64G64B64A64_UINT]),
    (HALF_FLOAT, [Format::R16_SFLOAT, Format::R16G16_SFLOAT, Format::R16G16B16A16_SFLOAT]),
    (FLOAT, [Format::R32_SFLOAT, Format::R32G32_SFLOAT, Format::R32G32B32A32_SFLOAT]),
];

const UNSUPPORTED: vk::Result = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;

/// A buffer or image on the device.
pub(super) struct Resource {
    place: Place,
    copy: vk::Buffer,
    /// The memory of `copy`.
    mapped: *mut u8,
    /// The bytes of the content.
    size: usize,
}

#[derive(Clone, Copy)]
enum Place {
    Buffer(vk::Buffer),
    Image(vk::Image, vk::BufferImageCopy),
}

impl Resource {
    /// A buffer of `size` bytes, which is not 0.
    pub(super) fn buffer(
        objects: &mut Objects,
        size: usize,
        usage: vk::BufferUsageFlags,
    ) -> VkResult<(Resource, vk::Buffer)> {
        let (buffer, _) = make_buffer(objects, size, usage, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        Ok((Resource::new(objects, Place::Buffer(buffer), size)?, buffer))
    }

    /// A buffer of `size` bytes, and its device address.
    pub(super) fn addressed(objects: &mut Objects, size: usize) -> VkResult<(Resource, u64)> {
        let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS | vk::BufferUsageFlags::STORAGE_BUFFER;
        let (resource, buffer) = Resource::buffer(objects, size, usage)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        // SAFETY: the buffer is bound to memory that has an address.
        Ok((resource, unsafe { objects.gpu.device.get_buffer_device_address(&info) }))
    }

    pub(super) fn texel_buffer(
        objects: &mut Objects,
        content: &Image,
        is_storage: bool,
    ) -> VkResult<(Resource, vk::BufferView)> {
        let (format, adapter) = (format_of(content)?, objects.gpu.adapter);
        let (usage, needed) = match is_storage {
            true => (vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER, vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER),
            false => (vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER, vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER),
        };
        // SAFETY: the handle is the instance's.
        let offered = unsafe { adapter.instance.get_physical_device_format_properties(adapter.handle, format) };
        if !offered.buffer_features.contains(needed)
            || content.size[0] > objects.gpu.limits().max_texel_buffer_elements as usize
        {
            return Err(UNSUPPORTED);
        }
        let (resource, buffer) = Resource::buffer(objects, content.texels.len(), usage)?;
        let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format).range(content.texels.len() as u64);
        // SAFETY: the buffer holds whole texels of a format that the device has.
        unsafe {
            let view = objects.gpu.device.create_buffer_view(&info, None)?;
            Ok((resource, objects.keep(view, ash::Device::destroy_buffer_view)))
        }
    }

    pub(super) fn image(
        objects: &mut Objects,
        shape: ImageShape,
        content: &Image,
        is_storage: bool,
    ) -> VkResult<(Resource, vk::ImageView)> {
        let (info, view_type) = describe_image(&objects.gpu, shape, content, is_storage)?;
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(info.array_layers);
        let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(info.extent);
        let gpu = objects.gpu.clone();
        // SAFETY: the device has this kind of image, and the memory is as it requires.
        unsafe {
            let image = objects.keep(gpu.device.create_image(&info, None)?, ash::Device::destroy_image);
            let needs = gpu.device.get_image_memory_requirements(image);
            gpu.device.bind_image_memory(image, allocate(objects, needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?, 0)?;
            let view = vk::ImageViewCreateInfo::default().image(image).view_type(view_type).format(info.format);
            let view = gpu.device.create_image_view(&view.subresource_range(whole_image()), None)?;
            let view = objects.keep(view, ash::Device::destroy_image_view);
            Ok((Resource::new(objects, Place::Image(image, region), content.texels.len())?, view))
        }
    }

    fn new(objects: &mut Objects, place: Place, size: usize) -> VkResult<Resource> {
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (copy, memory) = make_buffer(objects, size, vk::BufferUsageFlags::empty(), visible)?;
        // SAFETY: the memory is new, and of a type that the host can map.
        let mapped = unsafe { objects.gpu.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) }?;
        Ok(Resource { place, copy, mapped: mapped.cast(), size })
    }

    /// The host's copy.
    pub(super) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: that much is mapped as long as the objects live, and the device only works while `submit` runs.
        unsafe { std::slice::from_raw_parts_mut(self.mapped, self.size) }
    }

    /// Records a copy from the host to the device.
    pub(super) fn upload(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        // SAFETY: the commands are being recorded, and both sides have the content's size.
        unsafe {
            match self.place {
                Place::Buffer(buffer) => {
                    gpu.device.cmd_copy_buffer(commands, self.copy, buffer, &[self.whole_buffer()])
                }
                Place::Image(image, region) => {
                    let transition = vk::ImageMemoryBarrier::default()
                        .image(image)
                        .subresource_range(whole_image())
                        .new_layout(vk::ImageLayout::GENERAL)
                        .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
                    gpu.barrier(commands, &[transition]);
                    gpu.device.cmd_copy_buffer_to_image(
                        commands,
                        self.copy,
                        image,
                        vk::ImageLayout::GENERAL,
                        &[region],
                    );
                }
            }
        }
    }

    /// Records a copy from the device to the host.
    pub(super) fn download(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        // SAFETY: the commands are being recorded, and both sides have the content's size.
        unsafe {
            match self.place {
                Place::Buffer(buffer) => {
                    gpu.device.cmd_copy_buffer(commands, buffer, self.copy, &[self.whole_buffer()])
                }
                Place::Image(image, region) => {
                    gpu.device.cmd_copy_image_to_buffer(
                        commands,
                        image,
                        vk::ImageLayout::GENERAL,
                        self.copy,
                        &[region],
                    );
                }
            }
        }
    }

    fn whole_buffer(&self) -> vk::BufferCopy {
        vk::BufferCopy::default().size(self.size as u64)
    }
}

fn whole_image() -> vk::ImageSubresourceRange {
    let range = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
    range.level_count(1).layer_count(vk::REMAINING_ARRAY_LAYERS)
}

fn format_of(image: &Image) -> VkResult<Format> {
    let (_, formats) = FORMATS.iter().find(|row| row.0 == image.channel_type).ok_or(UNSUPPORTED)?;
    match (image.channel_order, image.channel_type) {
        (R, _) => Ok(formats[0]),
        (RG, _) => Ok(formats[1]),
        (RGBA, _) => Ok(formats[2]),
        (BGRA, UNORM_INT8) => Ok(Format::B8G8R8A8_UNORM),
        _ => Err(UNSUPPORTED),
    }
}

/// How to make an image for `content`, if the device has such images.
fn describe_image(
    gpu: &Gpu,
    shape: ImageShape,
    content: &Image,
    is_storage: bool,
) -> VkResult<(vk::ImageCreateInfo<'static>, vk::ImageViewType)> {
    let (image_type, view_type) = match (shape.dimensions, shape.is_arrayed) {
        (1, false) => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
        (1, true) => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D_ARRAY),
        (2, false) => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
        (2, true) => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY),
        _ => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D),
    };
    let purpose = if is_storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
    let usage = purpose | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    let (format, tiling, flags) = (format_of(content)?, vk::ImageTiling::OPTIMAL, vk::ImageCreateFlags::empty());
    // SAFETY: the handle is the instance's.
    let most = unsafe {
        let (instance, handle) = (gpu.adapter.instance, gpu.adapter.handle);
        instance.get_physical_device_image_format_properties(handle, format, image_type, tiling, usage, flags)
    }?;
    let within = |size: usize, limit: u32| u32::try_from(size).ok().filter(|&size| size <= limit).ok_or(UNSUPPORTED);
    let ([width, height, depth], layers) = shape.extent_and_layers(content.size);
    let extent = vk::Extent3D {
        width: within(width, most.max_extent.width)?,
        height: within(height, most.max_extent.height)?,
        depth: within(depth, most.max_extent.depth)?,
    };
    let (array_layers, samples) = (within(layers, most.max_array_layers)?, vk::SampleCountFlags::TYPE_1);
    let info =
        vk::ImageCreateInfo { image_type, format, extent, array_layers, samples, tiling, usage, ..Default::default() };
    Ok((info.mip_levels(1), view_type))
}

fn make_buffer(
    objects: &mut Objects,
    size: usize,
    usage: vk::BufferUsageFlags,
    properties: vk::MemoryPropertyFlags,
) -> VkResult<(vk::Buffer, vk::DeviceMemory)> {
    let usage = usage | vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    // A shader without narrow accesses reaches the last bytes through a whole word.
    let info = vk::BufferCreateInfo::default().size(size.next_multiple_of(4) as u64).usage(usage);
    let gpu = objects.gpu.clone();
    // SAFETY: the memory is as the buffer requires.
    unsafe {
        let buffer = objects.keep(gpu.device.create_buffer(&info, None)?, ash::Device::destroy_buffer);
        let memory = allocate(objects, gpu.device.get_buffer_memory_requirements(buffer), properties)?;
        gpu.device.bind_buffer_memory(buffer, memory, 0)?;
        Ok((buffer, memory))
    }
}

fn allocate(
    objects: &mut Objects,
    needs: vk::MemoryRequirements,
    wanted: vk::MemoryPropertyFlags,
) -> VkResult<vk::DeviceMemory> {
    let index =
        objects.gpu.memory_type(needs.memory_type_bits, wanted).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let info =
        vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index).push_next(&mut flags);
    // SAFETY: the type is one of the device's.
    unsafe {
        let memory = objects.gpu.device.allocate_memory(&info, None)?;
        Ok(objects.keep(memory, ash::Device::free_memory))
    }
}
