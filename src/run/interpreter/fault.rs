//! Why a work item stops, and the wording of what it did wrong.

use std::fmt::Display;

use spirula_core::Error;

use super::machine::Machine;
use super::word::{Cause, Origin};

/// What an instruction gives.
pub type Step = Result<(), Stop>;

pub enum Stop {
    /// It waits for other work items to reach this instruction.
    Wait,
    /// It lets the others run.
    Yield,
    Finish,
    /// The run ends.
    Fault(Box<Fault>),
}

pub struct Fault {
    /// It does not have its place yet.
    pub error: Error,
    /// Another instruction that has a part in it, after the words that introduce it.
    pub related: Option<(&'static str, u32)>,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Fault(Box::new(Fault { error, related: None }))
    }
}

impl Stop {
    pub fn unsupported(message: impl Into<String>) -> Stop {
        Error::unsupported(message).into()
    }

    pub fn related_to(mut self, introduction: &'static str, site: u32) -> Stop {
        if let Stop::Fault(fault) = &mut self {
            fault.related = Some((introduction, site));
        }
        self
    }
}

impl Machine {
    /// A fault of the current work item: its kind, and what the work item does.
    #[cold]
    pub fn fault(&self, kind: &str, deed: impl Display) -> Stop {
        Error::invalid(format!("{kind}: {} {deed}", self.geometry.describe(self.item.id))).into()
    }

    /// The fault of using an undefined value. `kind` and `deed` are completed with what the value is.
    #[cold]
    pub fn undefined_use(&self, kind: &str, deed: &str, origin: Origin) -> Stop {
        let (noun, phrase, introduction) = match origin.cause {
            Cause::Open => ("an undefined value", "a value that comes from `undef` or `poison`", None),
            Cause::Poison | Cause::PartlyPoison => ("poison", "poison", Some("the poison comes from")),
            _ => ("uninitialised memory", "a value read from uninitialised memory", Some("it was read by")),
        };
        let stop = self.fault(&format!("{kind} {noun}"), format!("{deed} {phrase}"));
        match introduction {
            Some(introduction) => stop.related_to(introduction, origin.site),
            None => stop,
        }
    }
}

/// `1 byte` or `4 bytes`.
pub fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}
