//! Constants, specialisation constants and the operations on them.

use spirula_core::{Attribute, BigUint, ConstantKind, Error, Flags, OpKind, Result, Type, Value};
use spirula_spv as spv;

use super::decode::{DecodedOperand, Instruction, malformed};
use super::reader::{Entry, Reader, Typed};

impl Reader<'_> {
    pub(super) fn read_constant(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (cx, kind, operands) = (self.cx, instruction.grammar.kind, &instruction.operands[..]);
        let (id, ty) = (instruction.result, self.data_type(instruction.result_type)?);
        let is_replicated = matches!(kind, spv::ConstantCompositeReplicateEXT | spv::SpecConstantCompositeReplicateEXT);
        let copies = if is_replicated { cx.member_count(ty).unwrap_or(1) } else { 1 };
        let extent = self.extent(operands, copies)?;
        let value = match (kind, operands) {
            (spv::Undef, _) => cx.undef(ty),
            (spv::ConstantNull, _) => cx.zero(ty),
            (spv::Constant | spv::ConstantTrue | spv::ConstantFalse, _) => self.scalar(kind, ty, operands)?,
            (spv::SpecConstant | spv::SpecConstantTrue | spv::SpecConstantFalse, _) => {
                let default = self.scalar(kind, ty, operands)?;
                match self.annotations.find(id, spv::decoration::SpecId) {
                    Some(_) => self.specialisable(id, ty, default)?,
                    None => default,
                }
            }
            (spv::ConstantComposite | spv::SpecConstantComposite, _) => {
                self.composite(ty, &operands.iter().map(|member| self.value(member)).collect::<Result<Vec<_>>>()?)?
            }
            (_, [member]) if is_replicated => {
                self.unfold(copies)?;
                self.composite(ty, &vec![self.value(member)?; copies as usize])?
            }
            (spv::ConstantFunctionPointerINTEL, &[DecodedOperand::Id(function)]) => self.function_address(function),
            (spv::ConstantSampler | spv::ConstantPipeStorage, _) => cx.expression(kind, ty, &self.operands(operands)?),
            (spv::SpecConstantOp, [DecodedOperand::Operation(operation), operands @ ..]) => {
                let value = self.read_operation(instruction, operation.kind, operands)?;
                value.ok_or_else(|| malformed("its operation has no result"))?
            }
            _ => return Err(Error::unsupported("it cannot stand outside a function")),
        };
        if self.type_of(value) != ty {
            return Err(Error::invalid("its operands do not fit its type"));
        }
        self.define(id, Entry::Constant(Typed { value, type_id: instruction.result_type }, extent))
    }

    fn scalar(&self, kind: OpKind, ty: Type, operands: &[DecodedOperand<'_>]) -> Result<Value> {
        let cx = self.cx;
        match *operands {
            [] => Ok(cx.int(Type::BOOL, matches!(kind, spv::ConstantTrue | spv::SpecConstantTrue).into())),
            [DecodedOperand::Number(words, _)] if cx.lanes(ty).is_none() && cx.scalar_width(ty).is_some() => {
                Ok(self.number(ty, words))
            }
            _ => Err(Error::invalid("its type is not a number's")),
        }
    }

    /// The number of the scalar type `ty` whose words are `words`, lowest first.
    pub(super) fn number(&self, ty: Type, words: &[u32]) -> Value {
        match *words {
            [low] => self.cx.int(ty, low.into()),
            [low, high] => self.cx.int(ty, u64::from(high) << 32 | u64::from(low)),
            _ => self.cx.big_int(ty, &BigUint::from_slice(words)),
        }
    }

    fn specialisable(&self, id: u32, ty: Type, default: Value) -> Result<Value> {
        if self.type_of(default) != ty {
            return Err(Error::invalid("its type is not the boolean"));
        }
        let (kind, flags, attributes) =
            (spv::SpecConstant, Flags::empty(), self.decorated(id, Attribute::EMPTY, |_| false)?);
        Ok(self.cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands: &[default] }))
    }

    fn composite(&self, ty: Type, members: &[Value]) -> Result<Value> {
        let cx = self.cx;
        let fits = cx.member_count(ty) == Some(members.len() as u64)
            && (0..).zip(members).all(|(index, &member)| cx.member_type(ty, index) == Some(self.type_of(member)));
        if !fits {
            return Err(Error::invalid("its constituents do not fit its type"));
        }
        let kinds = members.iter().filter_map(|&member| match cx.constant_kind(member)? {
            ConstantKind::Expression { kind, .. } => Some(kind),
            _ => None,
        });
        let is_specialisable = |kind| kind == spv::SpecConstant || kind == spv::SpecConstantComposite;
        let is_specialised = kinds.clone().next().is_some() && kinds.clone().all(is_specialisable);
        Ok(if is_specialised {
            cx.expression(spv::SpecConstantComposite, ty, members)
        } else {
            cx.composite(ty, members)
        })
    }
}
