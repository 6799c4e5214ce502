//! The two buffers that stand for OpenCL's runtime: that of `printf`, and that of the variables in global memory.

use super::arguments::{Arguments, mismatch};
use super::failure;
use super::gpu::Objects;
use super::memory::Resource;
use crate::Result;
use crate::reflection::{Globals, Printf};
use crate::run::reflection::Shader;
use crate::run::{Launch, Results};

/// Makes and fills the buffer that all launches of a module share, and gives its address.
pub(super) fn place_globals(objects: &mut Objects, globals: &Globals) -> Result<u64> {
    let room = globals.size.checked_add(globals.alignment).filter(|_| globals.alignment > 0).ok_or_else(mismatch)?;
    let (mut resource, start) = Resource::addressed(objects, room as usize).map_err(failure("hold the globals"))?;
    let address = start.next_multiple_of(globals.alignment);
    let content = globals.initial_bytes(address)?;
    resource.bytes()[(address - start) as usize..][..content.len()].copy_from_slice(&content);
    objects.gpu.submit(|commands| resource.upload(&objects.gpu, commands)).map_err(failure("fill the globals"))?;
    Ok(address)
}

/// Passes the buffers that `shader` asks for, and gives the position of `printf`'s among the resources.
pub(super) fn pass(arguments: &mut Arguments, shader: &Shader, launch: &Launch, globals: u64) -> Result<Option<usize>> {
    if let Some(field) = &shader.globals_buffer {
        arguments.put(field.offset, &globals.to_le_bytes())?;
    }
    let Some(field) = &shader.printf_buffer else { return Ok(None) };
    let empty = Printf::empty_buffer(launch.printf_buffer_size);
    let address = arguments.add_buffer(None, &empty).map_err(failure("make the buffer of `printf`"))?;
    arguments.put(field.offset, &address.to_le_bytes())?;
    Ok(Some(arguments.resources.len() - 1))
}

pub(super) fn read_printed(formats: Option<&Printf>, buffer: &[u8], results: &mut Results) -> Result<()> {
    let printed = formats.ok_or_else(mismatch)?.decode(buffer)?;
    results.printed = String::from_utf8_lossy(&printed.text).into();
    results.dropped_prints = printed.dropped;
    Ok(())
}
