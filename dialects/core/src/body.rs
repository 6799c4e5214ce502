//! A function's operations, values, blocks and regions, in dense tables that the function owns.

use smallvec::SmallVec;

use crate::{Attribute, Block, Context, Flags, Location, Op, OpKind, Region, Type, Value};

#[derive(Clone, Copy)]
struct OpRecord {
    attributes: Attribute,
    first_operand: u32,
    operand_count: u32,
    first_result: u32,
    /// An index into `Body::links`, whose first entry is empty and shared.
    links: u32,
    result_count: u16,
    flags: Flags,
}

const _: () = assert!(size_of::<OpRecord>() == 24);

/// What few operations have, kept out of the record.
#[derive(Clone, Default)]
struct Links {
    edges: SmallVec<[Edge; 2]>,
    regions: SmallVec<[Region; 2]>,
}

/// A transfer of control, with the values that the target's arguments take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The block that runs next.
    pub target: Block,
    /// One value for each of its arguments.
    pub arguments: SmallVec<[Value; 4]>,
}

impl Edge {
    /// An edge to `target`.
    pub fn new(target: Block, arguments: &[Value]) -> Edge {
        Edge { target, arguments: arguments.into() }
    }
}

/// Where a value of a body comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Definition {
    /// It is a result of this operation.
    Result(Op),
    /// It is an argument of this block.
    Argument(Block),
    /// [`Body::replace`] made it stand for this value.
    Replaced(Value),
}

#[derive(Clone, Copy)]
struct ValueRecord {
    ty: Type,
    definition: Definition,
}

#[derive(Clone, Default)]
struct BlockRecord {
    arguments: SmallVec<[Value; 4]>,
    ops: Vec<Op>,
}

/// The code of a function.
///
/// Order is kept apart from data: an operation or block counts only while a block or region lists it, so removing
/// one is leaving it out of its list. There are no use lists. [`Body::replace`] leaves a forwarding address, and
/// [`Body::resolve_all`] updates every use in one sweep.
#[derive(Clone)]
pub struct Body {
    ops: Vec<OpRecord>,
    /// Apart from the records, because many passes read nothing else.
    kinds: Vec<OpKind>,
    /// Only as long as the last known one needs, so code without debug info has none.
    locations: Vec<Location>,
    operands: Vec<Value>,
    links: Vec<Links>,
    values: Vec<ValueRecord>,
    blocks: Vec<BlockRecord>,
    regions: Vec<Vec<Block>>,
    has_replacements: bool,
}

impl Default for Body {
    fn default() -> Body {
        Body {
            ops: Vec::new(),
            kinds: Vec::new(),
            locations: Vec::new(),
            operands: Vec::new(),
            links: vec![Links::default()],
            values: Vec::new(),
            blocks: Vec::new(),
            regions: vec![Vec::new()],
            has_replacements: false,
        }
    }
}

impl Region {
    /// A function's own blocks. The first one's arguments are the function's parameters.
    pub const ROOT: Region = Region(0);
}

/// Operations.
impl Body {
    /// Makes an operation that no block lists yet.
    #[inline(always)]
    pub fn create_op(&mut self, kind: OpKind, results: &[Type], operands: &[Value], location: Location) -> Op {
        let op = Op(self.ops.len() as u32);
        self.kinds.push(kind);
        self.ops.push(OpRecord {
            attributes: Attribute::EMPTY,
            first_operand: self.operands.len() as u32,
            operand_count: operands.len() as u32,
            first_result: self.values.len() as u32,
            links: 0,
            result_count: results.len() as u16,
            flags: Flags::empty(),
        });
        if location != Location::UNKNOWN {
            self.set_location(op, location);
        }
        // For so few, a loop is quicker than a call to `memcpy`.
        operands.iter().for_each(|&operand| self.operands.push(operand));
        results.iter().for_each(|&ty| self.values.push(ValueRecord { ty, definition: Definition::Result(op) }));
        op
    }

    /// Makes room for `count` more operations of the usual size.
    pub fn reserve(&mut self, count: usize) {
        self.ops.reserve(count);
        self.kinds.reserve(count);
        self.values.reserve(count);
        self.operands.reserve(4 * count);
    }

    /// One more than the highest [`Op::index`], removed operations included.
    pub fn op_count(&self) -> usize {
        self.ops.len()
    }

