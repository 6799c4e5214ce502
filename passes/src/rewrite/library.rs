//! Rule files, indexed so that a built-in rule is read only once an operation might match it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use smallvec::SmallVec;
use spirula_core::{Body, Context, Dialect, Error, OpKind, Place, Result, Value};

use super::language::Rule;
use super::language::parser::{parse_rule, pure_op};
use super::language::reader::{Sexp, Source};

/// What a built-in file's rules are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// They choose among instructions.
    Selection,
    /// They spell out what a target may lack, and at the built-in costs never beat what it has.
    Expansion,
    /// The same, for Vulkan alone.
    Vulkan,
    /// They take an operation on integers that the target lacks one step towards limbs.
    Splitting,
    /// They join several such operations into one, before it is split.
    Fusion,
    /// They improve any code, so they are also applied as limbs are written.
    Identity,
    /// They only improve the code.
    Simplification,
    /// The file is the user's.
    Added,
}

struct File {
    name: Cow<'static, str>,
    text: Cow<'static, str>,
    purpose: Purpose,
}

macro_rules! built_in {
    ($($name:literal => $purpose:ident),*) => {
        [$((Purpose::$purpose, LazyLock::new(|| index($name, include_str!(concat!("../../rules/", $name)), Purpose::$purpose)))),*]
    };
}

/// The built-in files. Of two forms that cost the same, the earlier rule's is chosen.
pub(crate) static BUILT_IN: [(Purpose, LazyLock<Vec<Entry>>); 10] = built_in! {
    "fma.rules" => Selection,
    "vulkan.rules" => Vulkan,
    "integers.rules" => Expansion,
    "limbs.rules" => Splitting,
    "products.rules" => Splitting,
    "division.rules" => Splitting,
    "fusion.rules" => Fusion,
    "identities.rules" => Identity,
    "simplify.rules" => Simplification,
    "float.rules" => Simplification
};

/// What a rule asks of one operand of its root, as far as that can be told at a glance.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Nothing,
    /// Something that takes the whole rule to tell.
    Unclear,
    Constant,
    /// A constant whose bits are all zero.
    Zero,
    Op(OpKind),
    /// That it is the operand before it.
    Repeat,
}

impl Need {
    /// The [bits](Need::bit) of the needs that `operand` meets.
    #[inline]
    pub(crate) fn met_by(cx: &Context, body: &Body, operand: Value) -> u64 {
        match body.defining_op(operand) {
            Some(op) => Need::Op(body.kind(op)).bit(),
            None if !operand.is_constant() => 0,
            None if cx.is_zero(operand) => Need::Constant.bit() | Need::Zero.bit(),
            None => Need::Constant.bit(),
        }
    }

    /// The same for all of an operation's `operands`.
    #[inline]
    pub(crate) fn met_by_all(cx: &Context, body: &Body, operands: &[Value]) -> u64 {
        let repeats = if operands.windows(2).any(|pair| pair[0] == pair[1]) { Need::Repeat.bit() } else { 0 };
        operands.iter().fold(repeats, |met, &operand| met | Need::met_by(cx, body, operand))
    }

    /// A bit that stands for it in a set. Operations share bits, so a set only tells which needs are not met.
    #[inline]
    pub(crate) fn bit(self) -> u64 {
        match self {
            Need::Nothing | Need::Unclear => 0,
            Need::Constant => 1,
            Need::Zero => 2,
            Need::Repeat => 4,
            Need::Op(kind) => 8 << (kind.index() % 61),
        }
    }
}

/// A rule, perhaps not yet read.
pub(crate) struct Entry {
    file: Arc<File>,
    offset: usize,
    name: Range<usize>,
    /// The name of its root operation.
    pub(crate) root: &'static str,
    pub(crate) is_ban: bool,
    needs: OnceLock<SmallVec<[Need; 3]>>,
    rule: OnceLock<Result<Rule>>,
}

