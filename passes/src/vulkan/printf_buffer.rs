//! The layout of the `printf` buffer, in 32-bit words, which the shader and the decoder share: a header, and then one
//! record for each call. A record is the number of its format, from 1, and then its arguments.

/// The word in which the host says how many words follow the header.
pub const CAPACITY: u32 = 0;
/// The word that counts the words that calls have asked for. It passes the capacity when the buffer is full.
pub const REQUESTED: u32 = 1;
/// The word that counts the calls that found no room.
pub const DROPPED: u32 = 2;
/// The words before the first record.
pub const HEADER_WORDS: u32 = 4;
/// The greatest capacity. It keeps every offset, and the sum of what calls ask for at one time, far from wrapping.
pub const MOST_WORDS: u32 = 1 << 28;
