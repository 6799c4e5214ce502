//! Turns the functions that a kernel reaches into instructions. Each instruction is a closure that has its registers,
//! sizes and primitive at hand, so running it looks nothing up.
//!
//! Each file translates one family of operations. An operation that none knows becomes an instruction that ends the
//! run, so it matters only if it is reached.

mod arithmetic;
mod atomics;
mod composites;
mod constants;
mod control;
mod groups;
mod images;
mod memory;
mod printing;
mod shapes;
mod vectors;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirula_core::{
    Attribute, Body, Context, Error, Flags, Interface, Module, Name, Op, OpKind, Region, Result, Type, Value,
};
use spirula_llvm::{self as llvm, DataLayout};

pub use self::arithmetic::is_native_intrinsic;
use self::shapes::Shapes;
use super::arguments::{Bindings, Passed};
use super::fault::{Step, Stop};
use super::machine::{Instruction, MOST_WORDS, Machine, Routine};
use super::memory::ObjectId;
use super::word::{Register, Word};

/// An operation of a body, or a constant expression.
#[derive(Clone, Copy)]
struct Operation<'a> {
    kind: OpKind,
    flags: Flags,
    attributes: Attribute,
    operands: &'a [Value],
    result: Register,
    /// The name of an intrinsic, and otherwise empty.
    intrinsic: &'a str,
}

/// Translates an operation if it is of the family, and gives whether it was.
type Family = fn(&mut Translator<'_>, &Operation<'_>) -> Result<bool>;

const FAMILIES: [Family; 8] = [
    arithmetic::translate,
    atomics::translate,
    memory::translate,
    composites::translate,
    vectors::translate,
    groups::translate,
    images::translate,
    printing::translate,
];

/// The registers of the function that is being translated.
#[derive(Default)]
struct Frame {
    words: Vec<Word>,
    registers: FxHashMap<Value, Register>,
}

struct Translator<'a> {
    cx: &'a Context,
    module: &'a Module,
    layout: &'a DataLayout,
    bindings: &'a Bindings,
    machine: &'a mut Machine,
    shapes: Shapes,
    code: Vec<Instruction>,
    /// The object of each symbol whose address has been asked for.
    symbols: FxHashMap<Name, ObjectId>,
    /// Those of them that are still to be translated or initialised.
    pending: Vec<Name>,
    /// Whether the lanes of a sub-group must keep in step from one turn of a loop to the next.
    reconverges: bool,
    frame: Frame,
    function: usize,
    body: Option<&'a Body>,
    op: Option<Op>,
}

/// The code of the kernel with this index and of all that it reaches, and a routine that calls it with its arguments.
pub fn translate(
    module: &Module,
    layout: &DataLayout,
    kernel: usize,
    bindings: &Bindings,
    machine: &mut Machine,
) -> Result<(Vec<Instruction>, Routine)> {
    let cx = module.context();
    machine.routines = module.functions().iter().map(|function| Err(cx.text(function.name).into())).collect();
    let mut bodies = module.functions().iter().filter_map(|function| function.body.as_ref());
    let mut translator = Translator {
        cx,
        module,
        layout,
        bindings,
        machine,
        shapes: Shapes::default(),
        code: Vec::new(),
        symbols: FxHashMap::default(),
        pending: Vec::new(),
        reconverges: bodies.any(|body| body.may_contain(groups::is_of_active_lanes)),
        frame: Frame::default(),
        function: kernel,
        body: None,
        op: None,
    };
    let start = translator.start(kernel)?;
    while let Some(name) = translator.pending.pop() {
        let outcome = match module.function_index(name) {
            Some(index) => translator.function(index),
            None => translator.initialize(name),
        };
        outcome.map_err(|error| error.in_symbol(cx.text(name)))?;
    }
    Ok((translator.code, start))
}

impl<'a> Translator<'a> {
    fn start(&mut self, kernel: usize) -> Result<Routine> {
        let function = &self.module.functions()[kernel];
        let mut arguments = Vec::new();
        for (&ty, &passed) in self.cx.signature(function.ty).1.iter().zip(&self.bindings.parameters) {
            let register = self.temporary(ty)?;
            match passed {
                Passed::InMemory(object) if !self.cx.is_pointer(ty) => self.read_constant(register, object)?,
                Passed::InMemory(object) => {
                    self.preset(register, Word::of(self.machine.memory.objects[object].address))
                }
                Passed::Word(bits) => self.preset(register, Word::of(bits)),
            }
            arguments.push(register);
        }
        self.object_of(function.name)?;
        self.emit(move |machine| machine.call(kernel, &arguments, Register::NONE));
        self.emit(|_| Err(Stop::Finish));
        Ok(Routine { entry: 0, parameters: Vec::new(), frame: std::mem::take(&mut self.frame).words })
    }

