//! What a kernel asks of its host, and whether a launch gives it that.

use std::fmt;

use spirula_core::FloatKind;

use super::{Argument, Image, Launch, usage};
use crate::{Error, Result};

/// A work-group that the host chooses has at most this many work items, which every device allows.
const CHOSEN_GROUP_SIZE: usize = 64;

/// A kernel, as a host sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// Its parameters. An MLIR memref counts as one.
    pub parameters: Vec<Parameter>,
    /// The size of work-group that it requires.
    pub workgroup_size: Option<[usize; 3]>,
}

/// A parameter of a [`Kernel`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, if the input has one.
    pub name: Option<String>,
    /// What it takes.
    pub kind: ParameterKind,
}

/// What a [`Parameter`] takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A number, a vector or a struct.
    Value(Layout),
    /// A buffer, with the type of its numbers if the kernel states it or all its accesses agree on it.
    Buffer(Option<Number>),
    /// An MLIR memref.
    Memref(Memref),
    /// Work-group memory of a size that the host chooses.
    Local,
    /// An image.
    Image(ImageShape),
    /// A sampler.
    Sampler,
    /// Something that no [`Argument`] stands for, such as a pipe, with the name of its type.
    Other(String),
}

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Number {
    /// An integer of this many bits, of either sign.
    Int(u32),
    /// A float.
    Float(FloatKind),
}

/// How a value lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// Its bytes, with padding.
    pub size: usize,
    /// The type of a scalar, or of a vector's lanes.
    pub number: Option<Number>,
    /// The number of lanes: 1 for what is no vector.
    pub lanes: usize,
}

/// An MLIR memref. A [`Launch`] passes its buffer twice, then an offset, each size and each stride as 64-bit values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memref {
    /// Its elements.
    pub element: Layout,
    /// Each size that its type states.
    pub shape: Vec<Option<usize>>,
    /// Each stride that its type states, in elements.
    pub strides: Vec<Option<i64>>,
    /// The offset of its first element, if its type states it.
    pub offset: Option<i64>,
    /// Whether a launch passes only its buffer.
    pub is_bare: bool,
}

/// The kind of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageShape {
    /// 1, 2 or 3, not counting the layer.
    pub dimensions: usize,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether it is a buffer of texels.
    pub is_buffer: bool,
}

impl ImageShape {
    /// The number of coordinates of a texel.
    pub fn coordinates(self) -> usize {
        self.dimensions + usize::from(self.is_arrayed)
    }

    /// Splits an [`Image::size`] into the size of one layer and the number of layers.
    pub fn extent_and_layers(self, size: [usize; 3]) -> ([usize; 3], usize) {
        let extent = [0, 1, 2].map(|axis| if axis < self.dimensions { size[axis] } else { 1 });
        (extent, size.get(self.dimensions).copied().unwrap_or(1))
    }
}

impl Number {
    /// Its size in bits.
    pub fn width(self) -> u32 {
        match self {
            Number::Int(width) => width,
            Number::Float(kind) => kind.width(),
        }
    }
}

impl Memref {
    /// What a launch passes for it.
    fn descriptor(&self) -> Vec<ParameterKind> {
        let index = ParameterKind::Value(Layout { size: 8, number: Some(Number::Int(64)), lanes: 1 });
        let mut parts = vec![ParameterKind::Buffer(self.element.number); if self.is_bare { 1 } else { 2 }];
        parts.resize(self.argument_count(), index);
        parts
    }

    pub(crate) fn argument_count(&self) -> usize {
        if self.is_bare { 1 } else { 3 + 2 * self.shape.len() }
    }
}

