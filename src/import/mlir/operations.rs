//! Operations: their kinds, operands and attributes.

use smallvec::SmallVec;
use spirula_core::{Attribute, Error, Flags, OpKind, Result, Type, Value};
use spirula_llvm as llvm;

use super::handles::{self, Operation, TypeClass};
use super::{Importer, malformed};
use crate::import::common::{self, ATOMIC_OPERATIONS, ORDERINGS};

/// These two are indexed by MLIR's enumerations.
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"];

/// In `rawConstantIndices`, an index that is an operand.
const DYNAMIC_INDEX: i64 = i32::MIN as i64;

pub(super) type Operands = SmallVec<[Value; 4]>;

/// How the operations of one name are imported.
#[derive(Clone, Copy)]
pub(super) enum Translation<'s> {
    /// As the operation of the `llvm` dialect with the same name.
    Llvm(OpKind),
    /// As it is, into a registered dialect.
    Users(OpKind),
    Intrinsic(&'s str),
    NamedIntrinsic,
    Constant,
    Undef,
    Poison,
    Zero,
    Address,
    /// What is left of a conversion around a user's operation.
    Cast,
}

pub(super) enum Imported {
    Op {
        kind: OpKind,
        flags: Flags,
        attributes: Attribute,
        operands: Operands,
    },
    /// The result is a constant, or a value that is already there.
    Value(Value),
    Nothing,
}

