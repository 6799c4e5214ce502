//! What an operation may do, and which role it plays. Generic passes ask this, and never what an operation is.

use crate::{Body, Context, Op, OpKind, Type, Vocabulary};

bitflags::bitflags! {
    /// What running an operation may do besides giving its results.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Its results depend on more than its operands, such as memory.
        const READS = 1 << 0;
        /// It changes memory, or lets the changes of other work items be seen.
        const WRITES = 1 << 1;
        /// It is undefined for some operands, so it may not run where it did not.
        const MAY_TRAP = 1 << 2;
        /// It depends on which other work items run it, so it may not be moved, merged or removed.
        const CONVERGENT = 1 << 3;
    }
}

impl Effects {
    /// Those of an operation that may be shared, removed, and run where it was not asked for.
    pub const NONE: Effects = Effects::empty();
    /// Those of a plain load.
    pub const LOAD: Effects = Effects::READS.union(Effects::MAY_TRAP);
    /// Those of a plain store.
    pub const STORE: Effects = Effects::WRITES.union(Effects::MAY_TRAP);
    /// Those of an operation of which nothing is known.
    pub const UNKNOWN: Effects = Effects::all();

    /// Whether a second run on the same operands gives the same results, and adds nothing.
    #[inline]
    pub fn is_repeatable(self) -> bool {
        Effects::MAY_TRAP.contains(self)
    }

    /// Whether the operation may go if its results are not used.
    #[inline]
    pub fn is_removable(self) -> bool {
        Effects::LOAD.contains(self)
    }
}

/// An operation in its body.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Inspection<'a> {
    /// The module's context.
    pub cx: &'a Context,
    /// The body that holds the operation.
    pub body: &'a Body,
    /// The operation.
    pub op: Op,
}

impl<'a> Inspection<'a> {
    /// `op` of `body`.
    pub fn new(cx: &'a Context, body: &'a Body, op: Op) -> Inspection<'a> {
        Inspection { cx, body, op }
    }
}

/// A role that generic passes understand. Each fixes what the first operands mean; more may follow.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Interface {
    /// Calls the function whose address is the first operand, with all the others as its arguments.
    Call,
    /// Leaves the function, with its operands as the result.
    Return,
    /// Takes its only edge. It has no operands.
    Jump,
    /// Takes its first edge if the first operand is true, and else its second.
    Branch,
    /// Takes edge `n` if the first operand equals the constant operand `n`, and else its first edge.
    Switch,
    /// Gives its second operand if the first is true, and else its third.
    Select,
    /// Runs its one region again and again: first on its operands, and then on those of the region's terminator, which
    /// in the end are its results. The function gives the number of rounds, if that is known.
    Loop(fn(&Inspection<'_>) -> Option<u64>),
    /// Gives the address of new memory that lasts until the function returns. The function gives the type of that
    /// memory, if its size is known.
    Allocate(fn(&Inspection<'_>) -> Option<Type>),
    /// Gives an address in the object that the first operand points into. The function gives the distance in bytes, if
    /// that is known.
    Address(fn(&Inspection<'_>, &dyn Vocabulary) -> Option<i64>),
    /// Gives what the first operand points to, and does nothing else.
    Load,
    /// Puts the second operand where the first points, and does nothing else.
    Store,
    /// Copies bytes. The operands are the target, the source and the count.
    Copy,
    /// Sets bytes. The operands are the target, the byte and the count.
    Fill,
    /// Says when the memory that an operand points to is in use, and may be dropped.
    Lifetime,
}

/// The effects and the role of one operation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Behaviour {
    /// What it may do.
    pub effects: Effects,
    /// Its role, if it has one.
    pub interface: Option<Interface>,
}

impl Behaviour {
    /// That of an operation of which nothing is known, such as a volatile load.
    pub const UNKNOWN: Behaviour = Behaviour::new(Effects::UNKNOWN, None);

    /// A behaviour.
    pub const fn new(effects: Effects, interface: Option<Interface>) -> Behaviour {
        Behaviour { effects, interface }
    }
}

/// Gives the behaviour of an operation whose operands or attributes make it differ from its declaration.
pub type Refinement = fn(&Inspection<'_>) -> Option<Behaviour>;

/// The [`Refinement`] of an integer division, which cannot trap if its second operand is a constant other than 0 and -1.
pub fn refine_division(&Inspection { cx, body, op }: &Inspection<'_>) -> Option<Behaviour> {
    let divisor = cx.splat_value(*body.operands(op).get(1)?)?;
    let is_safe = cx.big_bits(divisor).is_some()
        && !cx.is_zero(divisor)
        && divisor != cx.signed_int(body.type_of(cx, divisor), -1);
    is_safe.then_some(Behaviour::new(Effects::NONE, None))
}

impl Context {
    /// What `op` may do, and its role.
    #[inline]
    pub fn behaviour(&self, body: &Body, op: Op) -> Behaviour {
        let info = self.info(body.kind(op));
        info.refinement.and_then(|refine| refine(&Inspection::new(self, body, op))).unwrap_or(info.behaviour)
    }

    /// What `op` may do, the operations in its regions included.
    #[inline]
    pub fn effects(&self, body: &Body, op: Op) -> Effects {
        let mut effects = self.behaviour(body, op).effects;
        for &block in body.regions(op).iter().flat_map(|&region| body.blocks(region)) {
            let inner = body.ops(block).split_last().map_or(&[][..], |(_, before_terminator)| before_terminator);
            inner.iter().for_each(|&inner| effects |= self.effects(body, inner));
        }
        effects
    }

    /// The role of `op`.
    #[inline]
    pub fn interface(&self, body: &Body, op: Op) -> Option<Interface> {
        self.behaviour(body, op).interface
    }

    /// Whether operations of `kind` are declared as an [`Interface::Call`].
    #[inline]
    pub fn is_call(&self, kind: OpKind) -> bool {
        matches!(self.info(kind).behaviour.interface, Some(Interface::Call))
    }

    /// The [`Interface::Jump`] of the dialect of `like`, or else of the first registered dialect that has one.
    pub fn jump_like(&self, like: OpKind) -> Option<OpKind> {
        let own = self.dialects().iter().filter(|dialect| dialect.contains(like));
        let mut ops = own.chain(self.dialects()).flat_map(|dialect| dialect.ops());
        ops.find(|(_, info)| matches!(info.behaviour.interface, Some(Interface::Jump))).map(|(kind, _)| kind)
    }
}
