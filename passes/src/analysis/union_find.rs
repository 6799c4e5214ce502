//! Classes of numbered things that can be merged.

/// Disjoint sets of the numbers from 0. What is known of a class belongs in a side table, at its root.
#[derive(Clone, Default)]
pub(crate) struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    /// `count` classes of one member each.
    pub(crate) fn new(count: usize) -> UnionFind {
        UnionFind { parents: (0..count as u32).collect() }
    }

    /// Adds `count` classes of one member each, and gives the first one's number.
    pub(crate) fn add(&mut self, count: usize) -> usize {
        let first = self.parents.len();
        self.parents.extend(first as u32..(first + count) as u32);
        first
    }

    /// The member that stands for the class of `member`.
    #[inline]
    pub(crate) fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    /// Merges the class of `merged` into that of `kept`, whose root stays.
    #[inline]
    pub(crate) fn merge(&mut self, kept: usize, merged: usize) {
        let (kept, merged) = (self.root(kept), self.root(merged));
        self.parents[merged] = kept as u32;
    }
}
