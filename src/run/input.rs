//! Arguments as a user gives them, and how each becomes what its parameter takes.

use super::kernel::sizes;
use super::{
    Addressing, Argument, Array, Element, Image, ImageShape, Kernel, Layout, Memref, Number, ParameterKind, Results,
    Sampler, channel_order, channel_type, numbers, usage,
};
use crate::Result;

/// What a user gives for one [`Parameter`](super::Parameter).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// A number, or a vector's lanes with commas between them. It takes its parameter's type.
    Numbers(String),
    /// A buffer, a memref, an image, or the bytes of a value.
    Array(Array),
    /// An image of a stated format: a channel order, a channel type or both, such as `bgra,unorm8`.
    Image(Array, String),
    /// The very buffer or memref that the earlier input of this index is.
    Same(usize),
    /// This many bytes of work-group memory.
    Local(usize),
    /// A sampler.
    Sampler(Sampler),
}

/// The words that describe a sampler's addressing.
const ADDRESSINGS: &[(&str, Addressing)] = &[
    ("none", Addressing::None),
    ("clamp-to-edge", Addressing::ClampToEdge),
    ("clamp", Addressing::Clamp),
    ("repeat", Addressing::Repeat),
    ("mirrored-repeat", Addressing::MirroredRepeat),
];

impl Input {
    /// Reads what `spirula run --arg` takes. `read_file` gives the array in a `.npy` file.
    ///
    /// # Errors
    /// If `text` is malformed, or from `read_file`.
    pub fn parse(text: &str, read_file: &dyn Fn(&str) -> Result<Array>) -> Result<Input> {
        let count = |digits: &str| digits.parse().map_err(|_| usage(format!("`{digits}` is not a count")));
        let (word, rest) = text.split_once(':').unwrap_or((text, ""));
        match word {
            "local" => Ok(Input::Local(count(rest)?)),
            "same" => Ok(Input::Same(count(rest)?)),
            "sampler" => parse_sampler(rest).map(Input::Sampler),
            "zeros" | "range" => {
                let (element, shape) =
                    rest.split_once(':').ok_or_else(|| usage(format!("expected `{word}:TYPE:SHAPE`")))?;
                let shape: Vec<usize> = shape.split(['x', ',']).map(count).collect::<Result<_>>()?;
                let fill = if word == "zeros" { Array::zeros } else { Array::range };
                fill(element.parse()?, &shape).map(Input::Array)
            }
            "image" => {
                let malformed = || usage("expected `image:FORMAT:ARRAY`");
                let (format, array) = rest.split_once(':').ok_or_else(malformed)?;
                let Input::Array(array) = Input::parse(array, read_file)? else { return Err(malformed()) };
                Ok(Input::Image(array, format.into()))
            }
            _ => match word.parse::<Element>() {
                Ok(element) if !rest.is_empty() => Array::parse(element, rest).map(Input::Array),
                _ if is_numbers(text) => Ok(Input::Numbers(text.into())),
                _ => read_file(text).map(Input::Array),
            },
        }
    }

    /// Its array, if it has one.
    pub fn array(&self) -> Option<&Array> {
        match self {
            Input::Array(array) | Input::Image(array, _) => Some(array),
            _ => None,
        }
    }

    fn noun(&self) -> &'static str {
        match self {
            Input::Numbers(_) => "a number",
            Input::Array(_) | Input::Same(_) => "an array",
            Input::Image(..) => "an image",
            Input::Local(_) => "work-group memory",
            Input::Sampler(_) => "a sampler",
        }
    }
}

fn is_numbers(text: &str) -> bool {
    let is_hexadecimal = |item: &str| {
        let digits = item.trim_start_matches('-').to_ascii_lowercase();
        digits.strip_prefix("0x").is_some_and(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit()))
    };
    let is_number = |item: &str| item.parse::<f64>().is_ok() || item.parse::<bool>().is_ok() || is_hexadecimal(item);
    text.split(',').map(str::trim).all(is_number)
}

fn parse_sampler(words: &str) -> Result<Sampler> {
    let mut sampler = Sampler::default();
    for word in words.split(',').filter(|word| !word.is_empty()) {
        match (word, ADDRESSINGS.iter().find(|row| row.0 == word)) {
            (_, Some(row)) => sampler.addressing = row.1,
            ("normalized" | "unnormalized", _) => sampler.is_normalized = word == "normalized",
            ("linear" | "nearest", _) => sampler.is_linear = word == "linear",
            _ => {
                let addressings = ADDRESSINGS.iter().map(|row| row.0).collect::<Vec<_>>().join(", ");
                return Err(usage(format!("a sampler cannot be `{word}`"))
                    .with_help(format!("it may be normalized, linear, and one of {addressings}")));
            }
        }
    }
    Ok(sampler)
}

