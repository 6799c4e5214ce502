//! Turns the records that a dispatch left in the `printf` buffer into text.

use serde::Deserialize;
use spirula_passes::vulkan::printf_buffer::{CAPACITY, DROPPED, HEADER_WORDS, MOST_WORDS};
use spirula_spv::printf::{Argument, format};

use crate::{Error, Result};

/// A module's formats. Its kernels leave only their numbers and arguments in the buffer.
///
/// ```
/// # use spirula::reflection::Printf;
/// let json = r#"{"printf": {"formats": [{"text": "%d!", "arguments": [{"kind": "integer", "bits": 32, "lanes": 1}]}]}}"#;
/// let printf = Printf::from_reflection(json)?.expect("the module prints");
/// let mut buffer = Printf::empty_buffer(1 << 20);
/// // A dispatch leaves a record: format 1, with the argument 42.
/// (buffer[16], buffer[20]) = (1, 42);
/// assert_eq!(printf.decode(&buffer)?.text, b"42!");
/// # Ok::<(), spirula::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
pub struct Printf {
    formats: Vec<Format>,
}

/// What a dispatch printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Printed {
    /// The output of each call, whole, in the order in which the calls took their room.
    pub text: Vec<u8>,
    /// How many calls found the buffer full, and printed nothing.
    pub dropped: u32,
}

#[derive(Clone, Debug, Deserialize)]
struct Format {
    text: String,
    arguments: Vec<Recorded>,
}

/// How a record holds an argument.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Recorded {
    Integer {
        bits: u32,
        lanes: u32,
    },
    Float {
        bits: u32,
        lanes: u32,
    },
    /// Without a `text`, its length and bytes are in the record.
    String {
        text: Option<String>,
    },
}

impl Printf {
    /// The formats in the reflection data `json`; `None` if the module prints nothing.
    ///
    /// # Errors
    /// If `json` is not reflection data.
    pub fn from_reflection(json: &str) -> Result<Option<Printf>> {
        super::entry(json, "printf")
    }

    /// What a buffer of `bytes` must hold before each dispatch. It has at least the 16 bytes of its header, and at most
    /// 1 GiB after those.
    pub fn empty_buffer(bytes: usize) -> Vec<u8> {
        let capacity = (bytes / 4).saturating_sub(HEADER_WORDS as usize).min(MOST_WORDS as usize);
        let mut buffer = vec![0; 4 * (HEADER_WORDS as usize + capacity)];
        buffer[4 * CAPACITY as usize..][..4].copy_from_slice(&(capacity as u32).to_le_bytes());
        buffer
    }

    /// The text that `buffer` stands for, once its dispatch is over.
    ///
    /// # Errors
    /// If the buffer holds what no kernel of this module writes.
    pub fn decode(&self, buffer: &[u8]) -> Result<Printed> {
        self.read_records(Records(buffer))
            .ok_or_else(|| Error::invalid("the `printf` buffer is damaged, or belongs to another module"))
    }

    fn read_records(&self, mut records: Records<'_>) -> Option<Printed> {
        let header: Vec<u32> = (0..HEADER_WORDS).map(|_| records.word()).collect::<Option<_>>()?;
        let mut records = Records(records.bytes(4 * header[CAPACITY as usize] as usize)?);
        let mut text = Vec::new();
        // Formats count from 1, so the first word that no call has written ends the records.
        while let Some(number @ 1..) = records.word() {
            let called = self.formats.get(number as usize - 1)?;
            let arguments: Option<Vec<_>> = called.arguments.iter().map(|each| records.argument(each)).collect();
            format(called.text.as_bytes(), &arguments?, &mut text);
        }
        Some(Printed { text, dropped: header[DROPPED as usize] })
    }
}

/// The bytes that are yet to be read.
struct Records<'a>(&'a [u8]);

impl<'a> Records<'a> {
    /// Takes whole words.
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count.next_multiple_of(4)).map(|words| &words[..count])
    }

    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes(4)?.first_chunk()?))
    }

    fn lane(&mut self, bits: u32) -> Option<u64> {
        let low = self.word()?;
        let high = if bits == 64 { self.word()? } else { 0 };
        Some(u64::from(high) << 32 | u64::from(low))
    }

    fn float(&mut self, bits: u32) -> Option<f64> {
        let lane = self.lane(bits)?;
        match bits {
            16 => Some(half::f16::from_bits(lane as u16).into()),
            32 => Some(f32::from_bits(lane as u32).into()),
            64 => Some(f64::from_bits(lane)),
            _ => None,
        }
    }

    fn argument(&mut self, recorded: &Recorded) -> Option<Argument> {
        Some(match *recorded {
            Recorded::Integer { bits, lanes } => {
                Argument::Integers((0..lanes).map(|_| self.lane(bits)).collect::<Option<_>>()?)
            }
            Recorded::Float { bits, lanes } => {
                Argument::Floats((0..lanes).map(|_| self.float(bits)).collect::<Option<_>>()?)
            }
            Recorded::String { text: Some(ref text) } => Argument::Text(text.clone().into()),
            Recorded::String { text: None } => {
                let length = self.word()?;
                Argument::Text(self.bytes(length as usize)?.into())
            }
        })
    }
}