impl<'s> Importer<'_, 's> {
    /// `None` for an operation that is left out.
    pub(super) fn form(&mut self, operation: Operation<'s>) -> Result<Option<Translation<'s>>> {
        let name = operation.name();
        if let Some(&known) = self.forms.get(name) {
            return Ok(Some(known));
        }
        let form = match (name, name.strip_prefix("llvm.intr."), self.cx.find_op(name)) {
            (_, Some(stem), _) if common::is_left_out_intrinsic(stem) => return Ok(None),
            (_, Some(stem), _) => Translation::Intrinsic(stem),
            (_, _, Some(kind)) if llvm::DIALECT.contains(kind) => Translation::Llvm(kind),
            (_, _, Some(kind)) => Translation::Users(kind),
            ("llvm.call_intrinsic", ..) => Translation::NamedIntrinsic,
            ("llvm.mlir.constant", ..) => Translation::Constant,
            ("llvm.mlir.undef", ..) => Translation::Undef,
            ("llvm.mlir.poison", ..) => Translation::Poison,
            ("llvm.mlir.zero", ..) => Translation::Zero,
            ("llvm.mlir.addressof" | "llvm.dso_local_equivalent", ..) => Translation::Address,
            ("builtin.unrealized_conversion_cast", ..) => Translation::Cast,
            _ => return Err(self.refusal(name)),
        };
        self.forms.insert(name, form);
        Ok(Some(form))
    }

    fn refusal(&self, name: &str) -> Error {
        match name {
            "llvm.inline_asm" => common::inline_assembly(),
            "llvm.invoke" | "llvm.landingpad" | "llvm.resume" => common::exceptions(),
            "llvm.blockaddress" | "llvm.blocktag" | "llvm.indirectbr" => common::computed_goto(),
            "llvm.va_arg" => common::variadic_arguments(),
            _ if self.is_users(name) => {
                let known = self.cx.dialects().iter().flat_map(|dialect| dialect.ops()).map(|(_, info)| info.name());
                Error::invalid(format!("its dialect has no operation `{name}`")).with_suggestion(name, known)
            }
            _ => Error::unsupported(format!("there is no lowering for `{name}`"))
                .with_help("lower it to the LLVM dialect first, or register its dialect with `Compiler::with_dialect`"),
        }
    }

    pub(super) fn result_type(&mut self, operation: Operation<'s>) -> Result<Type> {
        self.ty(operation.results().next().ok_or_else(|| malformed("result"))?.ty())
    }

    /// `operands` are those of `operation`, without the arguments of its successors.
    pub(super) fn operation(
        &mut self,
        operation: Operation<'s>,
        form: Translation<'s>,
        operands: Operands,
    ) -> Result<Imported> {
        let cx = self.cx;
        Ok(Imported::Value(match form {
            Translation::Llvm(llvm::Call) => return self.call(operation, operands),
            Translation::Llvm(kind) => return self.llvm_operation(operation, kind, operands),
            Translation::Users(kind) => {
                if kind == spirula_spv::FConvert
                    && let Some(intrinsic) = super::small_floats::import_conversion(cx, operation, &operands)
                {
                    return Ok(intrinsic);
                }
                return Ok(Imported::Op {
                    kind,
                    flags: Flags::empty(),
                    attributes: self.all_attributes(operation)?,
                    operands,
                });
            }
            Translation::Intrinsic(stem) => return self.intrinsic_operation(operation, stem, operands),
            Translation::NamedIntrinsic => {
                let name = operation
                    .attribute("intrin")
                    .and_then(handles::Attribute::text)
                    .ok_or_else(|| malformed("name"))?;
                return self.intrinsic_call(operation, &name, operands);
            }
            Translation::Constant => {
                let ty = self.result_type(operation)?;
                self.constant(operation.attribute("value").ok_or_else(|| malformed("value"))?, ty)?
            }
            Translation::Undef => cx.undef(self.result_type(operation)?),
            Translation::Poison => cx.poison(self.result_type(operation)?),
            Translation::Zero => cx.zero(self.result_type(operation)?),
            Translation::Address => {
                let name = operation.attribute("global_name").or_else(|| operation.attribute("function_name"));
                self.symbol(name.and_then(handles::Attribute::symbol).ok_or_else(|| malformed("symbol"))?)?
            }
            Translation::Cast => self.cast(operation, &operands)?,
        }))
    }

    /// A cast is no operation if both types are imported alike, or if it gives a user's operation a memref, which is
    /// then the memref's descriptor.
    fn cast(&mut self, cast: Operation<'s>, operands: &[Value]) -> Result<Value> {
        if let ([from], [to], &[value]) =
            (&cast.operands().collect::<Vec<_>>()[..], &cast.results().collect::<Vec<_>>()[..], operands)
        {
            let is_descriptor =
                matches!((from.ty().class(), to.ty().class()), (TypeClass::Struct { .. }, TypeClass::MemRef));
            if is_descriptor || self.ty(from.ty())? == self.ty(to.ty())? {
                return Ok(value);
            }
        }
        Err(Error::unsupported("a conversion between types was left unfinished")
            .with_help("finish lowering its operand and its uses"))
    }

    fn call(&mut self, call: Operation<'s>, mut operands: Operands) -> Result<Imported> {
        if let Some(name) = call.attribute("callee").and_then(handles::Attribute::symbol) {
            if name.starts_with(b"llvm.") && !self.symbols.contains_key(name) {
                return self.intrinsic_call(call, &String::from_utf8_lossy(name), operands);
            }
            operands.insert(0, self.symbol(name)?);
        }
        if let Some(&tag) =
            call.attribute("op_bundle_tags").and_then(handles::Attribute::items).unwrap_or_default().first()
        {
            return Err(common::operand_bundle(&tag.text().unwrap_or_default()));
        }
        let parameters = self.parameter_attributes(call, "arg_attrs", &["byval", "sret"])?;
        let attributes = common::with_parameters(self.cx, Attribute::EMPTY, &parameters);
        Ok(Imported::Op { kind: llvm::Call, flags: self.flags(call), attributes, operands })
    }

    fn llvm_operation(&mut self, operation: Operation<'s>, kind: OpKind, mut operands: Operands) -> Result<Imported> {
        let cx = self.cx;
        let keyword = |key, table: &[&str]| {
            let word = operation.number(key).and_then(|index| table.get(index as usize));
            word.map(|word| cx.str_attribute(word)).ok_or_else(|| malformed(key))
        };
        let numbers =
            |key| operation.attribute(key).and_then(handles::Attribute::numbers).ok_or_else(|| malformed(key));
        let mut entries = SmallVec::<[(&str, Attribute); 4]>::new();
        match kind {
            llvm::ICmp => entries.push(("predicate", keyword("predicate", &INTEGER_PREDICATES)?)),
            llvm::FCmp => entries.push(("predicate", keyword("predicate", &FLOAT_PREDICATES)?)),
            llvm::ShuffleVector => entries.push(("mask", self.numbers(&numbers("mask")?))),
            llvm::ExtractValue | llvm::InsertValue => entries.push(("indices", self.numbers(&numbers("position")?))),
            llvm::Alloca => entries.push(("element", cx.type_attribute(self.type_in(operation, "elem_type")?))),
            llvm::GetElementPtr => {
                entries.push(("element", cx.type_attribute(self.type_in(operation, "elem_type")?)));
                let mut dynamic = std::mem::take(&mut operands).into_iter();
                for index in [DYNAMIC_INDEX].into_iter().chain(numbers("rawConstantIndices")?) {
                    let index =
                        if index == DYNAMIC_INDEX { dynamic.next() } else { Some(cx.signed_int(Type::I32, index)) };
                    operands.push(index.ok_or_else(|| malformed("list of indices"))?);
                }
            }
            llvm::Store => operands.reverse(),
            llvm::AtomicRmw => entries.push(("operation", keyword("bin_op", &ATOMIC_OPERATIONS)?)),
            llvm::CmpXchg => {
                entries.push(("ordering", keyword("success_ordering", &ORDERINGS)?));
                entries.push(("failure_ordering", keyword("failure_ordering", &ORDERINGS)?));
            }
            llvm::Switch => self.cases(operation, &mut operands)?,
            _ => {}
        }
        match kind {
            llvm::Alloca | llvm::Load | llvm::Store | llvm::AtomicRmw | llvm::CmpXchg | llvm::Fence => {
                if operation.number("ordering").is_some_and(|ordering| ordering != 0) {
                    entries.push(("ordering", keyword("ordering", &ORDERINGS)?));
                }
                let scope = operation.attribute("syncscope").and_then(handles::Attribute::text);
                entries.extend(
                    scope.filter(|scope| !scope.is_empty()).map(|scope| ("syncscope", cx.str_attribute(&scope))),
                );
                let align = operation.number("alignment").filter(|&align| align != 0);
                entries.extend(align.map(|align| ("align", cx.int_attribute(align))));
                let units = [("volatile_", "volatile"), ("nontemporal", "nontemporal"), ("weak", "weak")];
                entries.extend(
                    units.into_iter().filter(|unit| operation.has(unit.0)).map(|unit| (unit.1, Attribute::UNIT)),
                );
            }
            llvm::Br | llvm::CondBr => {
                entries.extend(
                    Some(("llvm.metadata", self.branch_metadata(operation)))
                        .filter(|entry| entry.1 != Attribute::EMPTY),
                );
            }
            _ => {}
        }
        Ok(Imported::Op { kind, flags: self.flags(operation), attributes: cx.dictionary(&entries), operands })
    }

    fn cases(&mut self, switch: Operation<'s>, operands: &mut Operands) -> Result<()> {
        let Some(values) = switch.attribute("case_values") else { return Ok(()) };
        let selector = self.ty(switch.operands().next().ok_or_else(|| malformed("selector"))?.ty())?;
        let count = switch.successors().len().saturating_sub(1) as u64;
        let cases = self.constant(values, self.cx.array_type(selector, count))?;
        operands.extend((0..count).filter_map(|index| self.cx.member(cases, index)));
        if operands[1..].iter().collect::<rustc_hash::FxHashSet<_>>().len() + 1 != operands.len() {
            return Err(Error::invalid("a switch has two cases of one value"));
        }
        Ok(())
    }
}