impl Kernel {
    /// The arguments of a [`Launch`](super::Launch), from one input for each parameter.
    ///
    /// # Errors
    /// If the count, or the kind or size of an input, is wrong. The message names the parameter.
    pub fn arguments(&self, inputs: &[Input]) -> Result<Vec<Argument>> {
        let (wanted, given) = (self.parameters.len(), inputs.len());
        if wanted != given {
            return Err(self.wrong_count(wanted, given, (given < wanted).then_some(given)));
        }
        let mut arguments = Vec::new();
        for index in 0..wanted {
            self.add_arguments(inputs, index, &mut arguments).map_err(|problem| self.misfit(index, problem))?;
        }
        self.check_arguments(&arguments).map(|()| arguments)
    }

    /// Each buffer, memref and image among `inputs` as a run left it, with its parameter's index.
    ///
    /// # Errors
    /// If `results` are not those of a launch with these inputs.
    pub fn arrays(&self, inputs: &[Input], mut results: Results) -> Result<Vec<(usize, Array)>> {
        let mut arrays = Vec::new();
        for (index, (parameter, input)) in self.parameters.iter().zip(inputs).enumerate() {
            if let Some(array) = input.array().filter(|_| !matches!(parameter.kind, ParameterKind::Value(_))) {
                let bytes = results.contents.get_mut(self.argument_index(index)).map(std::mem::take);
                arrays.push((index, array.with_bytes(bytes.unwrap_or_default())?));
            }
        }
        Ok(arrays)
    }

    /// The index of the argument that holds parameter `index`, or its buffer.
    pub(super) fn argument_index(&self, index: usize) -> usize {
        let count =
            |kind: &ParameterKind| if let ParameterKind::Memref(memref) = kind { memref.argument_count() } else { 1 };
        self.parameters.iter().take(index).map(|parameter| count(&parameter.kind)).sum()
    }

    /// If the buffer parameter `index` would misread `element`s, a message that says so. A buffer takes any bytes, so
    /// the caller decides whether that is an error.
    pub fn misreading(&self, index: usize, element: Element) -> Option<String> {
        let ParameterKind::Buffer(Some(number)) = self.parameters.get(index)?.kind else { return None };
        let parameter = self.describe_parameter(index);
        (!element.reads_as(number))
            .then(|| format!("{parameter}: it is a buffer of {number}, and the array holds {element}"))
    }

    fn add_arguments(&self, inputs: &[Input], index: usize, arguments: &mut Vec<Argument>) -> Result<(), String> {
        let (kind, input) = (&self.parameters[index].kind, &inputs[index]);
        let buffer = || match input {
            Input::Array(array) => Ok((array, Argument::Buffer(array.bytes.clone()))),
            Input::Same(other) => match inputs[..index].get(*other) {
                Some(Input::Array(array)) => Ok((array, Argument::SameBuffer(self.argument_index(*other)))),
                _ => Err(format!("argument {other} is not an earlier array")),
            },
            _ => Err(kind.refusal(input.noun())),
        };
        let argument = match (kind, input) {
            (ParameterKind::Buffer(_), _) => buffer()?.1,
            (ParameterKind::Memref(memref), _) => {
                let (array, buffer) = buffer()?;
                return add_memref(memref, array, buffer, arguments);
            }
            (ParameterKind::Value(layout), Input::Numbers(text)) => Argument::Value(value_of_text(*layout, text)?),
            (ParameterKind::Value(layout), Input::Array(array)) => Argument::Value(value_of_array(*layout, array)?),
            (ParameterKind::Image(shape), Input::Array(array)) => Argument::Image(image(*shape, array, "")?),
            (ParameterKind::Image(shape), Input::Image(array, format)) => {
                Argument::Image(image(*shape, array, format)?)
            }
            (ParameterKind::Local, Input::Local(size)) => Argument::Local(*size),
            (ParameterKind::Sampler, Input::Sampler(sampler)) => Argument::Sampler(*sampler),
            _ => return Err(kind.refusal(input.noun())),
        };
        arguments.push(argument);
        Ok(())
    }
}

fn value_of_text(layout: Layout, text: &str) -> Result<Vec<u8>, String> {
    let items: Vec<&str> = text.split(',').collect();
    let Some(number) = layout.number else {
        return Err(format!(
            "it takes {layout}: give a .npy file of that size, or numbers with a type, as in `u32:1,2`"
        ));
    };
    if items.len() != layout.lanes {
        return Err(format!("it takes one `{layout}`, and {} numbers were given", items.len()));
    }
    numbers::encode(number, &items, layout.size)
}

