//! The known bits of every value of a function, through block arguments and around loops.

use smallvec::SmallVec;
use spirula_core::{Attribute, Block, Body, Cfg, Context, Op, Region, Value};

use super::KnownBits;

/// From this round on, an argument that a loop still changes is given up, since a counter loses one bit a round.
const PATIENT_ROUNDS: usize = 2;

/// After this many rounds, so are all the arguments of loops. That keeps the time linear.
const ROUNDS: usize = 6;

/// What is known of each integer of one body. Values in nested regions are not looked at.
pub struct KnownValues {
    /// By value; `None` for one that nothing has reached.
    known: Vec<Option<KnownBits>>,
}

impl KnownValues {
    /// Assumes at first that a loop keeps all that is known on entry, and repeats until what is assumed holds.
    pub fn new(cx: &Context, body: &Body) -> KnownValues {
        let order = Cfg::reverse_post_order(body, Region::ROOT);
        let mut values = KnownValues { known: vec![None; body.value_count()] };
        body.parameters().iter().for_each(|&parameter| values.set(parameter, KnownBits::UNKNOWN));
        let mut round = 0;
        while !values.propagate(cx, body, &order, round) {
            round += 1;
        }
        values
    }

    /// What is known of `value`, which may be a constant or newer than the analysis.
    pub fn of(&self, cx: &Context, value: Value) -> KnownBits {
        match value.local_index() {
            Some(index) => self.known.get(index).cloned().flatten().unwrap_or_default(),
            None => KnownBits::of_constant(cx, value),
        }
    }

    fn set(&mut self, value: Value, known: KnownBits) {
        if let Some(index) = value.local_index() {
            self.known[index] = Some(known);
        }
    }

    /// One round over the blocks. Returns whether each loop kept what its header assumed.
    fn propagate(&mut self, cx: &Context, body: &Body, order: &[Block], round: usize) -> bool {
        let (mut is_visited, mut is_stable) = (vec![false; body.block_count()], true);
        for &block in order {
            is_visited[block.index()] = true;
            body.ops(block).iter().for_each(|&op| self.visit(cx, body, op));
            for edge in body.successors(block) {
                let goes_back = is_visited[edge.target.index()];
                for (&argument, &given) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                    let (Some(index), Some(width)) = (argument.local_index(), cx.int_width(body.type_of(cx, argument)))
                    else {
                        continue;
                    };
                    let given = if goes_back && round >= ROUNDS { KnownBits::UNKNOWN } else { self.of(cx, given) };
                    let merged = self.known[index].as_ref().map_or(given.clone(), |known| known.common(&given, width));
                    if self.known[index].as_ref() != Some(&merged) {
                        is_stable &= !goes_back;
                        self.set(
                            argument,
                            if goes_back && round >= PATIENT_ROUNDS { KnownBits::UNKNOWN } else { merged },
                        );
                    }
                }
            }
        }
        is_stable
    }

    fn visit(&mut self, cx: &Context, body: &Body, op: Op) {
        // A decoration may change what an operation computes.
        let result = body.result(op).filter(|_| body.attributes(op) == Attribute::EMPTY);
        let (Some(result), Some(width)) = (result, cx.int_width(body.result_type(op))) else { return };
        let operands = body.operands(op);
        let known: SmallVec<[KnownBits; 4]> = operands.iter().map(|&operand| self.of(cx, operand)).collect();
        let known: SmallVec<[&KnownBits; 4]> = known.iter().collect();
        let operand_width = |position: usize| cx.int_width(body.type_of(cx, operands[position]));
        self.set(result, KnownBits::of_result(body.kind(op), width, &known, operand_width));
    }
}
