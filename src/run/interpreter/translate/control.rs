//! Branches, calls and loops, in any dialect, by their interfaces.

use rustc_hash::FxHashMap;
use spirula_core::{BigUint, Block, Body, Cfg, Edge, Error, Inspection, Interface, Op, Region, Result, Traits, Type};
use spirula_llvm as llvm;
use spirula_passes::analysis::Loops;
use spirula_spv as spv;

use super::{Operation, Translator, malformed};
use crate::run::interpreter::fault::Stop;
use crate::run::interpreter::machine::{Machine, Party};
use crate::run::interpreter::memory::Space;
use crate::run::interpreter::word::{Datum, Register, Word};

/// Copies to make, and then a label to go to.
struct Transfer {
    copies: Vec<(Register, Register)>,
    label: usize,
}

impl Transfer {
    #[inline]
    fn take(&self, machine: &mut Machine) {
        for &(to, from) in &self.copies {
            machine.item.copy(to, from);
        }
        machine.jump(self.label);
    }
}

/// Where the terminators of a loop's region go, and what they set.
pub struct RoundEnd {
    carried: Vec<Register>,
    label: usize,
}

/// What is laid out next.
#[derive(Clone, Copy)]
enum Part {
    Block(Block),
    Loop(usize),
    /// The place where the lanes of a sub-group wait for each other before the loop's next turn.
    EndOfLoop(usize),
}

/// The labels of a region.
struct Labels {
    blocks: FxHashMap<Block, usize>,
    /// The loops, and the label of the end of each, if lanes must keep in step.
    loops: Option<(Loops, Vec<usize>)>,
}

impl Labels {
    fn of_edge(&self, from: Block, to: Block) -> usize {
        let repeated = self.loops.as_ref().and_then(|(loops, ends)| {
            let index = loops.innermost(to)?;
            (loops.all()[index].header == to && loops.contains(index, from)).then(|| ends[index])
        });
        repeated.unwrap_or(self.blocks[&to])
    }
}

/// The blocks in an order in which each loop is in one piece, and only the edges that close a cycle go backwards.
fn lay_out(order: &[Block], loops: &Loops) -> Vec<Part> {
    let outermost = loops.all().len();
    let mut members = vec![Vec::new(); outermost + 1];
    for &block in order {
        let innermost = loops.innermost(block);
        if let Some(index) = innermost.filter(|&index| loops.all()[index].header == block) {
            members[loops.all()[index].parent.unwrap_or(outermost)].push(Part::Loop(index));
        }
        members[innermost.unwrap_or(outermost)].push(Part::Block(block));
    }
    let (mut parts, mut pending): (_, Vec<Part>) = (Vec::new(), members[outermost].drain(..).rev().collect());
    while let Some(part) = pending.pop() {
        match part {
            Part::Loop(index) => {
                pending.extend([Part::EndOfLoop(index)].into_iter().chain(members[index].drain(..).rev()))
            }
            _ => parts.push(part),
        }
    }
    parts
}

/// Emits the blocks of `region`, its entry first.
pub fn translate_region<'a>(
    t: &mut Translator<'a>,
    body: &'a Body,
    region: Region,
    round_end: Option<&RoundEnd>,
) -> Result<()> {
    let order = Cfg::reverse_post_order(body, region);
    let loops = t.reconverges.then(|| Loops::new(body, &Cfg::new(body, region)));
    let parts = loops
        .as_ref()
        .map_or_else(|| order.iter().map(|&block| Part::Block(block)).collect(), |loops| lay_out(&order, loops));
    let blocks = order.iter().map(|&block| (block, t.new_label())).collect();
    let ends = loops.iter().flat_map(Loops::all).map(|_| t.new_label()).collect();
    let labels = Labels { blocks, loops: loops.zip(Some(ends)) };
    for part in parts {
        match (part, &labels.loops) {
            (Part::Block(block), _) => {
                t.place_label(labels.blocks[&block]);
                for &op in body.ops(block) {
                    t.guarded(op, |t| Site { body, block, op, labels: &labels, round_end }.translate(t));
                }
            }
            (Part::EndOfLoop(index), Some((loops, ends))) => {
                t.place_label(ends[index]);
                t.emit_meeting(Party::ActiveLanes, |_, _| Ok(()));
                t.emit_transfer(Transfer { copies: Vec::new(), label: labels.blocks[&loops.all()[index].header] });
            }
            _ => {}
        }
    }
    Ok(())
}

impl Translator<'_> {
    fn new_label(&mut self) -> usize {
        self.machine.labels.push(0);
        self.machine.labels.len() - 1
    }

    fn place_label(&mut self, label: usize) {
        self.machine.labels[label] = self.code.len() as u32;
    }

    /// The copies read all of `from` before they write any of `to`.
    fn transfer(&mut self, to: &[Register], from: &[Register], label: usize) -> Result<Transfer> {
        let mut written = rustc_hash::FxHashSet::default();
        let (mut saves, mut copies) = (Vec::new(), Vec::new());
        for (&to, &from) in to.iter().zip(from).filter(|(to, from)| to.start != from.start && to.words > 0) {
            let source = if written.contains(&from.start) { self.temporary(from.ty)? } else { from };
            saves.extend((source.start != from.start).then_some((source, from)));
            copies.push((to, source));
            written.insert(to.start);
        }
        saves.append(&mut copies);
        Ok(Transfer { copies: saves, label })
    }

    fn emit_transfer(&mut self, transfer: Transfer) {
        self.emit(move |machine| {
            transfer.take(machine);
            Ok(())
        });
    }
}

/// An operation in its block.
struct Site<'a, 'r> {
    body: &'a Body,
    block: Block,
    op: Op,
    labels: &'r Labels,
    round_end: Option<&'r RoundEnd>,
}