impl Kernel {
    /// What each argument of a launch must be, with the index of the parameter that it belongs to.
    pub(crate) fn slots(&self) -> Vec<(usize, ParameterKind)> {
        let mut slots = Vec::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            match &parameter.kind {
                ParameterKind::Memref(memref) => {
                    slots.extend(memref.descriptor().into_iter().map(|part| (index, part)))
                }
                kind => slots.push((index, kind.clone())),
            }
        }
        slots
    }

    /// How messages speak of parameter `index`.
    pub fn describe_parameter(&self, index: usize) -> String {
        match self.parameters.get(index).and_then(|parameter| parameter.name.as_ref()) {
            Some(name) => format!("parameter {index} (`{name}`) of `{}`", self.name),
            None => format!("parameter {index} of `{}`", self.name),
        }
    }

    /// An error about the argument of parameter `index`.
    pub(crate) fn misfit(&self, index: usize, problem: impl fmt::Display) -> Error {
        usage(format!("{}: {problem}", self.describe_parameter(index))).with_help(format!("the kernel is {self}"))
    }

    /// The error for `given` arguments where `wanted` are needed. `first_missing` is the parameter that has none.
    pub(crate) fn wrong_count(&self, wanted: usize, given: usize, first_missing: Option<usize>) -> Error {
        let counts =
            format!("`{}` takes {wanted} argument{}, not {given}", self.name, if wanted == 1 { "" } else { "s" });
        let message = match first_missing {
            Some(index) => format!("{} has no argument: {counts}", self.describe_parameter(index)),
            None => counts,
        };
        usage(message).with_help(format!("the kernel is {self}"))
    }

    /// Checks the count, kinds and sizes of `arguments`.
    pub(crate) fn check_arguments(&self, arguments: &[Argument]) -> Result<()> {
        let slots = self.slots();
        if slots.len() != arguments.len() {
            return Err(self.wrong_count(slots.len(), arguments.len(), slots.get(arguments.len()).map(|slot| slot.0)));
        }
        for (position, (index, kind)) in slots.iter().enumerate() {
            check_argument(kind, &arguments[position], &arguments[..position])
                .map_err(|problem| self.misfit(*index, problem))?;
        }
        Ok(())
    }

    /// Checks the sizes of `launch`, and gives the size of work-group that it or the kernel states.
    pub(crate) fn stated_local_size(&self, launch: &Launch) -> Result<Option<Vec<usize>>> {
        let (grid, local) = (launch.grid(), launch.local_size.as_deref());
        if !(1..=3).contains(&grid.dimensions) {
            return Err(usage(format!("the global size has {} dimensions, and must have 1, 2 or 3", grid.dimensions)));
        }
        if local.is_some_and(|local| local.len() > grid.dimensions) || launch.global_offset.len() > grid.dimensions {
            return Err(usage("the local size or the offset has more dimensions than the global size"));
        }
        if grid.global_size.contains(&0) || grid.local_size.contains(&0) {
            return Err(usage("a global or local size is 0"));
        }
        let count = |sizes: [usize; 3]| sizes.into_iter().try_fold(1, usize::checked_mul);
        let ends = (0..3).all(|axis| grid.global_offset[axis].checked_add(grid.global_size[axis]).is_some());
        if count(grid.global_size).is_none() || count(grid.local_size).is_none() || !ends {
            return Err(usage("there are too many work items to count"));
        }
        let Some(required) = self.workgroup_size else {
            return Ok(local.map(|_| grid.local_size[..grid.dimensions].to_vec()));
        };
        let is_missing_dimension = required[grid.dimensions..].iter().any(|&size| size != 1);
        if is_missing_dimension || (local.is_some() && grid.local_size != required) {
            return Err(usage(format!("`{}` requires work-groups of {}", self.name, sizes(&required))));
        }
        Ok(Some(required[..grid.dimensions].to_vec()))
    }
}

/// A size of work-group that divides `global_size`.
pub(crate) fn choose_local_size(global_size: &[usize]) -> Vec<usize> {
    let mut room = CHOSEN_GROUP_SIZE;
    let mut choose = |size: usize| {
        let divisor = (1..=room).rev().find(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1);
        room /= divisor;
        divisor
    };
    global_size.iter().map(|&size| choose(size)).collect()
}

/// Sizes as messages write them: `4 x 2`.
pub(crate) fn sizes(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
}

