//! Branches and loops around terms. The code goes on in a new block after each.

use smallvec::SmallVec;
use spirula_core::{Block, Edge, Result, Type, Value};
use spirula_spv as spv;

use super::{Code, Term};

fn edge(target: Block, arguments: &[Term<'_>]) -> Edge {
    Edge { target, arguments: arguments.iter().map(|argument| argument.value).collect() }
}

impl<'c> Code<'c> {
    /// Makes a block whose arguments have the types of `like`, to branch to now and to [`enter`](Self::enter) later.
    pub fn new_block(self, like: &[Term<'c>]) -> Block {
        let types: SmallVec<[Type; 4]> = like.iter().map(|term| term.ty).collect();
        self.build(|builder| builder.new_block(&types))
    }

    /// Goes on in `block`, and gives its arguments. Enter a block once, and after its dominators.
    pub fn enter(self, block: Block) -> Vec<Term<'c>> {
        let arguments: SmallVec<[Value; 4]> = self.build(|builder| {
            builder.enter(block);
            builder.arguments().into()
        });
        arguments.into_iter().map(|argument| self.term(argument)).collect()
    }

    /// Ends the block with a branch to `target`.
    pub fn jump(self, target: Block, arguments: &[Term<'c>]) {
        self.build(|builder| builder.branch(spv::Branch, &[], [edge(target, arguments)]));
    }

    /// Ends the block with a branch to one of two blocks, each given with its arguments.
    pub fn fork(self, condition: Term<'c>, if_true: (Block, &[Term<'c>]), if_false: (Block, &[Term<'c>])) {
        let edges = [if_true, if_false].map(|(target, arguments)| edge(target, arguments));
        self.build(|builder| builder.branch(spv::BranchConditional, &[condition.value], edges));
    }

    /// Runs `body` if `condition` holds, and gives what it gives, or else `otherwise`.
    ///
    /// # Errors
    /// That of `body`.
    pub fn when<const COUNT: usize>(
        self,
        condition: Term<'c>,
        otherwise: [Term<'c>; COUNT],
        body: impl FnOnce() -> Result<[Term<'c>; COUNT]>,
    ) -> Result<[Term<'c>; COUNT]> {
        if condition.known() == Some(1) {
            return body();
        } else if condition.known() == Some(0) || self.cx.is_undefined(condition.value) {
            return Ok(otherwise);
        }
        let (taken, join) = (self.new_block(&[]), self.new_block(&otherwise));
        self.fork(condition, (taken, &[]), (join, &otherwise));
        self.enter(taken);
        self.jump(join, &body()?);
        let joined = self.enter(join);
        Ok(std::array::from_fn(|index| joined[index]))
    }

    /// Runs `body` with each index below `count` and with the state that it last gave. Gives the final state.
    pub fn repeat<const COUNT: usize>(
        self,
        count: Term<'c>,
        state: [Term<'c>; COUNT],
        body: impl FnOnce(Term<'c>, [Term<'c>; COUNT]) -> [Term<'c>; COUNT],
    ) -> [Term<'c>; COUNT] {
        let first = [&[count.like(0)], &state[..]].concat();
        let (header, exit) = (self.new_block(&first), self.new_block(&state));
        match count.known() {
            Some(1..) => self.jump(header, &first),
            _ => self.fork(count.eq(0), (exit, &state), (header, &first)),
        }
        let turn = self.enter(header);
        let state = body(turn[0], std::array::from_fn(|index| turn[1 + index]));
        let next = turn[0] + 1;
        self.fork(next.eq(count), (exit, &state), (header, &[&[next], &state[..]].concat()));
        let last = self.enter(exit);
        std::array::from_fn(|index| last[index])
    }
}
