//! The IR after each pass, kept small: a function that a pass leaves alone is stored once, and so is each line's shape.
//!
//! A *shape* is a line without its location and without the numbers of its values and blocks, which change whenever
//! an operation is added above. A `\0` stands for each number.

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use spirula_core::Module;

use super::changes::Changes;

pub(super) const NUMBER: char = '\0';

/// A longer line, such as that of a table, is cut.
const LONGEST_LINE: usize = 2000;

/// The section that has all but the functions' bodies.
const DECLARATIONS: &str = "declarations";

/// Numbers texts in the order of their first appearance, and serialises as their list.
#[derive(Default)]
pub(super) struct Table {
    numbers: FxHashMap<String, u32>,
    pub(super) texts: Vec<String>,
}

impl Table {
    pub(super) fn number(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            self.numbers.insert(text.into(), self.texts.len() as u32);
            self.texts.push(text.into());
            self.texts.len() as u32 - 1
        })
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.texts.serialize(serializer)
    }
}

/// The text of a function, or of the declarations.
#[derive(Default, PartialEq, Serialize)]
pub(super) struct Text {
    /// Of each line.
    pub(super) shapes: Vec<u32>,
    /// Of all lines, in order.
    pub(super) numbers: Vec<u32>,
    /// For each line, its line in the sources times the number of sources, plus its source's index. 0 is none.
    pub(super) places: Vec<u64>,
}

/// A function as some pass left it.
#[derive(Serialize)]
struct Version {
    name: u32,
    #[serde(flatten)]
    text: Text,
    /// The version that the pass started from.
    previous: Option<usize>,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Serialize)]
pub(super) struct Snapshot {
    name: String,
    pub(super) milliseconds: f64,
    /// The version of each function that there is afterwards.
    versions: Vec<usize>,
}

impl Snapshot {
    pub(super) fn unchanged(name: &str, previous: Option<&Snapshot>) -> Snapshot {
        Snapshot {
            name: name.into(),
            milliseconds: 0.0,
            versions: previous.map(|stage| stage.versions.clone()).unwrap_or_default(),
        }
    }
}

#[derive(Default, Serialize)]
pub(super) struct Listings {
    pub(super) stages: Vec<Snapshot>,
    versions: Vec<Version>,
    names: Table,
    shapes: Table,
    /// What each `$N` stands for. The printer numbers aliases anew each time, and here each keeps one number.
    aliases: Table,
    /// Each source's index, by its name as the printer quotes it.
    #[serde(skip)]
    sources: FxHashMap<String, u64>,
}

impl Listings {
    pub(super) fn new<'a>(sources: impl Iterator<Item = &'a str>) -> Listings {
        Listings { sources: sources.map(|name| format!("{name:?}")).zip(0..).collect(), ..Listings::default() }
    }

    /// Adds `module`, as the pass `name` left it.
    pub(super) fn add(&mut self, name: &str, module: &Module) {
        let earlier = self.stages.last().map_or(&[][..], |stage| &stage.versions);
        let earlier: FxHashMap<u32, usize> =
            earlier.iter().map(|&version| (self.versions[version].name, version)).collect();
        let mut stage = Snapshot::unchanged(name, None);
        for (name, text) in self.sections(module) {
            let previous = earlier.get(&name).copied();
            match previous.map(|previous| (previous, &self.versions[previous].text)) {
                Some((previous, old)) if *old == text => stage.versions.push(previous),
                old => {
                    let changes =
                        Changes::between(old.map_or(&Text::default(), |old| old.1), &text, &self.shapes.texts);
                    stage.versions.push(self.versions.len());
                    self.versions.push(Version { name, text, previous, changes });
                }
            }
        }
        self.stages.push(stage);
    }

    /// The printer writes the aliases and globals, and then each function after an empty line.
    fn sections(&mut self, module: &Module) -> Vec<(u32, Text)> {
        let printed = module.to_string();
        let mut parts = printed.split("\n\n");
        let (mut aliases, mut sections) = (Vec::new(), vec![(self.names.number(DECLARATIONS), Text::default())]);
        for line in parts.next().unwrap_or_default().lines() {
            match line.split_once(' ') {
                // The module's line records the passes, so that every pass would seem to change something.
                Some(("spirula.ir" | "module", _)) => {}
                Some(("type" | "attribute" | "value", rest)) => {
                    let meaning =
                        self.scan(rest.split_once(" = ").map_or(rest, |sides| sides.1), &aliases, &mut Text::default());
                    aliases.push(self.aliases.number(&meaning));
                    self.add_line(line, &aliases, &mut sections[0].1);
                }
                _ => self.add_line(line, &aliases, &mut sections[0].1),
            }
        }
        for (function, part) in module.functions().iter().zip(parts) {
            if function.body.is_some() {
                sections
                    .push((self.names.number(&format!("@{}", module.context().text(function.name))), Text::default()));
            }
            let section = if function.body.is_some() { sections.len() - 1 } else { 0 };
            part.lines().for_each(|line| self.add_line(line, &aliases, &mut sections[section].1));
        }
        sections
    }

    fn add_line(&mut self, line: &str, aliases: &[u32], text: &mut Text) {
        let shape = self.scan(line, aliases, text);
        text.shapes.push(self.shapes.number(&shape));
    }

    /// Gives the shape of `line`, and adds its numbers and its place to `text`.
    fn scan(&self, line: &str, aliases: &[u32], text: &mut Text) -> String {
        let (line, place, end) = self.split_location(line);
        text.places.push(place);
        let (mut shape, mut rest) = (String::new(), line);
        while let Some(first) = rest.chars().next().filter(|_| shape.len() < LONGEST_LINE) {
            let (token, after) = rest.split_at(token_length(rest, first));
            match (first, token.get(1..).and_then(|digits| digits.parse::<u32>().ok())) {
                ('%' | '^', Some(number)) => {
                    shape.extend([first, NUMBER]);
                    text.numbers.push(number);
                }
                ('$', Some(number)) => shape += &format!("${}", aliases.get(number as usize).unwrap_or(&number)),
                _ => shape += token,
            }
            rest = after;
        }
        shape + if rest.is_empty() { end } else { "…" }
    }

    /// The text before ` loc("file", 3, 7)`, the place that it gives, and the text after it.
    fn split_location<'a>(&self, line: &'a str) -> (&'a str, u64, &'a str) {
        let (head, end) = line.split_at(line.strip_suffix(" body {").map_or(line.len(), str::len));
        let split = || {
            let (rest, _column) = head.strip_suffix(')')?.rsplit_once(", ")?;
            let (rest, number) = rest.rsplit_once(", ")?;
            let (before, file) = rest.split_at(rest.rfind(" loc(\"")?);
            let (number, source) = (number.parse::<u64>().ok()?, self.sources.get(&file[" loc(".len()..]));
            Some((before, source.map_or(0, |source| number * self.sources.len() as u64 + source), end))
        };
        split().unwrap_or((head, 0, end))
    }
}

/// The length of the string, the numbered name or the character that `text` starts with.
fn token_length(text: &str, first: char) -> usize {
    match first {
        '%' | '^' | '$' => 1 + text.bytes().skip(1).take_while(u8::is_ascii_digit).count(),
        '"' => {
            let mut is_escaped = true;
            let is_end = |byte: u8| {
                let closes = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                closes
            };
            text.bytes().position(is_end).map_or(text.len(), |position| position + 1)
        }
        _ => first.len_utf8(),
    }
}
