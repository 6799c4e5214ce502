//! What a Vulkan host needs for the two buffers that stand for OpenCL's runtime: that of `printf`, and that of the
//! variables in global memory. Each type deserialises from its key of [the reflection data](crate::Output::reflection).

mod globals;
mod printf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::globals::{GlobalVariable, Globals};
pub use self::printf::{Printed, Printf};
use crate::{Error, Result};

/// The entry `key` of the reflection data `json`, if it has one.
fn entry<T: DeserializeOwned>(json: &str, key: &str) -> Result<Option<T>> {
    let read = || Option::deserialize(&serde_json::from_str::<serde_json::Value>(json)?[key]);
    read().map_err(|error| Error::invalid(format!("the reflection data's `{key}` cannot be read: {error}")))
}
