//! The conversion driver: offers each operation of a body to a pattern, once, in order.

use spirula_core::{Body, Builder, Context, Error, Op, Region, Result, Traits, Value};

use crate::analysis::for_each_use;

/// What a pattern did with an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rewrite {
    /// It stays, perhaps changed in place, after whatever the pattern built.
    Keep,
    /// It goes, and this value stands for its one result.
    Replace(Value),
    /// It goes, and these values stand for its results.
    ReplaceAll(Vec<Value>),
    /// It goes. It has no results, or the pattern has dealt with their uses.
    Erase,
}

/// Offers each operation of `body` to `pattern`, block by block; those of a nested region before the one that holds them.
///
/// The builder stands where the operation stood and has its location, and the operation's uses are up to date. What a
/// pattern builds is not offered again. A pattern may end the block and [`enter`](Builder::enter) others: the rest of
/// the old block goes to the last one entered.
///
/// # Errors
/// The first from `pattern`, with the operation's place and text.
pub fn rewrite_ops(
    cx: &Context,
    body: &mut Body,
    mut pattern: impl FnMut(&mut Builder<'_>, Op) -> Result<Rewrite>,
) -> Result<()> {
    rewrite_region(cx, body, Region::ROOT, &mut pattern)?;
    body.resolve_all();
    Ok(())
}

fn rewrite_region(
    cx: &Context,
    body: &mut Body,
    region: Region,
    pattern: &mut impl FnMut(&mut Builder<'_>, Op) -> Result<Rewrite>,
) -> Result<()> {
    let mut ops = Vec::new();
    for block in std::mem::take(body.blocks_mut(region)) {
        ops.clear();
        ops.append(body.ops_mut(block));
        let mut builder = Builder::new(cx, body, region, block);
        builder.enter(block);
        for &op in &ops {
            builder.body.resolve_uses(op);
            for index in 0..builder.body.regions(op).len() {
                let nested = builder.body.regions(op)[index];
                rewrite_region(cx, builder.body, nested, pattern)?;
            }
            builder.location = builder.body.location(op);
            let applied = match pattern(&mut builder, op) {
                Ok(Rewrite::Keep) => {
                    builder.append(op);
                    continue;
                }
                Ok(Rewrite::Replace(value)) => replace_results(builder.body, op, &[value]),
                Ok(Rewrite::ReplaceAll(values)) => replace_results(builder.body, op, &values),
                Ok(Rewrite::Erase) => continue,
                Err(error) => Err(error),
            };
            applied.map_err(|error| error.at_op(cx, builder.body, op))?;
        }
    }
    Ok(())
}

fn replace_results(body: &mut Body, op: Op, values: &[Value]) -> Result<()> {
    if body.results(op).len() != values.len() {
        return Err(Error::invalid(format!(
            "{} values cannot stand for {} results",
            values.len(),
            body.results(op).len()
        )));
    }
    body.results(op).zip(values).for_each(|(old, &new)| body.replace(old, new));
    Ok(())
}

/// Removes the pure operations whose results are not used. One backward sweep finds them all if each block is listed
/// after its dominators.
pub fn remove_dead_ops(cx: &Context, body: &mut Body) {
    let mut use_counts = vec![0_u32; body.value_count()];
    for_each_use(body, |index| use_counts[index] += 1);
    for region in body.all_regions().into_iter().rev() {
        for position in (0..body.blocks(region).len()).rev() {
            let block = body.blocks(region)[position];
            let mut ops = std::mem::take(body.ops_mut(block));
            ops.reverse();
            ops.retain(|&op| {
                let is_unused = body.results(op).filter_map(Value::local_index).all(|index| use_counts[index] == 0);
                let is_dead = is_unused && cx.has_traits(body.kind(op), Traits::PURE);
                if is_dead {
                    body.uses(op).filter_map(Value::local_index).for_each(|index| use_counts[index] -= 1);
                }
                !is_dead
            });
            ops.reverse();
            *body.ops_mut(block) = ops;
        }
    }
}
