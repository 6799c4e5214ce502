//! Says why the target lacks something, and which flag would allow it.

use spirula_core::{Error, Result};
use spirula_spv::{Target, Version, capability};

use super::Need;

pub(super) fn check(target: &Target, need: &Need) -> Result<()> {
    let lack = lack_of_version_or_extension(target, need.version, need.extensions).or_else(|| {
        if need.capabilities.iter().any(|&each| target.allows_capability(each)) {
            return None;
        }
        let lacks = need.capabilities.iter().filter_map(|&each| lack_of_capability(target, each));
        lacks.min_by_key(|lack| lack.flag.is_none())
    });
    let Some(Lack { missing, flag }) = lack else { return Ok(()) };
    let error = Error::unsupported(format!("{} needs {missing}", need.what));
    Err(flag
        .into_iter()
        .fold(error, |error, flag| error.with_help(format!("if the driver has it, allow it with {flag}"))))
}

struct Lack {
    missing: String,
    flag: Option<String>,
}

fn lack_of_version_or_extension(target: &Target, version: Option<Version>, extensions: &[&str]) -> Option<Lack> {
    if version.is_some_and(|version| version <= target.max_version)
        || extensions.iter().any(|name| target.allows_extension(name))
    {
        return None;
    }
    let by_version = version.map(|version| (format!("SPIR-V {version}"), format!("--spirv-max-version={version}")));
    let by_extension = extensions.first().map(|name| (format!("the extension {name}"), format!("--spirv-ext=+{name}")));
    let (missing, flags): (Vec<_>, Vec<_>) = by_version.into_iter().chain(by_extension).unzip();
    (!missing.is_empty()).then(|| Lack { missing: missing.join(" or "), flag: Some(flags.join(" or ")) })
}

fn lack_of_capability(target: &Target, value: u32) -> Option<Lack> {
    let enumerant = capability::ENUMERATION.get(value).filter(|_| !target.allows_capability(value))?;
    let availability = &enumerant.availability;
    let implied = availability.capabilities.iter().find_map(|&implied| lack_of_capability(target, implied));
    let own = || Lack { missing: format!("the capability {}, which the target lacks", enumerant.name), flag: None };
    Some(match implied {
        Some(Lack { flag: None, .. }) => own(),
        _ => lack_of_version_or_extension(target, availability.version, availability.extensions)
            .or(implied)
            .unwrap_or_else(own),
    })
}
