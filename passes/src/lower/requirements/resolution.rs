//! Chooses among the ways to meet all needs.

use std::collections::BTreeMap;

use spirula_core::Module;
use spirula_spv::{Version, capability};

use super::{Need, Origin, Requirements};
use crate::manager::Session;
use crate::note::{Note, NoteKind};

/// What the module declares.
#[non_exhaustive]
pub struct Resolution {
    /// The lowest version that will do.
    pub version: Version,
    /// Sorted. One that something needs is listed even if another implies it, because drivers look for it.
    pub capabilities: Vec<u32>,
    /// Sorted.
    pub extensions: Vec<&'static str>,
}

/// A version or any one of some extensions, and the need that asks for it.
type Gate<'a> = (Option<Version>, &'static [&'static str], &'a Need);

impl Requirements<'_> {
    /// Settles what to declare, and notes the reasons if the session asks for them.
    pub fn resolve(&self, module: &Module, session: &Session<'_>) -> Resolution {
        let mut declared: BTreeMap<u32, &Need> = BTreeMap::new();
        let mut present: BTreeMap<u32, &Need> = BTreeMap::new();
        // Needs without a choice go first, so that the others can share what they bring.
        let (fixed, open): (Vec<&Need>, Vec<&Need>) = self.needs.iter().partition(|need| need.capabilities.len() == 1);
        for need in fixed.into_iter().chain(open) {
            let is_met = need.capabilities.len() > 1 && need.capabilities.iter().any(|each| present.contains_key(each));
            if let Some(&chosen) =
                need.capabilities.iter().find(|&&each| !is_met && self.target.allows_capability(each))
            {
                declared.entry(chosen).or_insert(need);
                add_with_implied(&mut present, chosen, need);
            }
        }
        let of_capabilities = present.iter().filter_map(|(&value, &need)| {
            capability::ENUMERATION
                .get(value)
                .map(|each| (each.availability.version, each.availability.extensions, need))
        });
        let gates: Vec<Gate<'_>> =
            self.needs.iter().map(|need| (need.version, need.extensions, need)).chain(of_capabilities).collect();
        let (version, extensions) = self.pass_gates(&gates);
        if session.explain {
            let name = |value| capability::ENUMERATION.get(value).map_or("", |each| each.name);
            let lines = (version.1.map(|need| (format!("version {}", version.0), need)).into_iter())
                .chain(declared.iter().map(|(&value, &need)| (format!("capability {}", name(value)), need)))
                .chain(extensions.iter().map(|(name, &need)| (format!("extension {name}"), need)));
            lines.for_each(|(subject, need)| session.note(explanation(module, &subject, need)));
            if version.1.is_none() {
                session.note(Note::new(NoteKind::Explanation, None, "version 1.0: nothing needs a later one"));
            }
        }
        Resolution {
            version: version.0,
            capabilities: declared.into_keys().collect(),
            extensions: extensions.into_keys().collect(),
        }
    }

    /// An allowed extension is preferred to a later version, and a version that is needed anyway to an extension.
    fn pass_gates<'n>(&self, gates: &[Gate<'n>]) -> ((Version, Option<&'n Need>), BTreeMap<&'static str, &'n Need>) {
        let allowed = |names: &'static [&'static str]| {
            self.target.extensions.iter().find_map(|allowed| names.iter().copied().find(|name| name == allowed))
        };
        let mut version = (Version::V1_0, None);
        for &(needed, names, need) in gates {
            if let Some(needed) = needed.filter(|&needed| needed > version.0 && allowed(names).is_none()) {
                version = (needed, Some(need));
            }
        }
        let mut extensions = BTreeMap::new();
        for &(_, names, need) in gates.iter().filter(|gate| gate.0.is_none_or(|needed| needed > version.0)) {
            if let Some(name) = allowed(names).filter(|_| !names.iter().any(|name| extensions.contains_key(name))) {
                extensions.insert(name, need);
            }
        }
        (version, extensions)
    }
}

fn add_with_implied<'n>(present: &mut BTreeMap<u32, &'n Need>, value: u32, need: &'n Need) {
    present.entry(value).or_insert(need);
    let implied = capability::ENUMERATION.get(value).map_or(&[][..], |each| each.availability.capabilities);
    implied.iter().for_each(|&each| add_with_implied(present, each, need));
}

fn explanation(module: &Module, subject: &str, need: &Need) -> Note {
    let cx = module.context();
    let mut message = format!("{subject}: needed by {}", need.what);
    let mut place = None;
    if let Origin::Symbol(name) | Origin::Op(name, _) = need.origin {
        let function = module.function(name);
        place = function
            .map(|function| function.location)
            .or(module.global(name).map(|global| global.location))
            .and_then(|at| cx.place(at));
        message += &format!("\n  in: @{}", cx.text(name));
        if let (Origin::Op(_, op), Some(body)) = (need.origin, function.and_then(|function| function.body.as_ref())) {
            place = cx.place(body.location(op)).or(place);
            message += &format!("\n  at: {}", cx.display_op(body, op));
        }
    }
    Note::new(NoteKind::Explanation, place, message)
}
