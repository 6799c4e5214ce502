//! How the work items of a launch are numbered, and the built-in variables that tell them.

use std::ops::Range;

use spirula_core::{Error, Result};
use spirula_spv::built_in;

use crate::run::Grid;

/// The size of a sub-group, unless the kernel requires another.
const SUBGROUP_SIZE: u32 = 32;

/// A ballot has a bit for each member.
const LARGEST_SUBGROUP: u32 = 128;

const LARGEST_GROUP: usize = 1 << 16;

/// A work item's id counts through its group first, and then through the groups.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub grid: Grid,
    pub group_size: u32,
    pub group_count: u32,
    pub subgroup_size: u32,
    /// Whether the variables have Vulkan's meaning.
    pub is_shader: bool,
}

fn coordinates(index: u32, size: [usize; 3]) -> [u64; 3] {
    let index = index as usize;
    [index % size[0], index / size[0] % size[1], index / size[0] / size[1]].map(|coordinate| coordinate as u64)
}

impl Geometry {
    pub fn new(grid: Grid, subgroup_size: Option<u32>, is_shader: bool) -> Result<Geometry> {
        let (group_size, items): (usize, usize) = (grid.local_size.iter().product(), grid.global_size.iter().product());
        let subgroup_size = subgroup_size.unwrap_or(SUBGROUP_SIZE);
        if u32::try_from(items).is_err() || group_size > LARGEST_GROUP {
            let limits = format!("{} work items, and {LARGEST_GROUP} in a group", u32::MAX);
            return Err(Error::limit(format!("the interpreter runs at most {limits}")));
        }
        if !(1..=LARGEST_SUBGROUP).contains(&subgroup_size) {
            return Err(Error::limit(format!("a sub-group has from 1 to {LARGEST_SUBGROUP} work items")));
        }
        let (group_count, group_size) = ((items / group_size) as u32, group_size as u32);
        Ok(Geometry { grid, group_size, group_count, subgroup_size, is_shader })
    }

    pub fn group_of(&self, id: u32) -> Range<u32> {
        let first = id - self.local_index(id);
        first..first + self.group_size
    }

    pub fn subgroup_of(&self, id: u32) -> Range<u32> {
        let first = id - self.lane(id);
        first..self.group_of(id).end.min(first.saturating_add(self.subgroup_size))
    }

    pub fn local_index(&self, id: u32) -> u32 {
        id % self.group_size
    }

    /// A work item's position in its sub-group.
    pub fn lane(&self, id: u32) -> u32 {
        self.local_index(id) % self.subgroup_size
    }

    fn local_id(&self, id: u32) -> [u64; 3] {
        coordinates(self.local_index(id), self.grid.local_size)
    }

    fn group_id(&self, id: u32) -> [u64; 3] {
        coordinates(id / self.group_size, self.grid.groups())
    }

    fn global_id(&self, id: u32, offset: [usize; 3]) -> [u64; 3] {
        let (group, local) = (self.group_id(id), self.local_id(id));
        [0, 1, 2].map(|axis| group[axis] * self.grid.local_size[axis] as u64 + local[axis] + offset[axis] as u64)
    }

    /// A work item as messages name it, by its global id.
    pub fn describe(&self, id: u32) -> String {
        let coordinates = self.global_id(id, self.grid.global_offset).map(|coordinate| coordinate.to_string());
        match self.grid.dimensions {
            1 => format!("work item {}", coordinates[0]),
            dimensions => format!("work item ({})", coordinates[..dimensions].join(", ")),
        }
    }

    /// The lanes of a built-in variable for work item `id`.
    pub fn built_in(&self, variable: u32, id: u32) -> Option<[u64; 4]> {
        let grid = &self.grid;
        let one = |number: u32| [number.into(), 0, 0, 0];
        let three = |[x, y, z]: [u64; 3]| [x, y, z, 0];
        let sizes = |sizes: [usize; 3]| three(sizes.map(|size| size as u64));
        let lanes_below = |count: u32| u128::MAX.checked_shr(128 - count).unwrap_or(0);
        let lanes = |range: Range<u32>| {
            let set = lanes_below(range.end) & !lanes_below(range.start);
            [0, 32, 64, 96].map(|shift| u64::from((set >> shift) as u32))
        };
        Some(match variable {
            built_in::GlobalInvocationId => {
                three(self.global_id(id, if self.is_shader { [0; 3] } else { grid.global_offset }))
            }
            built_in::LocalInvocationId => three(self.local_id(id)),
            built_in::WorkgroupId => three(self.group_id(id)),
            built_in::GlobalOffset => sizes(grid.global_offset),
            built_in::GlobalSize => sizes(grid.global_size),
            built_in::WorkgroupSize | built_in::EnqueuedWorkgroupSize => sizes(grid.local_size),
            built_in::NumWorkgroups => sizes(grid.groups()),
            built_in::GlobalLinearId => {
                let ([x, y, z], [width, height, ..]) = (self.global_id(id, [0; 3]), sizes(grid.global_size));
                [(z * height + y) * width + x, 0, 0, 0]
            }
            built_in::LocalInvocationIndex => one(self.local_index(id)),
            built_in::WorkDim => one(grid.dimensions as u32),
            built_in::SubgroupSize if !self.is_shader => one(self.subgroup_of(id).len() as u32),
            built_in::SubgroupSize | built_in::SubgroupMaxSize => one(self.subgroup_size),
            built_in::NumSubgroups | built_in::NumEnqueuedSubgroups => {
                one(self.group_size.div_ceil(self.subgroup_size))
            }
            built_in::SubgroupId => one(self.local_index(id) / self.subgroup_size),
            built_in::SubgroupLocalInvocationId => one(self.lane(id)),
            built_in::SubgroupEqMask => lanes(self.lane(id)..self.lane(id) + 1),
            built_in::SubgroupGeMask => lanes(self.lane(id)..self.subgroup_size),
            built_in::SubgroupGtMask => lanes(self.lane(id) + 1..self.subgroup_size),
            built_in::SubgroupLeMask => lanes(0..self.lane(id) + 1),
            built_in::SubgroupLtMask => lanes(0..self.lane(id)),
            _ => return None,
        })
    }
}
