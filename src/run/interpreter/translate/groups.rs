//! Barriers, and the collective functions of groups and sub-groups.

use spirula_core::primitive::Arithmetic::{Add, Multiply};
use spirula_core::primitive::Extreme::{Greatest, Least};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{FloatFunction as Float, Format, IntegerFunction as Integer, Primitive, Relations};
use spirula_core::primitive::{Rounding, round_float};
use spirula_core::{OpKind, Result, Type};
use spirula_spv::{self as spv, group_operation, memory_semantics, scope};

use super::shapes::bit_fields;
use super::{Operation, Translator, malformed};
use crate::run::interpreter::calculation::Calculation;
use crate::run::interpreter::fault::{Step, Stop};
use crate::run::interpreter::machine::{Machine, Meeting, Party, WorkItem};
use crate::run::interpreter::memory::Space;
use crate::run::interpreter::word::{Origin, Register, Word, mask};

/// Whether `kind` works on whichever lanes of a sub-group reach it together.
pub fn is_of_active_lanes(kind: OpKind) -> bool {
    (spv::GroupNonUniformElect..=spv::GroupNonUniformQuadSwap).contains(&kind)
        || (spv::SubgroupShuffleINTEL..=spv::SubgroupShuffleXorINTEL).contains(&kind)
        || kind == spv::GroupNonUniformRotateKHR
}

/// The function that a reduction or a scan joins with.
fn joining(kind: OpKind) -> Option<Primitive> {
    let (integer, float) = (Primitive::Integer, Primitive::Float);
    Some(match kind {
        spv::GroupIAdd | spv::GroupNonUniformIAdd => integer(Integer::Wrapping(Add)),
        spv::GroupIMulKHR | spv::GroupNonUniformIMul => integer(Integer::Wrapping(Multiply)),
        spv::GroupSMin | spv::GroupNonUniformSMin => integer(Integer::Extreme(Least, Signed)),
        spv::GroupUMin | spv::GroupNonUniformUMin => integer(Integer::Extreme(Least, Unsigned)),
        spv::GroupSMax | spv::GroupNonUniformSMax => integer(Integer::Extreme(Greatest, Signed)),
        spv::GroupUMax | spv::GroupNonUniformUMax => integer(Integer::Extreme(Greatest, Unsigned)),
        spv::GroupBitwiseAndKHR | spv::GroupNonUniformBitwiseAnd => integer(Integer::And),
        spv::GroupLogicalAndKHR | spv::GroupNonUniformLogicalAnd => integer(Integer::And),
        spv::GroupBitwiseOrKHR | spv::GroupNonUniformBitwiseOr => integer(Integer::Or),
        spv::GroupLogicalOrKHR | spv::GroupNonUniformLogicalOr => integer(Integer::Or),
        spv::GroupBitwiseXorKHR | spv::GroupNonUniformBitwiseXor => integer(Integer::Xor),
        spv::GroupLogicalXorKHR | spv::GroupNonUniformLogicalXor => integer(Integer::Xor),
        spv::GroupFAdd | spv::GroupNonUniformFAdd => float(Float::Add),
        spv::GroupFMulKHR | spv::GroupNonUniformFMul => float(Float::Multiply),
        spv::GroupFMin | spv::GroupNonUniformFMin => float(Float::Extreme(Least)),
        spv::GroupFMax | spv::GroupNonUniformFMax => float(Float::Extreme(Greatest)),
        _ => return None,
    })
}

/// What an exclusive scan gives the first member.
fn identity(primitive: Primitive, format: Format) -> u64 {
    let float = |number| format.float.map_or(0, |kind| round_float(kind, number, Rounding::NearestEven));
    match primitive {
        Primitive::Integer(Integer::Wrapping(Multiply)) => 1,
        Primitive::Integer(Integer::And | Integer::Extreme(Least, Unsigned)) => mask(format.width),
        Primitive::Integer(Integer::Extreme(Least, Signed)) => mask(format.width - 1),
        Primitive::Integer(Integer::Extreme(Greatest, Signed)) => 1 << (format.width - 1),
        Primitive::Float(Float::Multiply) => float(1.0),
        Primitive::Float(Float::Extreme(Least)) => float(f64::INFINITY),
        Primitive::Float(Float::Extreme(Greatest)) => float(f64::NEG_INFINITY),
        _ => 0,
    }
}

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let kind = operation.kind;
    match kind {
        spv::ControlBarrier | spv::ControlBarrierWaitINTEL | spv::GroupWaitEvents => barrier(t, operation)?,
        // The wait that must follow does all that the pair promises.
        spv::ControlBarrierArriveINTEL => {}
        spv::GroupAsyncCopy => copy_together(t, operation)?,
        spv::GroupAll | spv::GroupNonUniformAll | spv::GroupAny | spv::GroupNonUniformAny => {
            let [_, value] = t.operands(operation)?;
            let function =
                if matches!(kind, spv::GroupAll | spv::GroupNonUniformAll) { Integer::And } else { Integer::Or };
            scan(t, operation, Primitive::Integer(function), group_operation::Reduce, value)?;
        }
        spv::GroupNonUniformAllEqual => all_equal(t, operation)?,
        spv::GroupNonUniformElect | spv::GroupNonUniformBallot => vote(t, operation)?,
        spv::GroupNonUniformInverseBallot
        | spv::GroupNonUniformBallotBitExtract
        | spv::GroupNonUniformBallotBitCount
        | spv::GroupNonUniformBallotFindLSB
        | spv::GroupNonUniformBallotFindMSB => read_ballot(t, operation)?,
        spv::SubgroupBlockReadINTEL | spv::SubgroupBlockWriteINTEL => block_access(t, operation)?,
        _ => match joining(kind) {
            Some(primitive) => {
                let ([_, _, value], mode) = (t.operands(operation)?, t.literal(operation, 1)?);
                scan(t, operation, primitive, mode, value)?;
            }
            None => return shuffle(t, operation),
        },
    }
    Ok(true)
}