/// Finds the rules of a built-in file. Each starts a line, with its name and its root as the next two words.
fn index(name: &'static str, text: &'static str, purpose: Purpose) -> Vec<Entry> {
    let file = Arc::new(File { name: name.into(), text: text.into(), purpose });
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1));
    let entries = starts.filter(|&start| text[start..].starts_with('(')).filter_map(|offset| {
        let mut words = text[offset..].split_ascii_whitespace();
        let (keyword, name, root) = (words.next()?, words.next()?, words.next()?.trim_start_matches('('));
        let start = offset + keyword.len() + text[offset + keyword.len()..].find(|c: char| !c.is_whitespace())?;
        let (name, is_ban) = (start..start + name.len(), keyword == "(forbid");
        Some(Entry { file: file.clone(), offset, name, root, is_ban, needs: OnceLock::new(), rule: OnceLock::new() })
    });
    entries.collect()
}

/// Reads all the rules of a user's file.
pub(crate) fn read_file(name: &str, text: &str, dialects: &[&'static Dialect]) -> Result<Vec<Entry>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let file = Arc::new(File { name: name.to_owned().into(), text: text.to_owned().into(), purpose: Purpose::Added });
    let source = Source { file: name, text };
    let (mut entries, mut cursor) = (Vec::new(), 0);
    while let Some(form) = source.read(&mut cursor)? {
        let (name, rule) = parse_rule(source, &form, dialects)?;
        let mut all = dialects.iter().chain(&spirula_spv::DIALECTS);
        let root = rule.root().and_then(|kind| all.find_map(|dialect| dialect.info(kind)));
        let start = form.items[1].offset;
        entries.push(Entry {
            file: file.clone(),
            offset: form.offset,
            name: start..start + name.len(),
            root: root.map_or("", |info| info.name()),
            is_ban: rule.right.is_none(),
            needs: OnceLock::new(),
            rule: OnceLock::from(Ok(rule)),
        });
    }
    Ok(entries)
}

impl Entry {
    pub(crate) fn name(&self) -> &str {
        &self.file.text[self.name.clone()]
    }

    pub(crate) fn purpose(&self) -> Purpose {
        self.file.purpose
    }

    pub(crate) fn place(&self) -> Place {
        self.source().place(self.offset)
    }

    fn source(&self) -> Source<'_> {
        Source { file: &self.file.name, text: &self.file.text }
    }

    pub(crate) fn form(&self) -> Result<Sexp<'_>> {
        self.source().read(&mut { self.offset })?.ok_or_else(|| Error::internal("a rule is not where it was found"))
    }

    pub(crate) fn rule(&self) -> Result<&Rule> {
        let read = || Ok(parse_rule(self.source(), &self.form()?, &[])?.1);
        self.rule.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// What the rule asks of each operand of its root. This does not make the [`Rule`].
    pub(crate) fn needs(&self) -> &[Need] {
        self.needs.get_or_init(|| self.read_needs())
    }

    fn read_needs(&self) -> SmallVec<[Need; 3]> {
        let Ok(form) = self.form() else { return SmallVec::new() };
        let left = form.items.get(2).and_then(Sexp::call).filter(|&(name, _)| name == self.root);
        let operands: SmallVec<[&Sexp<'_>; 3]> =
            left.iter().flat_map(|(_, arguments)| *arguments).filter(|item| !item.is_keyword()).collect();
        let is_constant = |variable: &str| {
            let conditions = form.items.windows(2).filter(|pair| pair[0].atom == ":when");
            conditions.filter_map(|pair| pair[1].call()).any(|(name, arguments)| {
                matches!((name, arguments), ("constant" | "power-of-two" | "moderate", [argument]) if argument.atom == variable)
            })
        };
        let need = |(index, operand): (usize, &&Sexp<'_>)| match operand.call() {
            Some((name, _)) => pure_op(name).map_or(Need::Unclear, |(kind, _)| Need::Op(kind)),
            None if matches!(operand.atom, "0" | "0.0" | "false") => Need::Zero,
            None if !operand.is_variable() || is_constant(operand.atom) => Need::Constant,
            None if index > 0 && operands[index - 1].atom == operand.atom => Need::Repeat,
            None => Need::Nothing,
        };
        operands.iter().enumerate().map(need).collect()
    }
}
