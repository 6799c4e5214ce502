//! Puts a launch's arguments in memory, as OpenCL passes them or as a shader's interface says.

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use spirula_core::{Error, Function, Module, Result};

use super::machine::Machine;
use super::memory::{Contents, ObjectId, Space};
use super::picture::{Picture, SAMPLER_BITS, sampler_handle};
use crate::reflection::{Globals, Printf};
use crate::run::reflection::{ArgumentBlock, Passing, Shader, to_json};
use crate::run::{Argument, Launch};

/// What a parameter gets.
#[derive(Clone, Copy)]
pub enum Passed {
    /// An address or a handle.
    Word(u64),
    /// The bytes of this object. A pointer to a struct that is passed by value gets its address.
    InMemory(ObjectId),
}

/// All that the host supplies.
#[derive(Default)]
pub struct Bindings {
    pub parameters: Vec<Passed>,
    pub spec_constants: FxHashMap<u32, u64>,
    pub push_constants: Vec<u8>,
    /// The bytes of the variable at each binding.
    pub descriptors: FxHashMap<u32, Vec<u8>>,
    /// For each argument, the object that the host reads afterwards.
    pub outputs: Vec<Option<ObjectId>>,
    /// A shader's `printf` buffer, and what decodes it.
    pub printf: Option<(ObjectId, Printf)>,
}

pub fn bind(
    module: &Module,
    kernel: &Function,
    shader: Option<&Shader>,
    launch: &Launch,
    machine: &mut Machine,
) -> Result<Bindings> {
    let (cx, mut bindings) = (module.context(), Bindings::default());
    let described = shader.map(Shader::kernel);
    for (index, argument) in launch.arguments.iter().enumerate() {
        let name = match &described {
            Some(described) => described.parameters.get(index).and_then(|parameter| parameter.name.as_deref()),
            None => cx.get_str(kernel.parameter_attributes(cx, index), "name"),
        };
        let label = name.map_or(format!("argument {index}"), |name| format!("argument {index} (`{name}`)"));
        bindings.add(argument, &label, machine)?;
    }
    if let Some(shader) = shader {
        bindings.fill_interface(module, shader, launch, machine)?;
    }
    Ok(bindings)
}

fn address(machine: &Machine, object: ObjectId) -> u64 {
    machine.memory.objects[object].address
}

impl Bindings {
    fn add(&mut self, argument: &Argument, label: &str, machine: &mut Machine) -> Result<()> {
        let mut output = None;
        self.parameters.push(match argument {
            Argument::Buffer(bytes) if bytes.is_empty() => Passed::Word(0),
            Argument::Buffer(bytes) => {
                let object = *output.insert(machine.memory.add(label, Space::Output, bytes.clone())?);
                Passed::Word(address(machine, object))
            }
            Argument::SameBuffer(earlier) => self.parameters[*earlier],
            Argument::Value(bytes) => Passed::InMemory(machine.memory.add(label, Space::Constant, bytes.clone())?),
            Argument::Local(size) => {
                const WIDEST_TYPE: u64 = 128;
                let object = machine.memory.allocate(label.into(), Space::Local, *size as u64, WIDEST_TYPE)?;
                machine.locals.push((object, machine.memory.objects[object].contents.clone()));
                Passed::Word(address(machine, object))
            }
            Argument::Image(image) => {
                let object = *output.insert(machine.memory.add(label, Space::Output, image.texels.clone())?);
                machine.pictures.push(Picture::new(object, image));
                Passed::Word((machine.pictures.len() as u64) << SAMPLER_BITS)
            }
            Argument::Sampler(sampler) => Passed::Word(sampler_handle(*sampler)),
        });
        self.outputs.push(output);
        Ok(())
    }

    fn fill_interface(
        &mut self,
        module: &Module,
        shader: &Shader,
        launch: &Launch,
        machine: &mut Machine,
    ) -> Result<()> {
        self.spec_constants =
            shader.specialization(launch)?.into_iter().map(|(id, value)| (id, value.into())).collect();
        let mut fields: Vec<(usize, Vec<u8>)> = Vec::new();
        for (argument, passed) in shader.arguments.iter().zip(std::mem::take(&mut self.parameters)) {
            let bytes = match passed {
                Passed::Word(bits) => bits.to_le_bytes().into(),
                Passed::InMemory(object) => machine.memory.objects[object].contents.bytes.clone(),
            };
            match argument.passing {
                Passing::Value { offset, .. } | Passing::Buffer { offset } => fields.push((offset, bytes)),
                passing => self.descriptors.extend(passing.binding().map(|binding| (binding, bytes))),
            }
        }
        for sampler in &shader.samplers {
            self.descriptors.insert(sampler.binding, sampler_handle(sampler.sampler()?).to_le_bytes().into());
        }
        if let Some((field, printf)) = shader.printf_buffer.as_ref().zip(module_entry(module, "vulkan.printf")?) {
            let buffer = Printf::empty_buffer(launch.printf_buffer_size);
            let object = machine.memory.add("the buffer of `printf`", Space::Global, buffer)?;
            fields.push((field.offset, address(machine, object).to_le_bytes().into()));
            self.printf = Some((object, printf));
        }
        if let Some((field, globals)) =
            shader.globals_buffer.as_ref().zip(module_entry::<Globals>(module, "vulkan.globals")?)
        {
            let label = "the buffer of global variables".into();
            let object = machine.memory.allocate(label, Space::Global, globals.size, globals.alignment.max(1))?;
            let start = address(machine, object);
            machine.memory.objects[object].contents = Contents::of(globals.initial_bytes(start)?);
            fields.push((field.offset, start.to_le_bytes().into()));
        }
        match shader.argument_block {
            Some(ArgumentBlock::PushConstants { size }) => self.push_constants = block_of(size, fields)?,
            Some(ArgumentBlock::UniformBuffer { size, binding }) => {
                drop(self.descriptors.insert(binding, block_of(size, fields)?))
            }
            None => {}
        }
        Ok(())
    }
}

/// The reflection data that a module keeps in its attribute `key`.
fn module_entry<T: DeserializeOwned>(module: &Module, key: &str) -> Result<Option<T>> {
    const DEPTH: usize = 6;
    let Some(entry) = module.context().get(module.attributes, key) else { return Ok(None) };
    serde_json::from_value(to_json(module.context(), entry, DEPTH))
        .map_err(|error| Error::invalid(format!("the attribute `{key}` is malformed: {error}")))
}

fn block_of(size: usize, fields: Vec<(usize, Vec<u8>)>) -> Result<Vec<u8>> {
    let mut block = vec![0; size.min(1 << 16)];
    for (offset, bytes) in fields {
        let room = block.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()));
        room.ok_or_else(|| Error::invalid("an argument lies outside the argument block"))?.copy_from_slice(&bytes);
    }
    Ok(block)
}