fn check_argument(kind: &ParameterKind, argument: &Argument, earlier: &[Argument]) -> Result<(), String> {
    match (kind, argument) {
        (ParameterKind::Value(layout), Argument::Value(bytes)) if bytes.len() != layout.size => {
            Err(format!("it takes {} bytes, not {}", layout.size, bytes.len()))
        }
        (ParameterKind::Local, Argument::Local(0)) => Err("its work-group memory has no bytes".into()),
        (ParameterKind::Buffer(_), Argument::SameBuffer(other)) => match earlier.get(*other) {
            Some(Argument::Buffer(_)) => Ok(()),
            _ => Err(format!("argument {other} is not an earlier buffer")),
        },
        (ParameterKind::Image(shape), Argument::Image(image)) => check_image(*shape, image),
        (ParameterKind::Sampler, Argument::Sampler(sampler)) if sampler.repeats() && !sampler.is_normalized => {
            Err("a sampler that repeats needs normalized coordinates".into())
        }
        (ParameterKind::Value(_), Argument::Value(_))
        | (ParameterKind::Buffer(_), Argument::Buffer(_))
        | (ParameterKind::Local, Argument::Local(_))
        | (ParameterKind::Sampler, Argument::Sampler(_)) => Ok(()),
        (_, Argument::Buffer(_) | Argument::SameBuffer(_)) => Err(kind.refusal("a buffer")),
        (_, Argument::Value(_)) => Err(kind.refusal("a value")),
        (_, Argument::Local(_)) => Err(kind.refusal("work-group memory")),
        (_, Argument::Image(_)) => Err(kind.refusal("an image")),
        (_, Argument::Sampler(_)) => Err(kind.refusal("a sampler")),
    }
}

fn check_image(shape: ImageShape, image: &Image) -> Result<(), String> {
    let texel_size = image.texel_size().ok_or("the image's format is unknown")?;
    if image.size.contains(&0) || image.size.iter().skip(shape.coordinates()).any(|&size| size != 1) {
        return Err(format!("it takes {}, which cannot be {}", ParameterKind::Image(shape), sizes(&image.size)));
    }
    if image.size.into_iter().try_fold(texel_size, usize::checked_mul) != Some(image.texels.len()) {
        return Err(format!(
            "{} bytes are not {} texels of {texel_size} bytes",
            image.texels.len(),
            sizes(&image.size)
        ));
    }
    Ok(())
}

impl ParameterKind {
    /// Why it does not take what is `given`.
    pub(crate) fn refusal(&self, given: &str) -> String {
        match self {
            ParameterKind::Other(name) => format!("nothing can be passed for its type, `{name}`"),
            _ => format!("it takes {}, not {given}", self.noun()),
        }
    }

    fn noun(&self) -> &'static str {
        match self {
            ParameterKind::Value(_) | ParameterKind::Other(_) => "a value",
            ParameterKind::Buffer(_) => "a buffer",
            ParameterKind::Memref(_) => "an array for a memref",
            ParameterKind::Local => "a size of work-group memory",
            ParameterKind::Image(_) => "an image",
            ParameterKind::Sampler => "a sampler",
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Int(width) => write!(f, "i{width}"),
            Number::Float(kind) => f.write_str(kind.keyword()),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.number, self.lanes) {
            (Some(number), 1) => write!(f, "{number}"),
            (Some(number), lanes) => write!(f, "vector<{lanes}, {number}>"),
            (None, _) => write!(f, "{} bytes", self.size),
        }
    }
}

impl fmt::Display for ParameterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ParameterKind::Value(layout) => write!(f, "{layout}"),
            ParameterKind::Buffer(Some(number)) => write!(f, "buffer of {number}"),
            ParameterKind::Buffer(None) => f.write_str("buffer"),
            ParameterKind::Memref(Memref { element, shape, .. }) => {
                let size = |size: &Option<usize>| size.map_or("?x".into(), |size| format!("{size}x"));
                write!(f, "memref<{}{element}>", shape.iter().map(size).collect::<String>())
            }
            ParameterKind::Local => f.write_str("local"),
            ParameterKind::Image(ImageShape { is_buffer: true, .. }) => f.write_str("image1d_buffer"),
            ParameterKind::Image(ImageShape { dimensions, is_arrayed, .. }) => {
                write!(f, "image{dimensions}d{}", if *is_arrayed { "_array" } else { "" })
            }
            ParameterKind::Sampler => f.write_str("sampler"),
            ParameterKind::Other(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameter = |parameter: &Parameter| match &parameter.name {
            Some(name) => format!("{name}: {}", parameter.kind),
            None => parameter.kind.to_string(),
        };
        write!(f, "{}({})", self.name, self.parameters.iter().map(parameter).collect::<Vec<_>>().join(", "))
    }
}
