//! What a row of the table of builtins says, and how its mapping makes operands.

use smallvec::SmallVec;
use spirula_core::{OpKind, Result, Value};
use spirula_spv as spv;

use super::call::{Call, Lowered};
use super::names::{self, Hole, Holes};

/// An OpenCL C builtin, or a family of them, and the instruction that it is.
pub(crate) struct Builtin {
    /// Its name, which may have holes.
    pub(crate) name: &'static str,
    pub(crate) class: Class,
    pub(crate) op: OpKind,
    pub(crate) form: Recipe,
}

impl Builtin {
    /// Its name with these numbers in the holes; `None` if a hole has no spelling for its number.
    pub(crate) fn spell(&self, holes: &Holes) -> Option<String> {
        names::spell(self.name, holes)
    }
}

/// Which overloads a row is for, by the first argument or what that points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Any,
    Float,
    /// Signed or unsigned.
    Integer,
    Signed,
    Unsigned,
    Image,
}

impl Class {
    pub(crate) fn admits(self, found: Class) -> bool {
        self == found
            || self == Class::Any
            || self == Class::Integer && matches!(found, Class::Signed | Class::Unsigned)
    }
}

/// How a call becomes its row's instruction.
#[derive(Clone, Copy)]
pub(crate) enum Recipe {
    /// The instruction, with these operands.
    Mapped(&'static [OperandSource]),
    /// A load of this `BuiltIn` variable, or of one of its dimensions.
    Variable(u32),
    /// The instruction on the arguments, plus this number.
    Offset(u32),
    /// Code around the instruction, which the function builds.
    Custom(fn(&mut Call<'_, '_>, OpKind) -> Lowered),
}

/// Where operands come from. Numbers are positions of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OperandSource {
    /// All the arguments, in order.
    Arguments,
    /// All the arguments, with each scalar copied to the result's lanes.
    Splatted,
    Argument(usize),
    /// The arguments from this one on, as a vector if there are several.
    Joined(usize),
    Word(u32),
    /// The number in a hole of the name.
    Named(Hole),
    /// A `memory_scope`, and the `Scope` to take if the call has no such argument.
    Scope(usize, u32),
    /// The semantics of a `memory_order`, or of sequential consistency, for the memory that argument 0 points to.
    Order(usize),
    /// The semantics of the fence flags in argument 0, with a `memory_order` argument or else this ordering.
    Fence(Option<usize>, u32),
    /// The scope of an OpenCL 1.2 atomic: all who can reach the memory that argument 0 points to.
    LegacyScope,
    /// The `size_t` 1.
    UnitStride,
}

impl Call<'_, '_> {
    /// What stands for a call of the builtin `row`.
    pub(super) fn lower_row(&mut self, row: &Builtin) -> Lowered {
        match row.form {
            Recipe::Mapped(mapping) => {
                let mut operands = self.map_operands(mapping)?;
                self.instruction(row.op, &mut operands)
            }
            Recipe::Variable(_) => self.read_variable(),
            Recipe::Offset(offset) => {
                let [argument] = self.exactly()?;
                self.check_types(row.op, self.result, &[argument])?;
                let value = self.builder.op(row.op, self.result, &[argument]);
                Ok(Some(self.builder.binary(spv::IAdd, value, self.cx.int(self.result, offset.into()))))
            }
            Recipe::Custom(lower) => lower(self, row.op),
        }
    }

    fn map_operands(&mut self, mapping: &[OperandSource]) -> Result<SmallVec<[Value; 8]>> {
        let (cx, count) = (self.cx, self.arguments.len());
        let mut operands = SmallVec::new();
        let mut expected = 0;
        for &operand in mapping {
            expected = expected.max(match operand {
                OperandSource::Arguments | OperandSource::Splatted | OperandSource::Joined(_) => count,
                OperandSource::Argument(last) | OperandSource::Scope(last, _) | OperandSource::Order(last) => last + 1,
                OperandSource::Fence(order, _) => order.unwrap_or(0) + 1,
                _ => 0,
            });
            match operand {
                OperandSource::Arguments => operands.extend_from_slice(self.arguments),
                OperandSource::Splatted => {
                    let shape = self.result;
                    operands.extend(self.arguments.iter().map(|&value| {
                        self.formula(|code| match code.term(value) {
                            number if number.width() > 0 => number.spread_over(shape),
                            other => other,
                        })
                    }));
                }
                OperandSource::Argument(position) => operands.push(self.argument(position)?),
                OperandSource::Joined(first) => operands.push(match self.arguments.get(first..).unwrap_or_default() {
                    lanes @ [lane, _, ..] => {
                        let ty = cx.vector_type(self.type_of(*lane), lanes.len() as u32);
                        self.formula(|code| code.op(spv::CompositeConstruct, ty, lanes))
                    }
                    _ => self.argument(first)?,
                }),
                OperandSource::Word(word) => operands.push(cx.literal(word)),
                OperandSource::Named(hole) => operands.extend(self.callee.holes.get(hole).map(|word| cx.literal(word))),
                OperandSource::Scope(position, default) => operands.push(self.scope(position, default)?),
                OperandSource::Order(position) => operands.push(self.order(position)?),
                OperandSource::Fence(position, default) => operands.push(self.fence(position, default)?),
                OperandSource::LegacyScope => operands.push(self.legacy_scope()?),
                OperandSource::UnitStride => operands.push(cx.int(self.layout.size_type(), 1)),
            }
        }
        self.require(count <= expected, "fewer arguments")?;
        Ok(operands)
    }
}
