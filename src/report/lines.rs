//! Gives every operation a line to be linked to.
//!
//! MLIR and debug information bring their own. Without them an operation gets its line in the input's LLVM text, or
//! else in the listing of the IR as it was imported.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Body, Location, Module, Name, Op};

use super::Source;

/// Each operation whose name is not the LLVM instruction's, and that instruction.
const INSTRUCTIONS: &[(&str, &str)] = &[("intrinsic", "call"), ("cond_br", "br"), ("return", "ret")];

/// The words that may stand before an instruction's name.
const CALL_MARKERS: [&str; 3] = ["tail", "musttail", "notail"];

/// Makes sure that the operations of `module` have locations, and gives the files that those name.
pub(super) fn locate(module: &mut Module, name: &str, bytes: &[u8]) -> Vec<Source> {
    let text = crate::input::text_of(bytes).ok().filter(|text| !text.contains('\0'));
    let files = named_files(module);
    if !files.is_empty() {
        let own_text = |file: &str| text.filter(|_| file == name).map(String::from);
        return files.into_iter().map(|name| Source { text: own_text(&name), name }).collect();
    }
    if let Some(text) = text.filter(|text| locate_in_llvm_text(module, name, text)) {
        return vec![Source { name: name.into(), text: Some(text.into()) }];
    }
    let (name, listing) = (format!("{name}, as imported"), module.to_string());
    locate_in_listing(module, &name, &listing);
    vec![Source { name, text: Some(listing) }]
}

/// In the order of their first appearance.
fn named_files(module: &Module) -> Vec<String> {
    let (cx, mut seen, mut files) = (module.context(), FxHashSet::default(), Vec::new());
    for body in module.functions().iter().filter_map(|function| function.body.as_ref()) {
        let positions = body.all_ops().filter_map(|op| cx.position(body.location(op)));
        files.extend(
            positions.filter(|position| seen.insert(position.0)).map(|position| cx.text(position.0).to_owned()),
        );
    }
    files
}

/// A function of the LLVM text: the number of its first line, and each instruction's line and name.
type Definition<'a> = (u32, Vec<(u32, &'a str)>);

/// Changes nothing, and gives false, unless the instructions of every function match its operations one by one.
fn locate_in_llvm_text(module: &mut Module, name: &str, text: &str) -> bool {
    let (cx, definitions) = (module.context().clone(), definitions(text));
    let instruction_of = |body: &Body, op: Op| {
        let own = cx.info(body.kind(op)).name().trim_start_matches("llvm.");
        INSTRUCTIONS.iter().find(|row| row.0 == own).map_or(own, |row| row.1)
    };
    let is_match = |function: Name, body: &Body| {
        let names = definitions.get(cx.text(function)).map(|found| found.1.iter().map(|instruction| instruction.1));
        names.is_some_and(|names| names.eq(body.root_ops().map(|op| instruction_of(body, op))))
    };
    if !module
        .functions()
        .iter()
        .all(|function| function.body.as_ref().is_none_or(|body| is_match(function.name, body)))
    {
        return false;
    }
    let at = |line| cx.location(cx.name(name), line, 0);
    for function in module.functions_mut() {
        if let (Some(body), Some((first_line, instructions))) =
            (&mut function.body, definitions.get(cx.text(function.name)))
        {
            function.location = at(*first_line);
            set_locations(body, instructions.iter().map(|instruction| at(instruction.0)));
        }
    }
    true
}

fn definitions(text: &str) -> FxHashMap<&str, Definition<'_>> {
    let (mut all, mut current) = (FxHashMap::default(), None);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if let Some(head) = line.strip_prefix("define ") {
            let name =
                head.split_once('@').and_then(|(_, rest)| rest.split_once('(')).map(|(name, _)| name.trim_matches('"'));
            current = name.map(|name| (name, (number, Vec::new())));
        } else if line.starts_with('}') {
            all.extend(current.take());
        } else if let Some((_, (_, instructions))) = &mut current {
            instructions.extend(instruction_name(line).map(|name| (number, name)));
        }
    }
    all
}

/// `None` for a label, a comment, a debug record, a case of a switch, and a phi, which becomes no operation.
fn instruction_name(line: &str) -> Option<&str> {
    let instruction = if line.starts_with('%') { line.split_once('=')?.1 } else { line };
    let word = instruction.split_whitespace().find(|word| !CALL_MARKERS.contains(word))?;
    (word != "phi" && word.chars().all(|letter| letter.is_ascii_lowercase())).then_some(word)
}

/// The listing has the functions in order, and one line at the first indentation for each outermost operation.
fn locate_in_listing(module: &mut Module, name: &str, listing: &str) {
    let cx = module.context().clone();
    let is_operation = |line: &str| line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', '^', '}']));
    let lines = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<Location> {
        let found = (1..).zip(listing.lines()).filter(|(_, line)| is_wanted(line));
        found.map(|(number, _)| cx.location(cx.name(name), number, 0)).collect()
    };
    let heads = lines(&|line| line.starts_with("kernel ") || line.starts_with("function "));
    let mut operations = lines(&is_operation).into_iter();
    for (function, head) in module.functions_mut().iter_mut().zip(heads) {
        function.location = head;
        function.body.iter_mut().for_each(|body| set_locations(body, &mut operations));
    }
}

fn set_locations(body: &mut Body, locations: impl Iterator<Item = Location>) {
    let ops: Vec<Op> = body.root_ops().collect();
    ops.into_iter().zip(locations).for_each(|(op, location)| body.set_location(op, location));
}
