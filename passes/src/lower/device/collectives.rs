//! Shuffles, votes and reductions of any type and with any operation, from the few instructions that all drivers have.

use spirula_core::{OpKind, Type};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, scope};

use super::site::Site;
use crate::expression::Term;

/// The elements of work-group memory that a reduction takes at most. Larger groups take turns.
const MOST_SLOTS: u64 = 256;

/// How two values become one.
#[derive(Clone, Copy)]
pub(crate) enum Combination<'c> {
    Op(OpKind),
    Intrinsic(&'static str),
    /// The address of a function.
    Call(Term<'c>),
}

/// MLIR's and NVVM's names, each with what it is on integers and on floats.
const COMBINATIONS: [(&[&str], Option<Combination<'static>>, Option<Combination<'static>>); 13] = {
    use Combination::{Intrinsic, Op};
    [
        (&["add"], Some(Op(llvm::Add)), Some(Op(llvm::FAdd))),
        (&["mul"], Some(Op(llvm::Mul)), Some(Op(llvm::FMul))),
        (&["and"], Some(Op(llvm::And)), None),
        (&["or"], Some(Op(llvm::Or)), None),
        (&["xor"], Some(Op(llvm::Xor)), None),
        (&["minui", "umin"], Some(Intrinsic("umin")), None),
        (&["maxui", "umax"], Some(Intrinsic("umax")), None),
        (&["minsi", "min"], Some(Intrinsic("smin")), Some(Intrinsic("minnum"))),
        (&["maxsi", "max"], Some(Intrinsic("smax")), Some(Intrinsic("maxnum"))),
        (&["minnumf"], None, Some(Intrinsic("minnum"))),
        (&["maxnumf"], None, Some(Intrinsic("maxnum"))),
        (&["minimumf"], None, Some(Intrinsic("minimum"))),
        (&["maximumf"], None, Some(Intrinsic("maximum"))),
    ]
};

/// The lanes of a sub-group that are reduced together: `size` of them, `stride` apart. Both are powers of two.
#[derive(Clone, Copy)]
pub(crate) struct Cluster {
    /// `None` for as many as there are.
    pub(crate) size: Option<u32>,
    pub(crate) stride: u32,
}

impl<'c> Site<'c> {
    /// The combination `name` of values like `value`.
    pub(crate) fn combination(self, name: &str, value: Term<'c>) -> spirula_core::Result<Combination<'c>> {
        let row = COMBINATIONS.iter().find(|row| row.0.contains(&name));
        row.and_then(|row| if value.is_float() { row.2 } else { row.1 }).ok_or_else(|| self.malformed())
    }

    fn combine(self, combination: Combination<'c>, left: Term<'c>, right: Term<'c>) -> Term<'c> {
        match combination {
            Combination::Op(kind) => self.op(kind, left.ty, &[left, right]),
            Combination::Intrinsic(name) => self.intrinsic(name, left.ty, &[left, right]),
            Combination::Call(function) => {
                self.create(llvm::Call, spirula_core::Attribute::EMPTY, left.ty, &[function, left, right])
            }
        }
    }

    /// Applies `exchange` to each 32-bit word of a number or vector.
    pub(crate) fn word_by_word(self, value: Term<'c>, exchange: impl Fn(Term<'c>) -> Term<'c>) -> Term<'c> {
        let (width, integer) = (value.width(), self.code.cx.int_type(value.width()));
        let cast = |term: Term<'c>, ty| if term.ty == ty { term } else { self.op(llvm::Bitcast, ty, &[term]) };
        let exchange_lane = |lane: Term<'c>| {
            let bits = cast(lane, integer);
            let mut whole = exchange(bits.resize(32)).resize(width);
            for shift in (32..u64::from(width)).step_by(32) {
                whole = whole | exchange((bits >> shift).resize(32)).resize(width) << shift;
            }
            cast(whole, lane.ty)
        };
        self.code.construct(value.ty, value.lanes().map(exchange_lane))
    }

    /// The `value` of the lane `source`.
    pub(crate) fn shuffle(self, value: Term<'c>, source: Term<'c>) -> Term<'c> {
        self.word_by_word(value, |word| self.in_sub_group(spv::GroupNonUniformShuffle, Type::I32, &[word, source]))
    }

    /// The `value` of the first active lane, in a sub-group of at most `lanes`.
    pub(crate) fn of_first_lane(self, value: Term<'c>, lanes: u32) -> Term<'c> {
        self.shuffle(value, self.lowest_lane(self.active_lanes(lanes)))
    }

    /// A bit for each active lane where `condition` holds, in an integer of `width` bits.
    pub(crate) fn ballot(self, condition: Term<'c>, width: u32) -> Term<'c> {
        let words = self.in_sub_group(spv::GroupNonUniformBallot, self.code.cx.vector_type(Type::I32, 4), &[condition]);
        let word = |index: u32| words.member(index).resize(width);
        (1..width / 32).fold(word(0), |mask, index| mask | word(index) << u64::from(32 * index))
    }

    pub(crate) fn active_lanes(self, width: u32) -> Term<'c> {
        self.ballot(self.code.int(Type::BOOL, 1), width)
    }

    fn lowest_lane(self, mask: Term<'c>) -> Term<'c> {
        self.intrinsic("cttz", mask.ty, &[mask, self.code.int(Type::BOOL, 0)]).resize(32)
    }

    /// Combines the values of each cluster. `members` has a bit for each lane that takes part; without it, all do.
    ///
    /// Each step joins two blocks of lanes. All lanes of a block hold its total, so any member of the other can be asked.
    pub(crate) fn reduce_sub_group(
        self,
        combination: Combination<'c>,
        value: Term<'c>,
        Cluster { size, stride }: Cluster,
        members: Option<Term<'c>>,
    ) -> Term<'c> {
        let (lane, lane_count) = (self.lane(), self.built_in("SubgroupSize", 32, &[]));
        let join_blocks = |total: Term<'c>, distance: Term<'c>| {
            let other_block = (lane ^ distance) & !(distance - u64::from(stride));
            let (exists, source) = match members {
                None => (other_block.below(lane_count), other_block),
                Some(members) => {
                    let bit = |place: Term<'c>| members.like(1) << place.resize(members.width());
                    let block = (bit(distance) - 1) & self.every_nth_bit(members, stride);
                    let present = members >> other_block.resize(members.width()) & block;
                    (present.ne(0), other_block + self.lowest_lane(present))
                }
            };
            let other = self.shuffle(total, exists.select(source, lane));
            self.op(llvm::Select, total.ty, &[exists, self.combine(combination, total, other), total])
        };
        match size {
            Some(size) => (0..size.ilog2()).fold(value, |total, step| join_blocks(total, self.word(stride << step))),
            None => {
                let steps = self.doublings((lane_count + u64::from(stride - 1)) / u64::from(stride));
                self.code.repeat(steps, [value], |step, [total]| [join_blocks(total, self.word(stride) << step)])[0]
            }
        }
    }

    fn every_nth_bit(self, like: Term<'c>, stride: u32) -> Term<'c> {
        let pattern: u128 = (0..128).step_by(stride as usize).map(|bit| 1 << bit).sum();
        self.code.term(self.code.cx.big_int(like.ty, &pattern.into()))
    }

    /// How often one must be doubled to reach `count`, which is not zero.
    fn doublings(self, count: Term<'c>) -> Term<'c> {
        match count.known() {
            Some(count) => self.word(count.next_power_of_two().ilog2()),
            None => self.word(32) - self.intrinsic("ctlz", Type::I32, &[count - 1, self.code.int(Type::BOOL, 0)]),
        }
    }

    /// Combines the values of the whole work-group, through its memory. It also is a barrier.
    pub(crate) fn reduce_work_group(self, combination: Combination<'c>, value: Term<'c>) -> Term<'c> {
        let (cx, count, own) = (self.code.cx, self.group_size(), self.place_in_group());
        let slot_count = count.known().map_or(MOST_SLOTS, |count| count.clamp(1, MOST_SLOTS));
        let slots = self.global("reduction", space::LOCAL, cx.undef(cx.array_type(value.ty, slot_count)));
        let slot = |index| slots.element_address(value.ty, index);
        let absorb =
            |index, other| self.store(slot(index), self.combine(combination, self.load(value.ty, slot(index)), other));
        self.when(own.below(slot_count), || self.store(slot(own), value));
        self.barrier(scope::Workgroup);
        if count.known() != Some(slot_count) {
            self.code.repeat((count - 1) / slot_count, [], |turn, []| {
                self.when((own / slot_count).eq(turn + 1), || absorb(own % slot_count, value));
                self.barrier(scope::Workgroup);
                []
            });
        }
        let filled = count.below(slot_count).select(count, slot_count);
        self.code.repeat(self.doublings(filled), [], |step, []| {
            let distance = self.word(1) << step;
            let leads_pair = (own & (distance * 2 - 1)).eq(0) & (own + distance).below(filled);
            self.when(leads_pair, || absorb(own, self.load(value.ty, slot(own + distance))));
            self.barrier(scope::Workgroup);
            []
        });
        let total = self.load(value.ty, slots);
        // The next reduction uses the same memory.
        self.barrier(scope::Workgroup);
        total
    }
}