impl Translator<'_> {
    /// Emits an instruction at which work items wait until `party` has come, and then `resolve` runs once for all.
    pub(super) fn emit_meeting(
        &mut self,
        party: Party,
        resolve: impl Fn(&mut Machine, &mut [&mut WorkItem]) -> Step + 'static,
    ) {
        self.emit(|_| Err(Stop::Wait));
        if let Some(instruction) = self.code.last_mut() {
            instruction.meeting = Some(Box::new(Meeting { party, resolve: Box::new(resolve) }));
        }
    }

    /// Who takes part in `operation`, whose first operand is a scope.
    fn party(&mut self, operation: &Operation<'_>) -> Result<Party> {
        match is_of_active_lanes(operation.kind) {
            true => Ok(Party::ActiveLanes),
            false if self.literal(operation, 0)? == scope::Subgroup => Ok(Party::Subgroup),
            false => Ok(Party::Group),
        }
    }
}

/// The number by which the others of its party know a work item.
fn rank(machine: &Machine, party: Party, item: &WorkItem) -> u64 {
    if party == Party::Group { machine.geometry.local_index(item.id) } else { machine.geometry.lane(item.id) }.into()
}

fn barrier(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let party = t.party(operation)?;
    let [_, memory_scope, semantics] = if operation.kind == spv::GroupWaitEvents {
        let all_memory = memory_semantics::WorkgroupMemory | memory_semantics::CrossWorkgroupMemory;
        [Register::NONE, t.number(Type::I32, scope::Workgroup.into())?, t.number(Type::I32, all_memory.into())?]
    } else {
        t.operands(operation)?
    };
    t.emit_meeting(party, move |machine, members| {
        let [memory_scope, semantics] = [memory_scope, semantics].map(|register| members[0].get(register).bits as u32);
        let releases = !matches!(memory_scope, scope::Workgroup | scope::Subgroup | scope::Invocation);
        let mut knowledge: Vec<_> = members.iter_mut().map(|member| &mut member.knowledge).collect();
        machine.clock.barrier(&mut knowledge, party == Party::Group, semantics, releases);
        Ok(())
    });
    Ok(())
}

/// The group's first work item makes the copy. The stride is on the side of global memory.
fn copy_together(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let [_, target, source, count, stride] = t.operands(operation)?;
    let listed = || t.cx.as_type(*t.cx.get_items(operation.attributes, "pointees").get(1)?);
    let size = t.size_of(t.pointee(target).ok().or_else(listed).ok_or_else(malformed)?)?;
    let party = t.party(operation)?;
    t.emit_meeting(party, move |machine, members| {
        let [mut target, mut source, count, stride] = [target, source, count, stride].map(|each| members[0].get(each));
        let is_gather = machine.memory.objects[machine.memory.owner_of(target.bits)].space == Space::Local;
        let (target_step, source_step) = if is_gather { (1, stride.bits) } else { (stride.bits, 1) };
        for _ in 0..count.bits {
            machine.copy((target, 1), (source, 1), size)?;
            target.bits = target.bits.wrapping_add(target_step.wrapping_mul(size));
            source.bits = source.bits.wrapping_add(source_step.wrapping_mul(size));
        }
        Ok(())
    });
    Ok(())
}