impl<'a> Site<'a, '_> {
    fn translate(&self, t: &mut Translator<'a>) -> Result<()> {
        let (cx, body) = (t.cx, self.body);
        let operation = &t.operation_of(body, self.op)?;
        let ends_round = cx.has_traits(operation.kind, Traits::TERMINATOR) && body.edges(self.op).is_empty();
        match (operation.kind, cx.interface(body, self.op), self.round_end) {
            (llvm::Unreachable | spv::Unreachable, ..) => {
                t.emit(|machine| Err(machine.fault("unreachable code", "gets where no work item may")));
            }
            (llvm::Intrinsic, ..) if matches!(operation.intrinsic, "trap" | "ubsantrap") => {
                t.emit(|_| Err(Stop::Finish))
            }
            (spv::SelectionMerge | spv::LoopMerge, ..) => {}
            (spv::FunctionPointerCallINTEL, ..) | (_, Some(Interface::Call), _) => call(t, operation)?,
            (_, _, Some(end)) if ends_round => {
                let yielded = t.all_registers(operation.operands)?;
                let transfer = t.transfer(&end.carried, &yielded, end.label)?;
                t.emit_transfer(transfer);
            }
            (_, Some(Interface::Return), _) => {
                let value = t.all_registers(operation.operands)?.pop().unwrap_or(Register::NONE);
                t.emit(move |machine| machine.give_back(value));
            }
            (_, Some(Interface::Jump), _) => {
                let transfer = self.transfers(t)?.pop().ok_or_else(malformed)?;
                t.emit_transfer(transfer);
            }
            (_, Some(Interface::Branch), _) => self.branch(t, operation)?,
            (_, Some(Interface::Switch), _) => self.switch(t, operation)?,
            (_, Some(Interface::Loop(rounds)), _) => {
                let unknown = || Error::unsupported("the interpreter cannot run a loop whose rounds are not known");
                self.repeat(t, operation, rounds(&Inspection::new(cx, body, self.op)).ok_or_else(unknown)?)?;
            }
            _ => t.operation(operation)?,
        }
        Ok(())
    }

    fn transfers(&self, t: &mut Translator<'a>) -> Result<Vec<Transfer>> {
        let transfer = |edge: &Edge| {
            let (to, from) = (t.all_registers(self.body.arguments(edge.target))?, t.all_registers(&edge.arguments)?);
            t.transfer(&to, &from, self.labels.of_edge(self.block, edge.target))
        };
        self.body.edges(self.op).iter().map(transfer).collect()
    }

    fn branch(&self, t: &mut Translator<'a>, operation: &Operation<'_>) -> Result<()> {
        let [condition] = t.operands(operation)?;
        let [if_true, if_false]: [Transfer; 2] = self.transfers(t)?.try_into().map_err(|_| malformed())?;
        t.emit(move |machine| {
            let holds = machine.defined(condition, "branch on", "branches on")? != 0;
            if holds { &if_true } else { &if_false }.take(machine);
            Ok(())
        });
        Ok(())
    }

    fn switch(&self, t: &mut Translator<'a>, operation: &Operation<'_>) -> Result<()> {
        let ([selector], transfers) = (t.operands(operation)?, self.transfers(t)?);
        let case = |(edge, &value)| Some((t.cx.big_bits(value)?, edge));
        let cases: FxHashMap<BigUint, usize> = operation
            .operands
            .iter()
            .enumerate()
            .skip(1)
            .rev()
            .map(case)
            .collect::<Option<_>>()
            .ok_or_else(malformed)?;
        t.emit(move |machine| {
            let value = Datum::of(machine.item.words(selector));
            if !value.is_defined() && !cases.is_empty() {
                return Err(machine.undefined_use("branch on", "branches on", value.origin));
            }
            transfers[cases.get(&value.bits).copied().unwrap_or(0)].take(machine);
            Ok(())
        });
        Ok(())
    }

    /// The results carry the values from one round to the next.
    fn repeat(&self, t: &mut Translator<'a>, operation: &Operation<'_>, rounds: u64) -> Result<()> {
        let body = self.body;
        let &[region] = body.regions(self.op) else { return Err(malformed()) };
        let entry = *body.blocks(region).first().ok_or_else(malformed)?;
        let carried = t.all_registers(&body.results(self.op).collect::<Vec<_>>())?;
        let (first, arguments) = (t.all_registers(operation.operands)?, t.all_registers(body.arguments(entry))?);
        let (left, count) = (t.temporary(Type::I64)?, t.number(Type::I64, rounds)?);
        let [test, round, after] = [(); 3].map(|()| t.new_label());
        t.emit_copies(carried.iter().copied().zip(first).chain([(left, count)]).collect());
        let enter = t.transfer(&arguments, &carried, round)?;
        t.place_label(test);
        t.emit(move |machine| {
            match machine.item.get(left).bits.checked_sub(1) {
                Some(fewer) => {
                    machine.item.set(left, Word::of(fewer));
                    enter.take(machine);
                }
                None => machine.jump(after),
            }
            Ok(())
        });
        t.place_label(round);
        translate_region(t, body, region, Some(&RoundEnd { carried, label: test }))?;
        t.place_label(after);
        Ok(())
    }
}

fn call(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let ([callee], result) = (t.operands(operation)?, operation.result);
    let arguments = t.all_registers(&operation.operands[1..])?;
    t.emit(move |machine| {
        let address = machine.defined(callee, "call of", "calls")?;
        let object = &machine.memory.objects[machine.memory.owner_of(address)];
        match object.space {
            Space::Function(index) if object.address == address => machine.call(index, &arguments, result),
            _ => Err(machine.fault("invalid call", format!("calls {address:#x}, where no function is"))),
        }
    });
    Ok(())
}