    /// Whether an operation's kind satisfies `wanted`. Removed operations count too: this is a quick way to skip a pass.
    pub fn may_contain(&self, mut wanted: impl FnMut(OpKind) -> bool) -> bool {
        // A loop that cannot end early is vectorised.
        self.kinds.chunks(64).any(|kinds| kinds.iter().fold(false, |found, &kind| found | wanted(kind)))
    }

    /// Which operation `op` is.
    #[inline]
    pub fn kind(&self, op: Op) -> OpKind {
        self.kinds[op.index()]
    }

    /// Turns `op` into another operation with the same operands and results.
    #[inline]
    pub fn set_kind(&mut self, op: Op, kind: OpKind) {
        self.kinds[op.index()] = kind;
    }

    /// The flags of `op`.
    #[inline]
    pub fn flags(&self, op: Op) -> Flags {
        self.ops[op.index()].flags
    }

    /// Sets the flags of `op`.
    #[inline]
    pub fn set_flags(&mut self, op: Op, flags: Flags) {
        self.ops[op.index()].flags = flags;
    }

    /// The dictionary of attributes of `op`.
    #[inline]
    pub fn attributes(&self, op: Op) -> Attribute {
        self.ops[op.index()].attributes
    }

    /// Sets the dictionary of attributes of `op`.
    #[inline]
    pub fn set_attributes(&mut self, op: Op, attributes: Attribute) {
        self.ops[op.index()].attributes = attributes;
    }

    /// Where `op` came from.
    #[inline]
    pub fn location(&self, op: Op) -> Location {
        self.locations.get(op.index()).copied().unwrap_or(Location::UNKNOWN)
    }

    /// Sets where `op` came from.
    pub fn set_location(&mut self, op: Op, location: Location) {
        if op.index() >= self.locations.len() {
            self.locations.resize(self.ops.len(), Location::UNKNOWN);
        }
        self.locations[op.index()] = location;
    }

    /// The operands of `op`, without the arguments of its edges.
    #[inline]
    pub fn operands(&self, op: Op) -> &[Value] {
        let record = &self.ops[op.index()];
        &self.operands[record.first_operand as usize..][..record.operand_count as usize]
    }

    /// The operands of `op`, to change in place.
    #[inline]
    pub fn operands_mut(&mut self, op: Op) -> &mut [Value] {
        let record = &self.ops[op.index()];
        &mut self.operands[record.first_operand as usize..][..record.operand_count as usize]
    }

    /// Gives `op` other operands, of any number.
    #[inline(always)]
    pub fn set_operands(&mut self, op: Op, operands: &[Value]) {
        let record = &mut self.ops[op.index()];
        if operands.len() > record.operand_count as usize {
            record.first_operand = self.operands.len() as u32;
            for &operand in operands {
                self.operands.push(operand);
            }
        } else {
            self.operands[record.first_operand as usize..][..operands.len()].copy_from_slice(operands);
        }
        record.operand_count = operands.len() as u32;
    }

    /// Gives `op` more operands, after those that it has.
    #[inline]
    pub fn add_operands(&mut self, op: Op, more: &[Value]) {
        let record = &mut self.ops[op.index()];
        let old = record.first_operand as usize..(record.first_operand + record.operand_count) as usize;
        record.first_operand = self.operands.len() as u32;
        record.operand_count += more.len() as u32;
        old.for_each(|index| self.operands.push(self.operands[index]));
        more.iter().for_each(|&operand| self.operands.push(operand));
    }

    /// Every value that `op` uses: its operands, then the arguments of its edges.
    #[inline]
    pub fn uses(&self, op: Op) -> impl Iterator<Item = Value> {
        self.operands(op).iter().chain(self.edges(op).iter().flat_map(|edge| &edge.arguments)).copied()
    }

    /// Applies `map` to every value that `op` uses.
    #[inline]
    pub fn map_uses(&mut self, op: Op, mut map: impl FnMut(Value) -> Value) {
        self.operands_mut(op).iter_mut().for_each(|value| *value = map(*value));
        self.edges_mut(op).iter_mut().flat_map(|edge| &mut edge.arguments).for_each(|value| *value = map(*value));
    }

    /// The results of `op`.
    #[inline]
    pub fn results(&self, op: Op) -> impl ExactSizeIterator<Item = Value> + use<> {
        let record = &self.ops[op.index()];
        (record.first_result..record.first_result + u32::from(record.result_count)).map(Value)
    }

    /// The first result of `op`.
    #[inline]
    pub fn result(&self, op: Op) -> Option<Value> {
        self.results(op).next()
    }