/// A reduction, which may be in clusters, or a scan. Floats may be joined in any order.
fn scan(
    t: &mut Translator<'_>,
    operation: &Operation<'_>,
    primitive: Primitive,
    mode: u32,
    value: Register,
) -> Result<()> {
    let (party, result, format) = (t.party(operation)?, operation.result, value.format);
    let cluster =
        if mode == group_operation::ClusteredReduce { t.literal(operation, 3)?.max(1).into() } else { u64::MAX };
    if format.width > 64 {
        return Err(malformed());
    }
    let calculation = Calculation::plain(primitive, format, &[format; 2]).in_any_order();
    t.emit_meeting(party, move |machine, members| {
        let geometry = machine.geometry;
        let cluster_of = |item: &WorkItem| u64::from(geometry.lane(item.id)) / cluster;
        for members in members.chunk_by_mut(|first, second| cluster_of(first) == cluster_of(second)) {
            for (value, result) in value.each_lane().zip(result.each_lane()) {
                let mut total = Word::of(identity(primitive, format));
                for (index, member) in members.iter_mut().enumerate() {
                    let (before, own) = (total, member.get(value));
                    total = if index == 0 { own } else { calculation.on_pair(machine, total, own)? };
                    member.set(result, if mode == group_operation::ExclusiveScan { before } else { total });
                }
                if !matches!(mode, group_operation::InclusiveScan | group_operation::ExclusiveScan) {
                    members.iter_mut().for_each(|member| member.set(result, total));
                }
            }
        }
        Ok(())
    });
    Ok(())
}

fn all_equal(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let [_, value] = t.operands(operation)?;
    let (first, lanes) = (t.temporary(value.ty)?, t.temporary(t.cx.shaped_like(value.ty, Type::BOOL))?);
    let (own, and) = (t.temporary(Type::BOOL)?, Primitive::Integer(Integer::And));
    let equality = match value.format.float {
        Some(_) => Primitive::Float(Float::Compare(Relations::EQUAL)),
        None => Primitive::Integer(Integer::Compare(Unsigned, Relations::EQUAL)),
    };
    exchange(t, Party::ActiveLanes, first, move |_, _, first| (value, first));
    t.calculate(operation, equality, lanes, &[value, first]);
    t.reduce(operation, and, own, lanes.each_lane());
    scan(t, operation, and, group_operation::Reduce, own)
}

fn vote(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let (predicate, result) = (t.operands(operation).ok().map(|[_, predicate]| predicate), operation.result);
    t.emit_meeting(Party::ActiveLanes, move |machine, members| {
        let Some(predicate) = predicate else {
            members
                .iter_mut()
                .enumerate()
                .for_each(|(index, member)| member.set(result, Word::of((index == 0).into())));
            return Ok(());
        };
        let mut ballot = [Word::ZERO; 4];
        for member in members.iter() {
            let (lane, vote) = (machine.geometry.lane(member.id), member.get(predicate));
            let word = &mut ballot[lane as usize / 32];
            *word = Word::derived(word.bits | vote.bits << (lane % 32), 32, [*word, vote]);
        }
        members.iter_mut().for_each(|member| member.words_mut(result).copy_from_slice(&ballot));
        Ok(())
    });
    Ok(())
}

fn read_ballot(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let (kind, result, operands) = (operation.kind, operation.result, t.all_registers(operation.operands)?);
    let ballot = *operands.iter().find(|operand| operand.lanes == 4).ok_or_else(malformed)?;
    // The index of a bit, or the kind of count.
    let other = if kind == spv::GroupNonUniformBallotBitCount { operands[1] } else { operands[operands.len() - 1] };
    t.emit_word(result, move |machine| {
        let (words, other) = (machine.item.words(ballot), machine.item.get(other).bits as u32);
        let below = |count: u32| u128::MAX.checked_shr(128_u32.saturating_sub(count)).unwrap_or(0);
        let all = words.iter().rev().fold(0, |high: u128, word| high << 32 | u128::from(word.bits));
        let (set, lane) = (all & below(machine.geometry.subgroup_size), machine.geometry.lane(machine.item.id));
        let number = match (kind, other) {
            (spv::GroupNonUniformInverseBallot, _) => (all >> lane) as u32 & 1,
            (spv::GroupNonUniformBallotBitExtract, index) => all.checked_shr(index).unwrap_or(0) as u32 & 1,
            (spv::GroupNonUniformBallotFindLSB, _) => set.trailing_zeros(),
            (spv::GroupNonUniformBallotFindMSB, _) => set.checked_ilog2().unwrap_or(u32::MAX),
            (_, group_operation::InclusiveScan) => (set & below(lane + 1)).count_ones(),
            (_, group_operation::ExclusiveScan) => (set & below(lane)).count_ones(),
            _ => set.count_ones(),
        };
        Ok(Word::derived(u64::from(number) & mask(result.format.width), result.format.width, words.iter().copied()))
    });
    Ok(())
}

