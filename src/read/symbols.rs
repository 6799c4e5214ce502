//! Globals and the heads of functions, with their names and linkage.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Attribute, Error, Function, Global, Linkage, Name, Result, Type, TypeKind, Value};
use spirula_spv as spv;
use spv::{decoration, execution_mode, function_control, function_parameter_attribute as parameter, storage_class};

use super::annotations::Remark;
use super::control_flow::Definition;
use super::decode::{DecodedOperand, Instruction, malformed, text};
use super::reader::{Entry, Reader, Typed, defined_twice, not_a};

const FUNCTION_CONTROLS: &[(u32, &str)] = &[
    (function_control::Inline, "alwaysinline"),
    (function_control::DontInline, "noinline"),
    (function_control::Pure, "readonly"),
    (function_control::Const, "readnone"),
    (function_control::OptNoneEXT, "optnone"),
];

const PARAMETER_ATTRIBUTES: &[(u32, &str)] = &[
    (parameter::Zext, "zeroext"),
    (parameter::Sext, "signext"),
    (parameter::ByVal, "byval"),
    (parameter::Sret, "sret"),
    (parameter::NoAlias, "noalias"),
    (parameter::NoCapture, "nocapture"),
    (parameter::NoWrite, "readonly"),
    (parameter::NoReadWrite, "readnone"),
];

#[derive(Default)]
pub(super) struct Symbols {
    names: FxHashMap<u32, Name>,
    /// All names that are given out, or that entry points and linkage will ask for.
    taken: FxHashSet<Name>,
    entry_points: FxHashSet<u32>,
    entry_names: FxHashSet<Name>,
    functions: FxHashSet<u32>,
    /// The ids that were used as functions, with the offsets of the uses.
    uses: Vec<(u32, usize)>,
}

impl Symbols {
    pub(super) fn reserve(&mut self, name: Name) {
        self.taken.insert(name);
    }

    pub(super) fn add_entry_point(&mut self, id: u32, name: Name, offset: usize) -> Result<()> {
        if !self.entry_points.insert(id) {
            return Err(Error::unsupported(format!("%{id} is an entry point under two names")));
        }
        if !self.entry_names.insert(name) {
            return Err(Error::invalid("two entry points have one name"));
        }
        self.reserve(name);
        self.names.insert(id, name);
        self.uses.push((id, offset));
        Ok(())
    }

    /// Checks that all that was used as a function has turned out to be one.
    pub(super) fn check_functions(&self) -> Result<(), (Error, usize)> {
        match self.uses.iter().find(|(id, _)| !self.functions.contains(id)) {
            Some(&(id, offset)) => Err((not_a(id, "function, nor a value that is defined before this use"), offset)),
            None => Ok(()),
        }
    }
}

