//! Operations. Inside a function they join its current block, and outside they are constant expressions.

use smallvec::SmallVec;
use spirula_core::{Attribute, ConstantKind, Error, Flags, Op, OpKind, Result, Type, Value};
use spirula_spv as spv;

use super::decode::{DecodedOperand, Instruction, malformed};
use super::reader::Reader;

type Values = SmallVec<[Value; 8]>;

/// The operations that pass pointers along, whatever they point to.
const MOVES_POINTERS: &[OpKind] =
    &[spv::FunctionCall, spv::Select, spv::CompositeConstruct, spv::CompositeExtract, spv::CompositeInsert];

impl Reader<'_> {
    /// Reads `instruction` as the operation `kind` of `operands`, and gives its result.
    pub(super) fn read_operation(
        &mut self,
        instruction: &Instruction<'_>,
        mut kind: OpKind,
        operands: &[DecodedOperand<'_>],
    ) -> Result<Option<Value>> {
        let (cx, id) = (self.cx, instruction.result);
        let ty = if instruction.grammar.has_type { self.result_type(instruction.result_type)? } else { Type::VOID };
        if let Some(result) = self.read_memory_operation(instruction, kind, ty, operands)? {
            return Ok(result);
        }
        let mut values = self.operands(operands)?;
        match (kind, &values[..]) {
            (spv::CopyObject, &[value]) if self.type_of(value) == ty => return Ok(Some(value)),
            (spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic, &[_, amount]) => {
                values[1] = self.shift_amount(amount, ty)?;
            }
            (spv::CompositeConstructReplicateEXT, &[member]) => {
                let count = cx.member_count(ty).unwrap_or(0);
                self.unfold(count)?;
                (kind, values) = (spv::CompositeConstruct, Values::from_elem(member, count as usize));
            }
            (spv::CompositeConstructContinuedINTEL, _) => {
                return Err(malformed("it does not follow what it continues"));
            }
            _ => {}
        }
        let attributes = self.decorated(id, self.pointees(instruction, kind, operands, &values), |_| false)?;
        if ty == Type::VOID {
            return self.effect(kind, &values, attributes).map(|_| None);
        }
        let result = self.make(kind, self.annotations.flags(id), ty, &values, attributes)?;
        if let Some(op) = self.definition.as_ref().and_then(|definition| definition.body.defining_op(result))
            && self.annotations.find(id, spv::decoration::NoContraction).is_none()
        {
            self.contraction.offer(self.module.functions().len(), kind, op);
        }
        Ok(Some(result))
    }

    /// The values of ids, and literals as `i32` constants. An id that is not yet defined can only be a function's.
    pub(super) fn operands(&mut self, operands: &[DecodedOperand<'_>]) -> Result<Values> {
        let read = |operand: &DecodedOperand<'_>| match *operand {
            DecodedOperand::Id(id) => self.value(operand).or_else(|error| {
                if self.entries.contains_key(&id) { Err(error) } else { Ok(self.function_address(id)) }
            }),
            DecodedOperand::Word(word) | DecodedOperand::Enum(_, word) => Ok(self.cx.literal(word)),
            _ => Err(Error::unsupported("it has an operand that is neither a value nor a word")),
        };
        operands.iter().map(read).collect()
    }

    /// SPIR-V shifts by an integer of any width, and the passes by one of the shifted type.
    fn shift_amount(&mut self, amount: Value, ty: Type) -> Result<Value> {
        match self.cx.bits(amount) {
            _ if self.type_of(amount) == ty || self.cx.int_width(ty).is_none() => Ok(amount),
            Some(bits) => Ok(self.cx.int(ty, bits)),
            None => self.make(spv::UConvert, Flags::empty(), ty, &[amount], Attribute::EMPTY),
        }
    }

    /// The attributes that say what an operation's pointers point to.
    fn pointees(
        &self,
        instruction: &Instruction<'_>,
        kind: OpKind,
        operands: &[DecodedOperand<'_>],
        values: &[Value],
    ) -> Attribute {
        let cx = self.cx;
        let mut entries = SmallVec::<[_; 2]>::new();
        if MOVES_POINTERS.contains(&kind) {
            return Attribute::EMPTY;
        }
        if values.iter().any(|&value| cx.is_pointer(self.type_of(value))) {
            let pointee = |operand: &DecodedOperand<'_>| self.pointee(self.typed(operand).ok()?.type_id);
            let pointees =
                operands.iter().map(|operand| pointee(operand).map_or(Attribute::UNIT, |ty| cx.type_attribute(ty)));
            entries.push(("pointees", cx.array_attribute(&pointees.collect::<Vec<_>>())));
        }
        entries.extend(self.pointee(instruction.result_type).map(|ty| ("result_pointee", cx.type_attribute(ty))));
        cx.dictionary(&entries)
    }

    /// Makes an operation with a result.
    pub(super) fn make(
        &mut self,
        kind: OpKind,
        flags: Flags,
        ty: Type,
        operands: &[Value],
        attributes: Attribute,
    ) -> Result<Value> {
        if self.definition.is_none() {
            let op = self.expressions.create_op(kind, &[ty], operands, self.location());
            self.expressions.set_attributes(op, attributes);
            self.expression_ops.push(op);
            return Ok(self.cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands }));
        }
        let op = self.append(kind, &[ty], operands, attributes)?;
        let body = &mut self.definition()?.body;
        body.set_flags(op, flags);
        Ok(body.first_result(op))
    }

    /// Makes an operation without a result.
    pub(super) fn effect(&mut self, kind: OpKind, operands: &[Value], attributes: Attribute) -> Result<Op> {
        self.append(kind, &[], operands, attributes)
    }

    fn append(&mut self, kind: OpKind, results: &[Type], operands: &[Value], attributes: Attribute) -> Result<Op> {
        let (location, definition) = (self.location(), self.definition()?);
        let (block, body) = (definition.block()?, &mut definition.body);
        let op = body.create_op(kind, results, operands, location);
        body.set_attributes(op, attributes);
        body.ops_mut(block).push(op);
        Ok(op)
    }
}