/// Each work item gets a value of another. From a work item, its rank and the first member's, `source` gives the
/// register and the rank to take it from. That of one who is absent is undefined.
fn exchange(
    t: &mut Translator<'_>,
    party: Party,
    result: Register,
    source: impl Fn(&WorkItem, u64, u64) -> (Register, u64) + 'static,
) {
    t.emit_meeting(party, move |machine, members| {
        let ranks: Vec<u64> = members.iter().map(|member| rank(machine, party, member)).collect();
        for (index, &own) in ranks.iter().enumerate() {
            let (register, wanted) = source(members[index], own, ranks[0]);
            let words: Vec<Word> = match ranks.binary_search(&wanted) {
                Ok(other) => members[other].words(register).into(),
                Err(_) => bit_fields(result).map(|(_, width)| Word::undefined(width, Origin::OPEN)).collect(),
            };
            members[index].words_mut(result).iter_mut().zip(words).for_each(|(own, word)| *own = word);
        }
        Ok(())
    });
}

/// A rank from the work item's own, its operand and the size of a cluster.
type Partner = fn(u64, u64, u64) -> u64;

fn shuffle(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (kind, result, geometry) = (operation.kind, operation.result, t.machine.geometry);
    let partner: Partner = match kind {
        spv::GroupNonUniformBroadcast | spv::GroupNonUniformShuffle | spv::SubgroupShuffleINTEL => |_, id, _| id,
        spv::GroupNonUniformShuffleXor | spv::SubgroupShuffleXorINTEL => |own, bits, _| own ^ bits,
        spv::GroupNonUniformShuffleUp | spv::SubgroupShuffleUpINTEL => |own, delta, _| own.wrapping_sub(delta),
        spv::GroupNonUniformShuffleDown | spv::SubgroupShuffleDownINTEL => |own, delta, _| own.wrapping_add(delta),
        spv::GroupNonUniformRotateKHR => |own, delta, size| own - own % size + own.wrapping_add(delta) % size,
        spv::GroupNonUniformQuadBroadcast => |own, index, _| own & !3 | index,
        spv::GroupNonUniformQuadSwap => |own, direction, _| own ^ (direction + 1),
        spv::GroupNonUniformBroadcastFirst => {
            let [_, value] = t.operands(operation)?;
            exchange(t, Party::ActiveLanes, result, move |_, _, first| (value, first));
            return Ok(true);
        }
        spv::GroupBroadcast => {
            let ([_, value, id], party) = (t.operands(operation)?, t.party(operation)?);
            exchange(t, party, result, move |item, _, _| {
                let axes = item.words(id).iter().zip(geometry.grid.local_size).rev();
                (value, axes.fold(0, |rank: u64, (word, size)| rank.wrapping_mul(size as u64).wrapping_add(word.bits)))
            });
            return Ok(true);
        }
        _ => return Ok(false),
    };
    let size = u64::from(geometry.subgroup_size);
    let cluster = if operation.operands.len() > 3 { t.literal(operation, 3)?.max(1).into() } else { size };
    // Intel's forms have no scope, and two of them go on into the values of a neighbouring sub-group.
    let (value, beyond, operand) = match kind {
        spv::SubgroupShuffleDownINTEL => t.operands(operation).map(|[own, next, delta]| (own, Some(next), delta))?,
        spv::SubgroupShuffleUpINTEL => t.operands(operation).map(|[before, own, delta]| (own, Some(before), delta))?,
        spv::SubgroupShuffleINTEL | spv::SubgroupShuffleXorINTEL => {
            t.operands(operation).map(|[value, id]| (value, None, id))?
        }
        _ => t.operands(operation).map(|[_, value, operand]| (value, None, operand))?,
    };
    exchange(t, Party::ActiveLanes, result, move |item, own, _| {
        let rank = partner(own, item.get(operand).bits, cluster);
        match beyond {
            Some(beyond) if rank >= size => (beyond, (rank as i64).rem_euclid(size as i64) as u64),
            _ => (value, rank),
        }
    });
    Ok(true)
}

/// Lane `n` of a work item's value is `n` sub-groups after its own element.
fn block_access(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let ([base], geometry) = (t.operands(operation)?, t.machine.geometry);
    let stored = t.operands(operation).ok().map(|[_, value]| value);
    let value = stored.unwrap_or(operation.result);
    let (own, pointer, size) = (t.temporary(Type::I32)?, t.temporary(base.ty)?, u64::from(value.format.width / 8));
    t.emit_word(own, move |machine| Ok(Word::of(geometry.lane(machine.item.id).into())));
    for index in 0..value.lanes as u64 {
        let lane = if value.lanes == 1 { value } else { t.member(value, index)? };
        t.displace(pointer, base, index * size * u64::from(geometry.subgroup_size), vec![(own, size)]);
        if stored.is_some() { t.store(pointer, lane, None)? } else { t.load(pointer, lane, None)? }
    }
    Ok(())
}