fn parameter_attribute(remark: &Remark<'_>) -> Option<&'static str> {
    let (decoration::FuncParamAttr, &[DecodedOperand::Enum(_, kind)]) = (remark.kind, &remark.operands[..]) else {
        return None;
    };
    PARAMETER_ATTRIBUTES.iter().find(|row| row.0 == kind).map(|row| row.1)
}

impl Reader<'_> {
    /// The name and the linkage type under which other modules know `id`.
    ///
    /// The Khronos translator exports a kernel's code under the name of the entry point that wraps it. Symbols have
    /// one name space here, so that function becomes internal.
    fn linkage_of(&self, id: u32) -> Option<(Name, u32)> {
        let &[DecodedOperand::Text(words), DecodedOperand::Enum(_, kind)] =
            self.annotations.find(id, decoration::LinkageAttributes)?
        else {
            return None;
        };
        let name = Some(text(words)).filter(|name| !name.is_empty()).map(|name| self.cx.name(&name))?;
        (!self.symbols.entry_names.contains(&name)).then_some((name, kind))
    }

    fn symbol_name(&mut self, id: u32) -> Name {
        if let Some(&name) = self.symbols.names.get(&id) {
            return name;
        }
        let name = self.linkage_of(id).map(|(name, _)| name).unwrap_or_else(|| {
            let stem = self.annotations.name(id).filter(|name| !name.starts_with("llvm."));
            let mut text = stem.unwrap_or_else(|| format!("unnamed.{id}"));
            while !self.symbols.taken.insert(self.cx.name(&text)) {
                text = format!("{text}.{id}");
            }
            self.cx.name(&text)
        });
        self.symbols.names.insert(id, name);
        name
    }

    fn linkage(&self, id: u32) -> Linkage {
        match self.linkage_of(id) {
            _ if self.symbols.entry_points.contains(&id) => Linkage::External,
            Some((_, spv::linkage_type::LinkOnceODR)) => Linkage::LinkOnce,
            Some(_) => Linkage::External,
            None => Linkage::Internal,
        }
    }

    /// The address of the function `id`, which may be defined later.
    pub(super) fn function_address(&mut self, id: u32) -> Value {
        if !self.symbols.functions.contains(&id) {
            self.symbols.uses.push((id, self.offset));
        }
        self.cx.address(Type::PTR, self.symbol_name(id))
    }

    /// The type and the first value of a variable.
    pub(super) fn variable(&self, instruction: &Instruction<'_>) -> Result<(Type, Option<Value>)> {
        let (ty, initializer) = match (instruction.grammar.kind, &instruction.operands[..]) {
            (spv::UntypedVariableKHR, [_, DecodedOperand::Id(ty), rest @ ..]) => (self.data_type(*ty)?, rest.first()),
            (_, operands) => (self.required_pointee(instruction.result_type)?, operands.get(1)),
        };
        match initializer.map(|operand| self.value(operand)).transpose()? {
            Some(value) if self.type_of(value) != ty => Err(Error::invalid("its initializer is not of its type")),
            initializer => Ok((ty, initializer)),
        }
    }

    pub(super) fn read_global(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (cx, id, type_id) = (self.cx, instruction.result, instruction.result_type);
        let ((ty, initializer), pointer_type) = (self.variable(instruction)?, self.any_type(type_id)?);
        let TypeKind::Pointer(space) = cx.type_kind(pointer_type) else { return Err(not_a(type_id, "pointer type")) };
        let storage = spv::storage_of_space(space);
        let mut global = Global::new(self.symbol_name(id), ty, pointer_type);
        let is_marked_constant = self.annotations.find(id, decoration::Constant).is_some();
        global.is_constant = is_marked_constant || storage == Some(storage_class::UniformConstant);
        global.location = self.location();
        global.attributes = self.decorated_memory(id, Attribute::EMPTY, |each| each.kind == decoration::Constant)?;
        if let Some(&[DecodedOperand::Enum(enumeration, value)]) = self.annotations.find(id, decoration::BuiltIn) {
            // The passes know a builtin variable by this name.
            global.name = cx.name(&format!("__spirv_BuiltIn{}", enumeration.get(value).map_or("", |each| each.name)));
            global.attributes = spv::decorate(cx, Attribute::EMPTY, &[decoration::BuiltIn, value]);
            global.is_constant = true;
        } else if !matches!(self.linkage_of(id), Some((_, spv::linkage_type::Import))) {
            global.linkage = self.linkage(id);
            // Drivers clear program-scope variables, and the modules that are written for them count on it.
            let is_handle = matches!(cx.type_kind(ty), TypeKind::Dialect(..));
            let default =
                if storage == Some(storage_class::CrossWorkgroup) && !is_handle { cx.zero(ty) } else { cx.undef(ty) };
            global.initializer = initializer.or(Some(default));
        }
        self.define(id, Entry::Constant(Typed { value: global.address(cx), type_id }, self.extent(&[], 1)?))?;
        let shape = |global: &Global| (global.ty, global.pointer_type, global.attributes, global.initializer.is_some());
        match self.module.global(global.name) {
            Some(earlier) if global.initializer.is_none() && shape(earlier) == shape(&global) => Ok(()),
            _ => self.module.add_global(global),
        }
    }

    pub(super) fn start_function(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (cx, id) = (self.cx, instruction.result);
        let &[DecodedOperand::Enum(_, control), DecodedOperand::Id(type_id)] = &instruction.operands[..] else {
            return Err(malformed("it needs a control mask and a type"));
        };
        let (ty, result) = (self.any_type(type_id)?, self.any_type(instruction.result_type)?);
        if !matches!(cx.type_kind(ty), TypeKind::Function { result: returned, .. } if returned == result) {
            return Err(not_a(type_id, "function type with this result"));
        }
        if self.entries.contains_key(&id) || !self.symbols.functions.insert(id) {
            return Err(defined_twice(id));
        }
        let mut function = Function::new(self.symbol_name(id), ty);
        (function.linkage, function.location) = (self.linkage(id), self.location());
        function.is_kernel = self.symbols.entry_points.contains(&id);
        if function.is_kernel && (result != Type::VOID || cx.text(function.name).is_empty()) {
            return Err(Error::invalid("an entry point needs a name, and must not return a value"));
        }
        let controls = FUNCTION_CONTROLS.iter().filter(|row| control & row.0 != 0);
        let mut attributes: Vec<_> = controls.map(|row| (row.1, Attribute::UNIT)).collect();
        let extensions = self.parameter_attributes(id, instruction.result_type)?;
        attributes.extend((extensions != Attribute::EMPTY).then_some(("result", extensions)));
        let mut modes = Vec::new();
        for mode in self.annotations.modes(id).iter().filter(|_| function.is_kernel) {
            match mode.kind {
                execution_mode::ContractionOff | execution_mode::FPFastMathDefault => {
                    self.contraction.forbid(function.name)
                }
                _ => modes.push(self.remark_attribute(mode)?),
            }
        }
        attributes.extend((!modes.is_empty()).then(|| ("spv.execution_modes", cx.array_attribute(&modes))));
        function.attributes =
            self.decorated(id, cx.dictionary(&attributes), |each| parameter_attribute(each).is_some())?;
        self.definition = Some(Definition::new(function));
        Ok(())
    }

    /// The attributes that the decorations `FuncParamAttr` of a parameter or result of the type `type_id` stand for.
    fn parameter_attributes(&self, id: u32, type_id: u32) -> Result<Attribute> {
        let keys = self.annotations.decorations(id).iter().filter_map(parameter_attribute);
        let entries = keys.map(|key| match key {
            "byval" | "sret" => Ok((key, self.cx.type_attribute(self.required_pointee(type_id)?))),
            _ => Ok((key, Attribute::UNIT)),
        });
        Ok(self.cx.dictionary(&entries.collect::<Result<Vec<_>>>()?))
    }

    /// The attributes of a parameter. Its `pointee` keeps what the opaque pointer loses.
    pub(super) fn parameter(&self, instruction: &Instruction<'_>) -> Result<Attribute> {
        let (cx, id) = (self.cx, instruction.result);
        let mut attributes = self.named(id, self.parameter_attributes(id, instruction.result_type)?);
        if let Some(pointee) = self.pointee(instruction.result_type) {
            attributes = cx.with(attributes, "pointee", cx.type_attribute(pointee));
        }
        self.decorated_memory(id, attributes, |each| parameter_attribute(each).is_some())
    }

    pub(super) fn add_function(&mut self, mut function: Function) -> Result<()> {
        if function.body.is_none() {
            if function.is_kernel {
                return Err(Error::invalid("an entry point has no blocks"));
            }
            function.linkage = Linkage::External;
            if self.module.function(function.name).is_some_and(|earlier| earlier.ty == function.ty) {
                return Ok(());
            }
        }
        self.module.add_function(function)
    }
}
