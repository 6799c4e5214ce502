//! spirula's C interface, from which `include/spirula.h` is generated.
//!
//! Every handle is a leaked `Box`. Every function takes a null pointer for an absent value, and lets no panic out.

#![allow(unsafe_code)]

mod options;
mod result;

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

/// The library's version, such as "0.1.0". It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn spirula_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// # Safety
/// `text` is null or ends in a zero byte.
unsafe fn text_at<'a>(text: *const c_char) -> Cow<'a, str> {
    if text.is_null() { "".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy() }
}

/// # Safety
/// `data` is null or points to `size` bytes.
unsafe fn bytes_at<'a>(data: *const c_void, size: usize) -> &'a [u8] {
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), size) } }
}
