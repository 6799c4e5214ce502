//! Names with holes: `vstore_half{n}{rounding?}` stands for a family, and `?` lets a hole stay empty.

use spirula_spv::{fp_rounding_mode, group_operation, scope};

/// A part of a name that varies. Each of its spellings stands for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hole {
    /// `{n}`: a number of lanes.
    Lanes,
    /// `{rounding}`: an `FPRoundingMode`.
    Rounding,
    /// `{sat}`.
    Saturated,
    /// `{type}`: 1 for a signed integer, and 0 for any other.
    Signed,
    /// `{group}`: a `Scope`.
    Group,
    /// `{clock}`: a `Scope`.
    Clock,
    /// `{operation}`: a `GroupOperation`.
    Operation,
    /// `{explicit}`.
    Explicit,
    /// `{atomic}`: 0 for `atomic`, and 1 for the `atom` of the extensions.
    Atom,
    /// `{element}`: the bytes in an element of a sub-group's block.
    Element,
    /// `{signs}`: bit 0 if the first operand is signed, and bit 1 if the second is.
    Signs,
}

type Spellings = &'static [(&'static str, u32)];

#[rustfmt::skip]
const HOLES: &[(&str, Hole, Spellings)] = &[
    ("n", Hole::Lanes, &[("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)]),
    ("rounding", Hole::Rounding, ROUNDINGS),
    ("sat", Hole::Saturated, &[("_sat", 1)]),
    ("type", Hole::Signed, &[
        ("char", 1), ("short", 1), ("int", 1), ("long", 1), ("uchar", 0), ("ushort", 0), ("uint", 0), ("ulong", 0),
        ("half", 0), ("float", 0), ("double", 0),
    ]),
    ("group", Hole::Group, &[
        ("work_group", scope::Workgroup), ("sub_group", scope::Subgroup), ("intel_sub_group", scope::Subgroup),
    ]),
    ("clock", Hole::Clock, &[("device", scope::Device), ("work_group", scope::Workgroup), ("sub_group", scope::Subgroup)]),
    ("operation", Hole::Operation, &[
        ("reduce", group_operation::Reduce),
        ("scan_inclusive", group_operation::InclusiveScan),
        ("scan_exclusive", group_operation::ExclusiveScan),
    ]),
    ("explicit", Hole::Explicit, &[("_explicit", 1)]),
    ("atomic", Hole::Atom, &[("atomic", 0), ("atom", 1)]),
    ("element", Hole::Element, &[("_uc", 1), ("_us", 2), ("_ui", 4), ("_ul", 8)]),
    ("signs", Hole::Signs, &[("uu_uint", 0), ("su_int", 1), ("us_int", 2), ("ss_int", 3)]),
];

/// The suffixes that choose a rounding mode.
pub(crate) const ROUNDINGS: Spellings = &[
    ("_rte", fp_rounding_mode::RTE),
    ("_rtz", fp_rounding_mode::RTZ),
    ("_rtp", fp_rounding_mode::RTP),
    ("_rtn", fp_rounding_mode::RTN),
];

/// The numbers in the holes of a name.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Holes([Option<u32>; HOLES.len()]);

impl Holes {
    pub(crate) fn get(&self, hole: Hole) -> Option<u32> {
        self.0[hole as usize]
    }

    #[must_use]
    pub(crate) fn with(mut self, hole: Hole, number: u32) -> Holes {
        self.0[hole as usize] = Some(number);
        self
    }
}

/// The first hole of a pattern, and the text around it.
struct Split {
    before: &'static str,
    hole: Hole,
    spellings: Spellings,
    is_optional: bool,
    after: &'static str,
}

fn split(pattern: &'static str) -> Option<Split> {
    let (before, rest) = pattern.split_once('{')?;
    let (key, after) = rest.split_once('}')?;
    let &(_, hole, spellings) = HOLES.iter().find(|row| row.0 == key.trim_end_matches('?'))?;
    Some(Split { before, hole, spellings, is_optional: key.ends_with('?'), after })
}

/// The holes' numbers, if `name` is of the family `pattern`.
pub(super) fn read(pattern: &'static str, name: &str) -> Option<Holes> {
    // Nearly every row fails here, on its first letters.
    let common = pattern.bytes().zip(name.bytes()).take_while(|(left, right)| left == right).count();
    if pattern.as_bytes().get(common) != Some(&b'{') {
        return (pattern == name).then(Holes::default);
    }
    let Split { before, hole, spellings, is_optional, after } = split(pattern)?;
    let rest = name.strip_prefix(before)?;
    let filled = |&(text, number): &(&str, u32)| Some(read(after, rest.strip_prefix(text)?)?.with(hole, number));
    spellings.iter().find_map(filled).or_else(|| if is_optional { read(after, rest) } else { None })
}

/// The name of the family `pattern` with these numbers in its holes; `None` if there is none.
pub(super) fn spell(pattern: &'static str, holes: &Holes) -> Option<String> {
    let Some(Split { before, hole, spellings, is_optional, after }) = split(pattern) else {
        return Some(pattern.to_owned());
    };
    let text = match holes.get(hole) {
        Some(number) => spellings.iter().find(|spelling| spelling.1 == number)?.0,
        None if is_optional => "",
        None => spellings.first()?.0,
    };
    Some([before, text, &spell(after, holes)?].concat())
}