    fn function(&mut self, index: usize) -> Result<()> {
        let function = &self.module.functions()[index];
        let Some(body) = &function.body else { return Ok(()) };
        (self.frame, self.function, self.body, self.op) = (Frame::default(), index, Some(body), None);
        let (entry, parameters) = (self.code.len() as u32, self.all_registers(body.parameters())?);
        for (position, &parameter) in parameters.iter().enumerate() {
            memory::copy_if_by_value(self, parameter, function.parameter_attributes(self.cx, position))?;
        }
        control::translate_region(self, body, Region::ROOT, None)?;
        let frame = std::mem::take(&mut self.frame).words;
        self.machine.routines[index] = Ok(Rc::new(Routine { entry, parameters, frame }));
        Ok(())
    }

    /// Runs `translate` for `op`. If that fails, so does the run when it gets there.
    fn guarded(&mut self, op: Op, translate: impl FnOnce(&mut Self) -> Result<()>) {
        self.op = Some(op);
        if let Err(error) = translate(self) {
            self.emit(move |_| Err(error.clone().into()));
        }
    }

    fn operation_of(&mut self, body: &'a Body, op: Op) -> Result<Operation<'a>> {
        let (kind, attributes) = (body.kind(op), body.attributes(op));
        let result = body.result(op).map_or(Ok(Register::NONE), |result| self.register(result))?;
        let name = self.cx.get_str(attributes, "name").filter(|_| kind == llvm::Intrinsic);
        let (flags, operands, intrinsic) = (body.flags(op), body.operands(op), name.unwrap_or_default());
        Ok(Operation { kind, flags, attributes, operands, result, intrinsic })
    }

    /// Translates what does not transfer control.
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        for family in FAMILIES {
            if family(self, operation)? {
                return Ok(());
            }
        }
        if self.by_interface(operation)? || arithmetic::by_evaluator(self, operation)? {
            return Ok(());
        }
        let name = match operation.intrinsic {
            "" => self.cx.info(operation.kind).name().into(),
            name => format!("llvm.{name}"),
        };
        Err(Error::unsupported(format!("the interpreter cannot run `{name}`")).with_help(
            "give an operation of your own an evaluator or an interface, or lower it first; or choose a device",
        ))
    }

    /// Translates an operation of a user's dialect as the role that it is declared with.
    fn by_interface(&mut self, operation: &Operation<'_>) -> Result<bool> {
        let Some((body, op)) = self.body.zip(self.op).filter(|&(body, op)| body.kind(op) == operation.kind) else {
            return Ok(false);
        };
        match self.cx.interface(body, op) {
            Some(Interface::Select) => arithmetic::select(self, operation).map(|()| true),
            Some(interface) => memory::by_interface(self, operation, interface, body, op),
            None => Ok(false),
        }
    }

    fn emit(&mut self, action: impl Fn(&mut Machine) -> Step + 'static) {
        self.code.push(Instruction { action: Box::new(action), meeting: None, function: self.function, op: self.op });
    }

    /// Emits an instruction that sets the one word of `result`.
    fn emit_word(&mut self, result: Register, compute: impl Fn(&mut Machine) -> Result<Word, Stop> + 'static) {
        self.emit(move |machine| {
            let word = compute(machine)?;
            machine.item.set(result, word);
            Ok(())
        });
    }

    /// Emits the copies of each second register to the first, in order.
    fn emit_copies(&mut self, copies: Vec<(Register, Register)>) {
        self.emit(move |machine| {
            copies.iter().for_each(|&(to, from)| machine.item.copy(to, from));
            Ok(())
        });
    }

    /// A register that no value has.
    fn temporary(&mut self, ty: Type) -> Result<Register> {
        let register = self.shape_at(ty, self.frame.words.len())?;
        if register.start + register.words > MOST_WORDS {
            return Err(Error::limit(format!("a function's values take more than {MOST_WORDS} words")));
        }
        self.frame.words.resize(register.start + register.words, Word::ZERO);
        Ok(register)
    }

    /// Sets what the first word of `register` holds when a frame starts.
    fn preset(&mut self, register: Register, word: Word) {
        self.frame.words[register.start] = word;
    }

    fn register(&mut self, value: Value) -> Result<Register> {
        if let Some(&register) = self.frame.registers.get(&value) {
            return Ok(register);
        }
        let register = match self.body.filter(|_| !value.is_constant()) {
            Some(body) => self.temporary(body.type_of(self.cx, value))?,
            None => self.constant(value)?,
        };
        self.frame.registers.insert(value, register);
        Ok(register)
    }

    fn all_registers(&mut self, values: &[Value]) -> Result<Vec<Register>> {
        values.iter().map(|&value| self.register(value)).collect()
    }

    /// The registers of the first operands.
    fn operands<const COUNT: usize>(&mut self, operation: &Operation<'_>) -> Result<[Register; COUNT]> {
        let first = operation.operands.get(..COUNT).ok_or_else(malformed)?;
        self.all_registers(first)?.try_into().map_err(|_| malformed())
    }

    /// Operand `index`, which is a constant.
    fn literal(&mut self, operation: &Operation<'_>, index: usize) -> Result<u32> {
        let operand = operation.operands.get(index).filter(|operand| operand.is_constant()).ok_or_else(malformed)?;
        Ok(self.constant_bits(*operand)? as u32)
    }
}

fn malformed() -> Error {
    Error::unsupported("the interpreter cannot run this operation with such operands")
}
