//! Regions, blocks and operations.

use rustc_hash::FxHashMap;

use super::Parser;
use crate::{Block, Body, Edge, Error, Op, Region, Result, Value, limits};

/// A body that is being read, and the names in it. Values and blocks may be used before they are defined.
#[derive(Default)]
struct Draft<'a> {
    body: Body,
    values: FxHashMap<&'a str, Value>,
    /// Each block, and the offset of its first mention until it is defined.
    blocks: FxHashMap<&'a str, (Block, Option<usize>)>,
    forward_uses: Vec<ForwardUse<'a>>,
    /// The operation of each forward use, which is made only after its operands are read.
    forward_users: Vec<Op>,
}

struct ForwardUse<'a> {
    name: &'a str,
    offset: usize,
    /// The edge whose argument it is; `None` for an operand.
    edge: Option<usize>,
    index: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self) -> Result<Body> {
        let mut draft = Draft::default();
        self.region(&mut draft, Region::ROOT, 0)?;
        let undefined = draft.blocks.iter().filter_map(|(name, &(_, mention))| Some((mention?, name)));
        if let Some((offset, name)) = undefined.min() {
            return Err(self.cursor.error_at(offset, format!("`^{name}` is not defined")));
        }
        for (ForwardUse { name, offset, edge, index }, op) in draft.forward_uses.into_iter().zip(draft.forward_users) {
            let Some(&value) = draft.values.get(name) else {
                return Err(self.cursor.error_at(offset, format!("`%{name}` is not defined")));
            };
            match edge {
                Some(edge) => draft.body.edges_mut(op)[edge].arguments[index] = value,
                None => draft.body.operands_mut(op)[index] = value,
            }
        }
        Ok(draft.body)
    }

    fn region(&mut self, draft: &mut Draft<'a>, region: Region, depth: usize) -> Result<()> {
        if depth > limits::NESTING {
            let error = Error::limit(format!("regions are nested more than {} deep", limits::NESTING));
            return Err(error.at(self.cursor.place(self.cursor.offset())));
        }
        self.cursor.expect("{")?;
        while !self.cursor.eat("}") {
            let block = self.block_head(draft)?;
            draft.body.blocks_mut(region).push(block);
            while !matches!(self.cursor.peek(), Some('^' | '}')) {
                let op = self.op(draft)?;
                draft.body.ops_mut(block).push(op);
                while self.cursor.eat_keyword("body") {
                    let nested = draft.body.add_region(op);
                    self.region(draft, nested, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn block_head(&mut self, draft: &mut Draft<'a>) -> Result<Block> {
        let (start, name) = (self.cursor.offset(), self.cursor.label("^")?);
        let (block, mention) = draft.blocks.entry(name).or_insert_with(|| (draft.body.create_block(&[]), Some(start)));
        if mention.take().is_none() {
            return Err(self.cursor.error_at(start, format!("`^{name}` is defined twice")));
        }
        let block = *block;
        if self.cursor.eat("(") {
            self.list(")", |parser| {
                let name = parser.value_name()?;
                parser.cursor.expect(":")?;
                let (start, ty) = (parser.cursor.offset(), parser.ty()?);
                if !limits::is_data(parser.cx, ty) {
                    return Err(parser.cursor.expected_at(start, "the type of a value"));
                }
                let argument = draft.body.add_argument(block, ty);
                parser.define(draft, name, argument)
            })?;
        }
        self.cursor.expect(":")?;
        Ok(block)
    }

    fn value_name(&mut self) -> Result<(usize, &'a str)> {
        Ok((self.cursor.offset(), self.cursor.label("%")?))
    }

    fn define(&self, draft: &mut Draft<'a>, (offset, name): (usize, &'a str), value: Value) -> Result<()> {
        match draft.values.insert(name, value) {
            None => Ok(()),
            Some(_) => Err(self.cursor.error_at(offset, format!("`%{name}` is defined twice"))),
        }
    }

    /// An operation, without its regions.
    fn op(&mut self, draft: &mut Draft<'a>) -> Result<Op> {
        let (start, here) = (self.cursor.offset(), self.here());
        let names = if self.cursor.peek() == Some('%') { self.list("=", Self::value_name)? } else { Vec::new() };
        let (kind, flags) = self.op_name("an operation")?;
        let operands = self.uses(draft, None)?;
        let edges = if self.cursor.eat("[") { self.edges(draft)? } else { Vec::new() };
        let attributes = self.attributes()?;
        let types = if self.cursor.eat(":") { self.types()? } else { Vec::new() };
        if types.len() != names.len() {
            let message = format!("the operation has {} results but {} result types", names.len(), types.len());
            return Err(self.cursor.error_at(start, message));
        }
        if types.len() > usize::from(u16::MAX) {
            return Err(
                Error::limit(format!("an operation has over {} results", u16::MAX)).at(self.cursor.place(start))
            );
        }
        let op = draft.body.create_op(kind, &types, &operands, self.location(here)?);
        draft.body.set_flags(op, flags);
        draft.body.set_attributes(op, attributes);
        if !edges.is_empty() {
            draft.body.set_edges(op, edges);
        }
        draft.forward_users.resize(draft.forward_uses.len(), op);
        names.into_iter().zip(draft.body.results(op)).try_for_each(|(name, value)| self.define(draft, name, value))?;
        Ok(op)
    }

    fn edges(&mut self, draft: &mut Draft<'a>) -> Result<Vec<Edge>> {
        let mut indices = 0..;
        self.list("]", |parser| {
            let (start, name, edge) = (parser.cursor.offset(), parser.cursor.label("^")?, indices.next());
            let (target, _) = *draft.blocks.entry(name).or_insert_with(|| (draft.body.create_block(&[]), Some(start)));
            let arguments = if parser.cursor.eat("(") { parser.uses(draft, edge)? } else { Vec::new() };
            Ok(Edge::new(target, &arguments))
        })
    }

    /// Values up to a closing parenthesis: the arguments of `edge`, or the operands.
    fn uses(&mut self, draft: &mut Draft<'a>, edge: Option<usize>) -> Result<Vec<Value>> {
        let mut count = 0;
        self.list(")", |parser| {
            count += 1;
            if parser.cursor.peek() != Some('%') {
                return parser.constant();
            }
            let (offset, name) = parser.value_name()?;
            Ok(draft.values.get(name).copied().unwrap_or_else(|| {
                draft.forward_uses.push(ForwardUse { name, offset, edge, index: count - 1 });
                Value::literal(0)
            }))
        })
    }
}
