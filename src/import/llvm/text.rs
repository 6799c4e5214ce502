//! LLVM's strings, in the three ways that its C API hands them over.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

use llvm_sys::core::{LLVMDisposeMessage, LLVMGetValueName2, LLVMPrintValueToString};
use llvm_sys::prelude::LLVMValueRef;

/// The bytes from a getter that writes their number to its argument. They live as long as the module.
pub(super) fn counted_bytes<'a, N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const c_char) -> &'a [u8] {
    let mut length = N::default();
    let start = get(&raw mut length);
    match length.try_into() {
        Ok(length) if !start.is_null() => unsafe { std::slice::from_raw_parts(start.cast(), length) },
        _ => &[],
    }
}

pub(super) fn counted<'a, N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const c_char) -> Cow<'a, str> {
    String::from_utf8_lossy(counted_bytes(get))
}

/// A terminated string that LLVM keeps; empty for null.
pub(super) fn terminated<'a>(start: *const c_char) -> Cow<'a, str> {
    if start.is_null() { "".into() } else { unsafe { CStr::from_ptr(start) }.to_string_lossy() }
}

/// A string that LLVM made for the caller to free.
pub(super) fn owned(message: *mut c_char) -> String {
    let text = terminated(message).into_owned();
    unsafe { LLVMDisposeMessage(message) };
    text
}

pub(super) fn name_of<'a>(value: LLVMValueRef) -> Cow<'a, str> {
    counted(|length| unsafe { LLVMGetValueName2(value, length) })
}

/// `value` as LLVM assembly.
pub(super) fn printed(value: LLVMValueRef) -> String {
    owned(unsafe { LLVMPrintValueToString(value) }).trim().to_owned()
}
