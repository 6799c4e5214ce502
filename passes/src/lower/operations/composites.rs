//! Lanes of vectors, and members of arrays and structs.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Builder, ConstantKind, Op, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::Lowering;
use crate::expression::with_code;
use crate::lower::layout::lanes::UNDEFINED_LANE;
use crate::manager::driver::Rewrite;

impl Lowering<'_> {
    pub(super) fn access_lane(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = self.cx;
        let (vector, inserted, index) = match *builder.body.operands(op) {
            [vector, index] => (vector, None, index),
            [vector, value, index] => (vector, Some(value), index),
            _ => return Rewrite::Keep,
        };
        let lanes = cx.lanes(builder.type_of(vector)).unwrap_or(0);
        if let Some(ConstantKind::Bits(_) | ConstantKind::WideBits(_) | ConstantKind::Undef | ConstantKind::Poison) =
            cx.constant_kind(index)
        {
            return match cx.bits(index).filter(|&lane| lane < lanes.into()) {
                Some(lane) => self.access(builder, op, vector, inserted, &[lane as u32]),
                None => Rewrite::Replace(cx.poison(builder.body.result_type(op))),
            };
        }
        // The index is unsigned here and signed in SPIR-V. One that does not fit is out of range, and so poison.
        let is_plain = builder.type_of(index) == Type::I64 && self.target.has_int(64);
        let index = if is_plain { index } else { with_code(builder, |code| code.term(index).resize(32).value) };
        match inserted {
            Some(value) => self.turn_into_with(builder, op, spv::VectorInsertDynamic, &[vector, value, index]),
            None => self.turn_into_with(builder, op, spv::VectorExtractDynamic, &[vector, index]),
        }
    }

    pub(super) fn access_member(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = self.cx;
        let indices = cx.get_items(builder.body.attributes(op), "indices").iter();
        let path: Option<SmallVec<[u32; 4]>> = indices.map(|&index| u32::try_from(cx.as_int(index)?).ok()).collect();
        let Some(path) = path else { return Rewrite::Keep };
        let operands = builder.body.operands(op);
        let inserted = operands.get(1).copied().filter(|_| builder.body.kind(op) == llvm::InsertValue);
        self.access(builder, op, operands[0], inserted, &path)
    }

    fn access(
        &mut self,
        builder: &mut Builder<'_>,
        op: Op,
        composite: Value,
        inserted: Option<Value>,
        path: &[u32],
    ) -> Rewrite {
        let cx = self.cx;
        let (kind, mut operands): (_, SmallVec<[Value; 6]>) = match inserted {
            Some(value) => (spv::CompositeInsert, smallvec![value, composite]),
            None => match path.iter().try_fold(composite, |outer, &index| cx.member(outer, index.into())) {
                Some(member) => return Rewrite::Replace(member),
                None => (spv::CompositeExtract, smallvec![composite]),
            },
        };
        operands.extend(path.iter().map(|&index| cx.literal(index)));
        self.turn_into_with(builder, op, kind, &operands)
    }

    pub(super) fn shuffle(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = self.cx;
        let mask = cx.get_items(builder.body.attributes(op), "mask").iter();
        let lanes =
            mask.map(|&lane| cx.as_int(lane).and_then(|lane| u32::try_from(lane).ok()).unwrap_or(UNDEFINED_LANE));
        let sources = builder.body.operands(op).iter().copied();
        let operands: SmallVec<[Value; 18]> = sources.chain(lanes.map(|lane| cx.literal(lane))).collect();
        self.turn_into_with(builder, op, spv::VectorShuffle, &operands)
    }
}
