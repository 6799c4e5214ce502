//! Which operations use each value, and where each operation stands.

use spirula_core::{Block, Body, Definition, Op, Value};

/// Calls `visit` with the index of each value that an operation of `body` uses, once for each use.
#[inline(always)]
pub(crate) fn for_each_use(body: &Body, mut visit: impl FnMut(usize)) {
    for op in body.all_ops() {
        // Two loops are quicker than one over `Body::uses`.
        body.operands(op).iter().filter_map(|value| value.local_index()).for_each(&mut visit);
        for edge in body.edges(op) {
            edge.arguments.iter().filter_map(|value| value.local_index()).for_each(&mut visit);
        }
    }
}

/// The users of the values of a body.
///
/// ```
/// # use spirula_passes::analysis::Uses;
/// # let cx = spirula_core::Context::new(&[&spirula_llvm::DIALECT])?;
/// let text = "spirula.ir 1
///     function @f : fn(i32) -> i32 body {
///     ^entry(%x: i32):
///       %square = llvm.mul(%x, %x) : i32
///       llvm.return(%square)
///     }";
/// let module = spirula_core::parse(&cx, "f.sir", text)?;
/// let body = module.functions()[0].body.as_ref().unwrap();
/// let uses = Uses::new(body);
/// let &[first, second] = uses.users(body.parameters()[0]) else { panic!() };
/// assert!(first == second && body.kind(first) == spirula_llvm::Mul);
/// # Ok::<(), spirula_core::Error>(())
/// ```
pub struct Uses {
    /// By value: where its users start in `users`. One more entry closes the last.
    starts: Vec<u32>,
    users: Vec<Op>,
    /// By operation.
    homes: Vec<Option<Block>>,
}

impl Uses {
    /// Analyses `body`, nested regions included. Its replacements must be resolved.
    pub fn new(body: &Body) -> Uses {
        let mut homes = vec![None; body.op_count()];
        let mut pairs = Vec::new();
        for block in body.all_blocks() {
            for &op in body.ops(block) {
                homes[op.index()] = Some(block);
                pairs.extend(body.uses(op).filter_map(Value::local_index).map(|value| (value, op)));
            }
        }
        let mut starts = vec![0_u32; body.value_count() + 1];
        pairs.iter().for_each(|&(value, _)| starts[value] += 1);
        for value in 1..starts.len() {
            starts[value] += starts[value - 1];
        }
        let mut users: Vec<Op> = pairs.iter().map(|&(_, op)| op).collect();
        for &(value, op) in pairs.iter().rev() {
            starts[value] -= 1;
            users[starts[value] as usize] = op;
        }
        Uses { starts, users, homes }
    }

    /// The operations that use `value` as an operand or on an edge, once for each use. Constants are not followed.
    pub fn users(&self, value: Value) -> &[Op] {
        match value.local_index().and_then(|index| self.starts.get(index..index + 2)) {
            Some(&[start, end]) => &self.users[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The block that lists `op`.
    pub fn block_of(&self, op: Op) -> Option<Block> {
        *self.homes.get(op.index())?
    }

    /// The block that defines `value`; `None` for a constant.
    pub fn defining_block(&self, body: &Body, value: Value) -> Option<Block> {
        match body.definition(value)? {
            Definition::Result(op) => self.block_of(op),
            Definition::Argument(block) => Some(block),
            _ => None,
        }
    }
}