    /// The first result of an operation that is known to have one.
    #[inline]
    pub fn first_result(&self, op: Op) -> Value {
        debug_assert!(self.result(op).is_some());
        Value(self.ops[op.index()].first_result)
    }

    /// The type of the first result of `op`; void if it has none.
    #[inline(always)]
    pub fn result_type(&self, op: Op) -> Type {
        self.result(op).map_or(Type::VOID, |result| self.values[result.0 as usize].ty)
    }

    /// The edges of `op`. Only a terminator's carry control; others merely name blocks, as a merge instruction does.
    #[inline]
    pub fn edges(&self, op: Op) -> &[Edge] {
        self.links(op).map_or(&[], |links| &links.edges)
    }

    /// The edges of `op`, to change in place.
    #[inline]
    pub fn edges_mut(&mut self, op: Op) -> &mut [Edge] {
        &mut self.links[self.ops[op.index()].links as usize].edges
    }

    /// Gives `op` these edges.
    pub fn set_edges(&mut self, op: Op, edges: impl IntoIterator<Item = Edge>) {
        self.own_links(op).edges = edges.into_iter().collect();
    }

    /// The regions nested in `op`.
    #[inline]
    pub fn regions(&self, op: Op) -> &[Region] {
        self.links(op).map_or(&[], |links| &links.regions)
    }

    /// Nests a new, empty region in `op`.
    pub fn add_region(&mut self, op: Op) -> Region {
        let region = Region(self.regions.len() as u32);
        self.regions.push(Vec::new());
        self.own_links(op).regions.push(region);
        region
    }

    #[inline]
    fn links(&self, op: Op) -> Option<&Links> {
        let index = self.ops[op.index()].links as usize;
        (index != 0).then(|| &self.links[index])
    }

    fn own_links(&mut self, op: Op) -> &mut Links {
        let record = &mut self.ops[op.index()];
        if record.links == 0 {
            record.links = self.links.len() as u32;
            self.links.push(Links::default());
        }
        &mut self.links[record.links as usize]
    }
}

/// Values.
impl Body {
    /// One more than the highest [`Value::local_index`].
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The types of all results and block arguments, removed ones included: a quick way to skip a pass.
    pub fn value_types(&self) -> impl Iterator<Item = Type> {
        self.values.iter().map(|record| record.ty)
    }

    /// What all operations use, in no order, with removed ones and stale operands: a quick way to skip a pass.
    pub fn used_values(&self) -> impl Iterator<Item = Value> {
        let arguments = self.links.iter().flat_map(|links| &links.edges).flat_map(|edge| &edge.arguments);
        self.operands.iter().chain(arguments).copied()
    }

    /// The type of a value of this body, or of a constant.
    #[inline(always)]
    pub fn type_of(&self, cx: &Context, value: Value) -> Type {
        match value.local_index() {
            Some(index) => self.values[index].ty,
            None => cx.type_of_constant(value),
        }
    }

    /// Changes the type of a result or block argument.
    #[inline]
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value.0 as usize].ty = ty;
    }

    /// Where `value` comes from; `None` for a constant.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<Definition> {
        self.values.get(value.0 as usize).map(|record| record.definition)
    }

    /// The operation whose result `value` is.
    #[inline]
    pub fn defining_op(&self, value: Value) -> Option<Op> {
        match self.definition(value)? {
            Definition::Result(op) => Some(op),
            _ => None,
        }
    }

    /// Makes every use of the result or block argument `old` a use of `new`, once uses are resolved.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.values[old.0 as usize].definition = Definition::Replaced(new);
            self.has_replacements = true;
        }
    }

    /// What stands for `value` after all replacements.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        resolve(&mut self.values, value)
    }

    /// Applies all replacements to the uses of `op`.
    #[inline(always)]
    pub fn resolve_uses(&mut self, op: Op) {
        if self.has_replacements {
            self.follow_uses(op);
        }
    }

    fn follow_uses(&mut self, op: Op) {
        let OpRecord { first_operand, operand_count, links, .. } = self.ops[op.index()];
        for value in &mut self.operands[first_operand as usize..][..operand_count as usize] {
            *value = resolve(&mut self.values, *value);
        }
        if links != 0 {
            for value in self.links[links as usize].edges.iter_mut().flat_map(|edge| &mut edge.arguments) {
                *value = resolve(&mut self.values, *value);
            }
        }
    }

    /// Applies all replacements to all uses. A pass that calls [`Body::replace`] ends with this.
    pub fn resolve_all(&mut self) {
        if std::mem::take(&mut self.has_replacements) {
            let arguments =
                self.links.iter_mut().flat_map(|links| &mut links.edges).flat_map(|edge| &mut edge.arguments);
            self.operands.iter_mut().chain(arguments).for_each(|value| *value = resolve(&mut self.values, *value));
        }
    }
}