fn value_of_array(layout: Layout, array: &Array) -> Result<Vec<u8>, String> {
    let (element, mut bytes) = (array.element(), array.bytes.clone());
    if layout.number.is_some_and(|number| element != Element::Unsigned(1) && !element.reads_as(number)) {
        return Err(format!("it takes `{layout}`, and the array holds {element}"));
    }
    let unpadded = layout.number.map(|number| (number.width() as usize * layout.lanes).div_ceil(8));
    if bytes.len() != layout.size && Some(bytes.len()) != unpadded {
        return Err(format!("it takes {} bytes, and the array has {}", layout.size, bytes.len()));
    }
    bytes.resize(layout.size, 0);
    Ok(bytes)
}

fn add_memref(memref: &Memref, array: &Array, buffer: Argument, arguments: &mut Vec<Argument>) -> Result<(), String> {
    let (rank, element) = (memref.shape.len(), array.element());
    let misfit = || format!("it takes `{}`, not {element}{:?}", ParameterKind::Memref(memref.clone()), array.shape);
    // Further dimensions make up one element: the lanes of a vector, or the words of a wide integer.
    let (shape, inner) = array.shape.split_at_checked(rank).ok_or_else(misfit)?;
    let has_elements = element.size() * inner.iter().product::<usize>() == memref.element.size
        && memref.element.number.is_none_or(|number| number == Number::Int(1) || element.reads_as(number));
    let has_shape = memref.shape.iter().zip(shape).all(|(stated, &size)| stated.is_none_or(|stated| stated == size));
    if !has_elements || !has_shape {
        return Err(misfit());
    }
    let strides: Vec<usize> = (1..=rank).map(|axis| shape[axis..].iter().product()).collect();
    let has_strides =
        memref.strides.iter().zip(&strides).all(|(stated, &own)| stated.is_none_or(|stated| stated == own as i64));
    if !has_strides || memref.offset.is_some_and(|offset| offset != 0) {
        return Err("its type states an offset or strides that a plain array does not have".into());
    }
    let first = if let Argument::SameBuffer(other) = buffer { other } else { arguments.len() };
    arguments.push(buffer);
    if !memref.is_bare {
        arguments.push(Argument::SameBuffer(first));
        let numbers = [&[0], shape, &strides].concat();
        arguments.extend(numbers.into_iter().map(|number| Argument::Value((number as u64).to_le_bytes().into())));
    }
    Ok(())
}

/// The array's dimensions are the coordinates from the last to the first, and then the channels if there are several.
fn image(shape: ImageShape, array: &Array, format: &str) -> Result<Image, String> {
    let (extent, channels) = match array.shape.split_at_checked(shape.coordinates()) {
        Some((extent, [])) => (extent, 1),
        Some((extent, &[channels])) => (extent, channels),
        _ => {
            let (kind, count) = (ParameterKind::Image(shape), shape.coordinates());
            return Err(format!(
                "an {kind} takes an array of {count} dimensions and the channels, not {}",
                sizes(&array.shape)
            ));
        }
    };
    let (element, words) = (array.element(), || format.split(',').filter(|word| !word.is_empty()));
    let is_known = |word: &&str| channel_order::TABLE.iter().chain(channel_type::TABLE).any(|row| row.1 == *word);
    if let Some(word) = words().find(|word| !is_known(word)) {
        return Err(format!(
            "`{word}` is neither a channel order, such as `bgra`, nor a channel type, such as `unorm8`"
        ));
    }
    let stated = |table: &'static [(u32, &str, usize)]| table.iter().find(|row| words().any(|word| word == row.1));
    let order = stated(channel_order::TABLE).or(channel_order::TABLE.iter().find(|row| row.2 == channels));
    let order =
        order.filter(|row| row.2 == channels).ok_or_else(|| format!("the image cannot have {channels} channels"))?;
    let own_type = channel_type::TABLE.iter().find(|row| row.1 == element.to_string());
    let kind = stated(channel_type::TABLE).or(own_type).filter(|row| row.2 == element.size());
    let kind = kind.ok_or_else(|| format!("the image's channels cannot be {element}"))?;
    let size = [0, 1, 2].map(|axis| extent.iter().rev().nth(axis).copied().unwrap_or(1));
    Ok(Image { size, channel_order: order.0, channel_type: kind.0, texels: array.bytes.clone() })
}
