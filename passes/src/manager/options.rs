//! The options of a pass, and the pipeline text that sets them: `a,b{key=value,other=value}`.

use std::fmt::{self, Display};
use std::str::FromStr;

use spirula_core::{Error, ErrorKind, Result};

/// The value of each option of a pass, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassOptions {
    pass: &'static str,
    values: Vec<(&'static str, String)>,
}

impl PassOptions {
    pub(super) fn new(pass: &'static str, defaults: &[(&'static str, &str)]) -> PassOptions {
        PassOptions { pass, values: defaults.iter().map(|&(key, value)| (key, value.to_owned())).collect() }
    }

    /// The option `key`.
    ///
    /// # Errors
    /// If the pass has no such option, or its value is not a `T`.
    pub fn get<T: FromStr<Err: Display>>(&self, key: &str) -> Result<T> {
        let value = &self.values[self.position(key)?].1;
        value
            .parse()
            .map_err(|error| usage(format!("the option `{key}` of `{}` cannot be `{value}`: {error}", self.pass)))
    }

    pub(super) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let position = self.position(key)?;
        value.clone_into(&mut self.values[position].1);
        Ok(())
    }

    fn position(&self, key: &str) -> Result<usize> {
        self.values.iter().position(|&(own, _)| own == key).ok_or_else(|| {
            let help = if self.values.is_empty() { "it has none".into() } else { format!("its options are `{self}`") };
            usage(format!("the pass `{}` has no option `{key}`", self.pass)).with_help(help)
        })
    }
}

/// As in pipeline text; nothing if there are none.
impl Display for PassOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<String> = self.values.iter().map(|(key, value)| format!("{key}={value}")).collect();
        if pairs.is_empty() { Ok(()) } else { write!(f, "{{{}}}", pairs.join(",")) }
    }
}

/// A pass as pipeline text names it.
pub(super) struct Mention<'a> {
    pub(super) name: &'a str,
    pub(super) options: Vec<(&'a str, &'a str)>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Mention<'_>>> {
    let malformed = |what: &str| usage(format!("{what} in the passes `{text}`")).with_help("write `a,b{key=value}`");
    let (mut mentions, mut rest) = (Vec::new(), text);
    while !rest.trim().is_empty() {
        let (name, after) = rest.split_at(rest.find([',', '{']).unwrap_or(rest.len()));
        let (options, after) = match after.strip_prefix('{') {
            Some(inside) => inside.split_once('}').ok_or_else(|| malformed("a `{` is not closed"))?,
            None => ("", after),
        };
        let after = after.trim_start();
        rest = after
            .strip_prefix(',')
            .or(after.is_empty().then_some(""))
            .ok_or_else(|| malformed("a comma is missing"))?;
        let pairs = options.split([',', ' ']).filter(|pair| !pair.is_empty());
        let options =
            pairs.map(|pair| pair.split_once('=').ok_or_else(|| malformed(&format!("`{pair}` has no value"))));
        let mention = Mention { name: name.trim(), options: options.collect::<Result<_>>()? };
        if !mention.name.is_empty() || !mention.options.is_empty() {
            mentions.push(mention);
        }
    }
    Ok(mentions)
}

pub(super) fn usage(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
}
