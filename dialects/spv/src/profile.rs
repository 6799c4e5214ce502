//! Profiles: targets as TOML files.

use std::collections::BTreeMap;

use serde::Deserialize;
use spirula_core::{Error, ErrorKind, Place, Result};
use toml::Spanned;

use crate::extensions::{check_extension, known_extensions};
use crate::{DIALECTS, Environment, Target, Version, capability};

const BUILT_IN: &[(&str, &str)] = &[
    ("pocl", include_str!("../profiles/pocl.toml")),
    ("intel", include_str!("../profiles/intel.toml")),
    ("lavapipe", include_str!("../profiles/lavapipe.toml")),
];

/// What a profile says. The rest comes from its `base`, or else from its environment's portable target.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Profile {
    base: Option<Spanned<String>>,
    environment: Option<Environment>,
    max_version: Option<Version>,
    extensions: Option<Vec<Spanned<String>>>,
    missing_capabilities: Option<Vec<Spanned<String>>>,
    avoid: Option<Vec<Spanned<String>>>,
    wide_switch: Option<bool>,
    wide_division: Option<bool>,
    odd_vectors: Option<bool>,
    fused_glsl_fma: Option<bool>,
    accurate: Option<Vec<Spanned<String>>>,
    push_constant_limit: Option<u32>,
    global_offset: Option<bool>,
    sub_group_sizes: Option<Vec<u32>>,
    #[serde(default)]
    costs: BTreeMap<Spanned<String>, u32>,
    disabled_rules: Option<Vec<String>>,
    preferred_rules: Option<Vec<String>>,
    latency_weight: Option<u32>,
    #[serde(default)]
    latencies: BTreeMap<Spanned<String>, u32>,
}

impl Target {
    /// The names of the built-in profiles.
    pub fn profile_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// The built-in profile `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn profile(name: &str) -> Result<Target> {
        let Some((_, text)) = BUILT_IN.iter().find(|&&(each, _)| each == name) else {
            let names: Vec<&str> = Target::profile_names().collect();
            return Err(Error::new(ErrorKind::Usage, format!("there is no built-in profile `{name}`"))
                .with_help(format!("the built-in profiles are {}", names.join(", "))));
        };
        Target::from_toml(name, text)
    }

    /// The target that the profile `text` describes. `file` is its name in diagnostics.
    ///
    /// # Errors
    /// At the first mistake, with its line and column.
    pub fn from_toml(file: &str, text: &str) -> Result<Target> {
        let text = text.trim_start_matches('\u{feff}');
        let place = |offset| Place::at_offset(file, text, offset);
        let profile: Profile = toml::from_str(text).map_err(|error| {
            Error::new(ErrorKind::Syntax, error.message()).at(place(error.span().map_or(0, |span| span.start)))
        })?;
        let checked = |name: Spanned<String>, check: &dyn Fn(&str) -> Result<()>| {
            check(name.get_ref()).map_err(|error| error.at(place(name.span().start)))?;
            Ok(name.into_inner())
        };
        let replace = |list: &mut Vec<String>, names: Option<Vec<_>>, check: &dyn Fn(&str) -> Result<()>| {
            if let Some(names) = names {
                *list = names.into_iter().map(|name| checked(name, check)).collect::<Result<_>>()?;
            }
            Ok(())
        };
        let mut target = match profile.base {
            Some(base) => Target::profile(base.get_ref()).map_err(|error| error.at(place(base.span().start)))?,
            None => Target::new(profile.environment.unwrap_or(Environment::OpenCl)),
        };
        let known = known_extensions();
        replace(&mut target.extensions, profile.extensions, &|name| check_extension(name, &known))?;
        replace(&mut target.missing_capabilities, profile.missing_capabilities, &check_capability)?;
        replace(&mut target.avoid, profile.avoid, &check_op)?;
        replace(&mut target.accurate, profile.accurate, &check_op)?;
        for (name, cost) in profile.costs {
            target.costs.insert(checked(name, &check_op_or_type)?, cost);
        }
        for (name, latency) in profile.latencies {
            target.latencies.insert(checked(name, &check_op)?, latency);
        }
        target.disabled_rules = profile.disabled_rules.unwrap_or(target.disabled_rules);
        target.preferred_rules = profile.preferred_rules.unwrap_or(target.preferred_rules);
        target.latency_weight = profile.latency_weight.unwrap_or(target.latency_weight);
        target.environment = profile.environment.unwrap_or(target.environment);
        target.max_version = profile.max_version.unwrap_or(target.max_version);
        target.wide_switch = profile.wide_switch.unwrap_or(target.wide_switch);
        target.wide_division = profile.wide_division.unwrap_or(target.wide_division);
        target.odd_vectors = profile.odd_vectors.unwrap_or(target.odd_vectors);
        target.fused_glsl_fma = profile.fused_glsl_fma.unwrap_or(target.fused_glsl_fma);
        target.push_constant_limit = profile.push_constant_limit.unwrap_or(target.push_constant_limit);
        target.global_offset = profile.global_offset.unwrap_or(target.global_offset);
        target.sub_group_sizes = profile.sub_group_sizes.unwrap_or(target.sub_group_sizes);
        Ok(target)
    }

    /// A profile that describes it whole.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a target is a table of what TOML has")
    }

    /// Checks the names of its extensions, capabilities and operations. The cost of an operation of a user's dialect
    /// is not checked.
    ///
    /// # Errors
    /// At the first name that means nothing, with a suggestion.
    pub fn validate(&self) -> Result<()> {
        if !self.extensions.is_empty() {
            let known = known_extensions();
            self.extensions.iter().try_for_each(|name| check_extension(name, &known))?;
        }
        self.missing_capabilities.iter().try_for_each(|name| check_capability(name))?;
        self.avoid.iter().chain(self.latencies.keys()).try_for_each(|name| check_op(name))?;
        self.accurate.iter().try_for_each(|name| check_op(name))?;
        self.costs.keys().try_for_each(|name| check_op_or_type(name))
    }
}

fn check_capability(name: &str) -> Result<()> {
    if capability::ENUMERATION.find(name).is_some() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Usage, format!("there is no capability `{name}`"))
        .with_suggestion(name, capability::ENUMERATION.enumerants.iter().map(|each| each.name)))
}

/// A cost may also be given for an integer type: `i64`.
fn check_op_or_type(name: &str) -> Result<()> {
    let is_type = name.strip_prefix('i').is_some_and(|width| width.parse::<u32>().is_ok());
    if is_type { Ok(()) } else { check_op(name) }
}

fn check_op(name: &str) -> Result<()> {
    let is_foreign = name.split_once('.').is_some_and(|(prefix, _)| DIALECTS.iter().all(|each| each.name() != prefix));
    if is_foreign || DIALECTS.iter().any(|dialect| dialect.find(name).is_some()) {
        return Ok(());
    }
    let names = DIALECTS.iter().flat_map(|dialect| dialect.ops()).map(|(_, info)| info.name());
    Err(Error::new(ErrorKind::Usage, format!("there is no operation `{name}`")).with_suggestion(name, names))
}
