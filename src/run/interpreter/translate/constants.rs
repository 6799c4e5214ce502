//! Constants, which are put in their registers before a frame starts, and the objects of symbols.

use std::rc::Rc;

use spirula_core::{Attribute, AttributeKind, ConstantKind, Error, Global, Name, Result, Type, TypeKind, Value};
use spirula_llvm::space;
use spirula_spv::{self as spv, built_in, decoration, storage_class};

use super::{Frame, Operation, Translator, malformed};
use crate::run::interpreter::fault::Stop;
use crate::run::interpreter::machine::Input;
use crate::run::interpreter::memory::{Contents, ObjectId, Piece, Space};
use crate::run::interpreter::picture::sampler_bits;
use crate::run::interpreter::word::{Origin, Register, Word, mask};

impl Translator<'_> {
    /// A new register that holds the constant `value`.
    pub(super) fn constant(&mut self, value: Value) -> Result<Register> {
        let constant = self.cx.constant(value).ok_or_else(malformed)?;
        let register = self.temporary(constant.ty)?;
        match constant.kind {
            ConstantKind::Null => {}
            ConstantKind::Bits(bits) => self.preset(register, Word::of(bits)),
            ConstantKind::WideBits(digits) => {
                let words = self.frame.words[register.start..].iter_mut();
                words.zip(digits).for_each(|(word, &bits)| *word = Word::of(bits));
            }
            ConstantKind::Composite(members) => self.assemble(register, members)?,
            ConstantKind::Address(name) => {
                let object = self.object_of(name)?;
                self.preset(register, Word::of(self.machine.memory.objects[object].address));
            }
            ConstantKind::Expression { kind, flags, attributes, operands } => {
                self.expression(&Operation { kind, flags, attributes, operands, result: register, intrinsic: "" })?;
            }
            _ => self.leave_undefined(register)?,
        }
        Ok(register)
    }

    pub(super) fn constant_bits(&mut self, value: Value) -> Result<u64> {
        match self.cx.bits(value) {
            Some(bits) => Ok(bits),
            None => {
                self.register(value).map(|register| self.frame.words.get(register.start).map_or(0, |word| word.bits))
            }
        }
    }

    /// A new register with `bits` in each lane.
    pub(super) fn number(&mut self, ty: Type, bits: u64) -> Result<Register> {
        let register = self.temporary(ty)?;
        register.each_lane().for_each(|lane| self.preset(lane, Word::of(bits & mask(lane.format.width))));
        Ok(register)
    }

    pub(super) fn leave_undefined(&mut self, register: Register) -> Result<()> {
        let footprint = self.footprint(register)?;
        for (word, (piece, _)) in self.frame.words[register.start..].iter_mut().zip(&footprint.pieces) {
            *word = Word::undefined(piece.width, Origin::OPEN);
        }
        Ok(())
    }

    fn assemble(&mut self, whole: Register, members: &[Value]) -> Result<()> {
        for (index, &member) in (0..).zip(members) {
            let (to, from) = (self.member(whole, index)?, self.register(member)?);
            self.frame.words.copy_within(from.start..from.start + from.words, to.start);
        }
        Ok(())
    }

    fn expression(&mut self, operation: &Operation<'_>) -> Result<()> {
        let bits = match operation.kind {
            spv::SpecConstantComposite => return self.assemble(operation.result, operation.operands),
            spv::SpecConstant | spv::SpecConstantTrue | spv::SpecConstantFalse => {
                let id = self.decoration(operation.attributes, decoration::SpecId);
                match (id.and_then(|id| self.bindings.spec_constants.get(&id)), operation.operands) {
                    (Some(&bits), _) => bits,
                    (None, &[default]) => self.constant_bits(default)?,
                    (None, _) => (operation.kind == spv::SpecConstantTrue).into(),
                }
            }
            spv::ConstantSampler => {
                let addressing = self.literal(operation, 0)?;
                sampler_bits(addressing, self.literal(operation, 1)? != 0, self.literal(operation, 2)? != 0)
            }
            _ => return self.run_at_once(operation),
        };
        self.preset(operation.result, Word::of(bits));
        Ok(())
    }

    /// Translates an operation on constants, runs it in the frame's first contents, and drops its instructions.
    fn run_at_once(&mut self, operation: &Operation<'_>) -> Result<()> {
        let first = self.code.len();
        let translated = self.operation(operation);
        let code = self.code.split_off(first);
        translated?;
        std::mem::swap(&mut self.machine.item.registers, &mut self.frame.words);
        self.machine.item.next = first as u32 + 1;
        let outcome = code.iter().try_for_each(|instruction| (instruction.action)(self.machine));
        std::mem::swap(&mut self.machine.item.registers, &mut self.frame.words);
        outcome.map_err(|stop| if let Stop::Fault(fault) = stop { fault.error } else { malformed() })
    }

    /// The first operand of the decoration `wanted`.
    pub(super) fn decoration(&self, attributes: Attribute, wanted: u32) -> Option<u32> {
        self.cx.as_int(*spv::find_decoration(self.cx, attributes, wanted)?.first()?).map(|number| number as u32)
    }

    /// The alignment of a variable of `ty`. SPIR-V's decoration can only raise it.
    pub(super) fn variable_alignment(&mut self, attributes: Attribute, ty: Type) -> Result<u64> {
        let natural = self.layout.align(self.cx, self.plain_type(ty)?);
        let decorated = self.decoration(attributes, decoration::Alignment).map_or(1, u64::from);
        let stated = self.cx.get_int(attributes, "align").map_or(natural, |align| align as u64);
        Ok(stated.max(decorated).clamp(1, 1 << 32).next_power_of_two())
    }

    /// Presets `register` with the value at the start of `object`.
    pub(super) fn read_constant(&mut self, register: Register, object: ObjectId) -> Result<()> {
        let (footprint, contents) = (self.footprint(register)?, &self.machine.memory.objects[object].contents);
        if footprint.size > contents.bytes.len() as u64 {
            return Err(malformed());
        }
        for (word, &(piece, _)) in self.frame.words[register.start..].iter_mut().zip(&footprint.pieces) {
            *word = contents.read(0, piece, 0);
        }
        Ok(())
    }

    /// The object of a symbol. The first time, it also notes that the symbol is needed.
    pub(super) fn object_of(&mut self, name: Name) -> Result<ObjectId> {
        if let Some(&object) = self.symbols.get(&name) {
            return Ok(object);
        }
        let label = format!("`@{}`", self.cx.text(name));
        let object = match (self.module.function_index(name), self.module.global(name)) {
            (Some(index), _) => {
                self.pending.push(name);
                self.machine.memory.add(&label, Space::Function(index), Vec::new())?
            }
            (None, Some(global)) => self.place_global(global, &label)?,
            (None, None) => return Err(malformed()),
        };
        self.symbols.insert(name, object);
        Ok(object)
    }

    fn place_global(&mut self, global: &Global, label: &str) -> Result<ObjectId> {
        let cx = self.cx;
        let storage = match cx.type_kind(global.pointer_type) {
            TypeKind::TypedPointer(storage, _) => storage,
            TypeKind::Pointer(space::PRIVATE) => storage_class::CrossWorkgroup,
            TypeKind::Pointer(space) => spv::storage_of_space(space).unwrap_or(storage_class::CrossWorkgroup),
            _ => return Err(malformed()),
        };
        if let Some(variable) = self.decoration(global.attributes, decoration::BuiltIn) {
            return self.place_built_in(global.ty, variable, label);
        }
        let binding = self.decoration(global.attributes, decoration::Binding);
        let supplied = match storage {
            storage_class::PushConstant => Some(&self.bindings.push_constants),
            _ => binding.and_then(|binding| self.bindings.descriptors.get(&binding)),
        };
        if let Some(bytes) = supplied {
            return self.machine.memory.add(label, Space::Constant, bytes.clone());
        }
        let space = match storage {
            storage_class::Workgroup => Space::Local,
            _ if global.initializer.is_none() => {
                return Err(Error::unsupported(format!("{label} is used, which the module does not define")));
            }
            storage_class::Private => Space::Replicated,
            _ if global.is_constant || storage == storage_class::UniformConstant => Space::Constant,
            _ => Space::Global,
        };
        let size = match cx.get(global.attributes, "vulkan.size").map(|size| cx.attribute_kind(size)) {
            Some(AttributeKind::Constant(size)) => self.constant_bits(size)?,
            _ => self.size_of(global.ty)?,
        };
        // The host chooses no alignment for what it sizes, so that gets the most that a type can need.
        let least = if cx.get(global.attributes, "vulkan.size").is_some() { 128 } else { 1 };
        let align = self.variable_alignment(global.attributes, global.ty)?.max(least);
        self.pending.push(global.name);
        self.machine.memory.allocate(Rc::from(label), space, size, align)
    }

    fn place_built_in(&mut self, ty: Type, variable: u32, label: &str) -> Result<ObjectId> {
        let shape = self.shape_at(ty, 0)?;
        if self.machine.geometry.built_in(variable, 0).is_none() || shape.words != shape.lanes {
            let name = built_in::ENUMERATION.get(variable).map_or("", |enumerant| enumerant.name);
            return Err(Error::unsupported(format!("the interpreter has no built-in variable `{name}` of this type")));
        }
        let bytes = vec![0; self.size_of(ty)? as usize];
        let object = self.machine.memory.add(label, Space::Constant, bytes)?;
        let lane_bytes = shape.format.width.div_ceil(8) as usize;
        self.machine.inputs.push(Input { object, built_in: variable, lanes: shape.lanes, lane_bytes });
        Ok(object)
    }

    /// Gives a global its first value. Padding is zero, and an undefined initializer leaves it uninitialised.
    pub(super) fn initialize(&mut self, name: Name) -> Result<()> {
        (self.frame, self.body, self.op) = (Frame::default(), None, None);
        let (object, initializer) =
            (self.symbols[&name], self.module.global(name).and_then(|global| global.initializer));
        if let Some(value) = initializer.filter(|&value| !self.cx.is_undefined(value)) {
            let contents = &mut self.machine.memory.objects[object].contents;
            *contents = Contents::of(vec![0; contents.bytes.len()]);
            self.write_initializer(object, value, 0)?;
        }
        let placed = &self.machine.memory.objects[object];
        match placed.space {
            Space::Local => self.machine.locals.push((object, placed.contents.clone())),
            Space::Replicated => self.machine.replicated.push((object, placed.contents.clone())),
            _ => {}
        }
        Ok(())
    }

    fn write_initializer(&mut self, object: ObjectId, value: Value, offset: u64) -> Result<()> {
        let constant = self.cx.constant(value).ok_or_else(malformed)?;
        let ty = self.plain_type(constant.ty)?;
        match constant.kind {
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => {}
            ConstantKind::Composite(members) if self.cx.lanes(ty).is_none() => {
                for (index, &member) in (0..).zip(members) {
                    self.write_initializer(object, member, offset + self.offset_of(ty, index))?;
                }
            }
            // A long table would otherwise take a register for each number in it.
            ConstantKind::Bits(bits) => {
                let piece = Piece { offset: 0, shift: 0, width: self.cx.scalar_width(ty).unwrap_or(64).min(64) };
                self.machine.memory.objects[object].contents.write(offset as usize, piece, Word::of(bits));
            }
            _ => {
                let register = self.register(value)?;
                let footprint = self.footprint(register)?;
                let contents = &mut self.machine.memory.objects[object].contents;
                for (&word, &(piece, _)) in self.frame.words[register.start..].iter().zip(&footprint.pieces) {
                    contents.write(offset as usize, piece, word);
                }
            }
        }
        Ok(())
    }
}
