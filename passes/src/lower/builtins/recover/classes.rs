//! Classes of values that must have one type, kept closed under "points to": joining two pointers joins what they hold.

use rustc_hash::FxHashMap;
use spirula_core::{Error, Result, Type};

use crate::analysis::UnionFind;
use crate::lower::builtins::handles::Hint;

/// A way from a pointer to another class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Step {
    /// To the value in memory.
    Content,
    /// To the pointer this many bytes on.
    Offset(u64),
}

#[derive(Default)]
struct Class {
    hint: Option<Hint>,
    steps: FxHashMap<Step, usize>,
}

#[derive(Default)]
pub(super) struct Classes {
    members: UnionFind,
    /// Only the roots that anything is known of.
    known: FxHashMap<usize, Class>,
}

impl Classes {
    /// Adds `count` classes of one member each, and gives the first one's number.
    pub(super) fn add(&mut self, count: usize) -> usize {
        self.members.add(count)
    }

    pub(super) fn follow(&mut self, member: usize, step: Step) -> usize {
        let root = self.members.root(member);
        *self.known.entry(root).or_default().steps.entry(step).or_insert_with(|| self.members.add(1))
    }

    pub(super) fn handle(&mut self, member: usize) -> Option<Type> {
        let root = self.members.root(member);
        Some(self.known.get(&root)?.hint?.ty)
    }

    pub(super) fn suggest(&mut self, member: usize, hint: Hint) -> Result<()> {
        let root = self.members.root(member);
        let known = &mut self.known.entry(root).or_default().hint;
        match *known {
            Some(old) if hint.is_vague || old.ty == hint.ty && !old.is_vague => {}
            Some(old) if !old.is_vague => {
                let error = Error::invalid("one value is used as two kinds of image, sampler, event, queue or pipe");
                return Err(error.with_help("give it a `target(\"spirv.…\")` type, or check its metadata and its uses"));
            }
            _ => *known = Some(hint),
        }
        Ok(())
    }

    pub(super) fn join(&mut self, first: usize, second: usize) -> Result<()> {
        let mut pending = vec![(first, second)];
        while let Some((first, second)) = pending.pop() {
            let mut roots = [self.members.root(first), self.members.root(second)];
            if roots[0] == roots[1] {
                continue;
            }
            roots.sort_by_key(|root| self.known.get(root).map_or(0, |class| class.steps.len()));
            let [smaller, larger] = roots;
            self.members.merge(larger, smaller);
            let Some(Class { hint, steps }) = self.known.remove(&smaller) else { continue };
            let kept = &mut self.known.entry(larger).or_default().steps;
            pending.extend(steps.into_iter().map(|(step, next)| (*kept.entry(step).or_insert(next), next)));
            hint.map_or(Ok(()), |hint| self.suggest(larger, hint))?;
        }
        Ok(())
    }
}