#[inline]
fn resolve(values: &mut [ValueRecord], value: Value) -> Value {
    match values.get(value.0 as usize) {
        Some(ValueRecord { definition: Definition::Replaced(_), .. }) => follow(values, value),
        _ => value,
    }
}

/// Follows replacements, and shortens the chain so that it is walked only once.
fn follow(values: &mut [ValueRecord], value: Value) -> Value {
    let mut last = value;
    while let Some(&ValueRecord { definition: Definition::Replaced(next), .. }) = values.get(last.0 as usize) {
        last = next;
    }
    let mut step = value;
    while let Some(ValueRecord { definition: Definition::Replaced(next), .. }) = values.get_mut(step.0 as usize) {
        step = std::mem::replace(next, last);
    }
    last
}

/// Blocks and regions.
impl Body {
    /// Makes a block that no region lists yet.
    pub fn create_block(&mut self, arguments: &[Type]) -> Block {
        let block = Block(self.blocks.len() as u32);
        self.blocks.push(BlockRecord::default());
        for &ty in arguments {
            self.add_argument(block, ty);
        }
        block
    }

    /// One more than the highest [`Block::index`], removed blocks included.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The arguments of `block`.
    #[inline]
    pub fn arguments(&self, block: Block) -> &[Value] {
        &self.blocks[block.index()].arguments
    }

    /// Adds an argument to `block`. The edges to it must follow suit.
    pub fn add_argument(&mut self, block: Block, ty: Type) -> Value {
        let value = Value(self.values.len() as u32);
        self.values.push(ValueRecord { ty, definition: Definition::Argument(block) });
        self.blocks[block.index()].arguments.push(value);
        value
    }

    /// Keeps only `arguments`, which are arguments of `block`, in that order. The edges to it must follow suit.
    pub fn set_arguments(&mut self, block: Block, arguments: &[Value]) {
        self.blocks[block.index()].arguments = arguments.into();
    }

    /// The operations of `block`, in order.
    #[inline]
    pub fn ops(&self, block: Block) -> &[Op] {
        &self.blocks[block.index()].ops
    }

    /// The operations of `block`, to add, remove and reorder.
    #[inline]
    pub fn ops_mut(&mut self, block: Block) -> &mut Vec<Op> {
        &mut self.blocks[block.index()].ops
    }

    /// The last operation of `block`.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Op> {
        self.ops(block).last().copied()
    }

    /// The edges that leave `block`.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Edge] {
        self.terminator(block).map_or(&[], |op| self.edges(op))
    }

    /// The blocks of `region`, its entry first.
    #[inline]
    pub fn blocks(&self, region: Region) -> &[Block] {
        &self.regions[region.index()]
    }

    /// The blocks of `region`, to add, remove and reorder.
    pub fn blocks_mut(&mut self, region: Region) -> &mut Vec<Block> {
        &mut self.regions[region.index()]
    }

    /// The function's parameters.
    pub fn parameters(&self) -> &[Value] {
        self.blocks(Region::ROOT).first().map_or(&[], |&entry| self.arguments(entry))
    }

    /// The operations of the function's own blocks, in order, without those of nested regions.
    #[inline]
    pub fn root_ops(&self) -> impl Iterator<Item = Op> {
        self.blocks(Region::ROOT).iter().flat_map(|&block| self.ops(block)).copied()
    }

    /// The function's own region and all that are nested in it, outer ones first.
    pub fn all_regions(&self) -> Vec<Region> {
        let mut regions = vec![Region::ROOT];
        let mut next = 0;
        while self.regions.len() > 1 && next < regions.len() {
            let ops = self.blocks(regions[next]).iter().flat_map(|&block| self.ops(block));
            regions.extend(ops.flat_map(|&op| self.regions(op)));
            next += 1;
        }
        regions
    }

    /// All operations, region by region.
    #[inline]
    pub fn all_ops(&self) -> impl Iterator<Item = Op> {
        let lists = self.all_regions().into_iter().flat_map(|region| self.blocks(region)).map(|&block| self.ops(block));
        // One flat list is much quicker to step through than three nested iterators.
        lists.collect::<Vec<_>>().concat().into_iter()
    }
}
