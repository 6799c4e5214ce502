//! Compiling, and what it gives.

use std::ffi::{CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;

use spirula::ir::Place;
use spirula::{Error, ErrorKind, NoteKind, Output, Result};

use crate::options::SpirulaOptions;
use crate::{bytes_at, text_at};

/// How a compilation ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum SpirulaStatus {
    /// There is a module.
    Success = 0,
    /// The input is not valid, or has no form on the target.
    Refused = 1,
    /// An option is wrong.
    Usage = 2,
    /// A fault in the compiler.
    Internal = 3,
}

/// What a message is.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum SpirulaSeverity {
    /// Why there is no module.
    Error = 0,
    /// The module is valid, but may not be what is wanted.
    Warning = 1,
    /// A remark or an explanation.
    Note = 2,
}

/// An error, a warning or a note. Its result owns it.
pub struct SpirulaMessage {
    severity: SpirulaSeverity,
    text: CString,
    file: Option<CString>,
    line: u32,
}

/// A module, or why there is none. It never changes, so threads may share it.
pub struct SpirulaResult {
    status: SpirulaStatus,
    words: Vec<u32>,
    reflection: Option<CString>,
    messages: Vec<SpirulaMessage>,
}

/// A name from the input may hold a zero byte, which would end the text early.
fn terminated(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl SpirulaMessage {
    fn new(severity: SpirulaSeverity, text: &str, place: Option<&Place>) -> SpirulaMessage {
        let (file, line) = (place.map(|place| terminated(&place.file)), place.map_or(0, |place| place.line));
        SpirulaMessage { severity, text: terminated(text), file, line }
    }
}

impl SpirulaResult {
    fn of_output(output: &Output) -> SpirulaResult {
        let messages = output.notes().iter().map(|note| {
            let severity =
                if note.kind == NoteKind::Warning { SpirulaSeverity::Warning } else { SpirulaSeverity::Note };
            SpirulaMessage::new(severity, &note.to_string(), note.place.as_ref())
        });
        let (words, reflection) = (output.words().into(), output.reflection().map(terminated));
        SpirulaResult { status: SpirulaStatus::Success, words, reflection, messages: messages.collect() }
    }

    fn of_error(error: &Error) -> SpirulaResult {
        let status = match error.kind() {
            ErrorKind::Usage => SpirulaStatus::Usage,
            ErrorKind::Internal => SpirulaStatus::Internal,
            _ => SpirulaStatus::Refused,
        };
        let message = SpirulaMessage::new(SpirulaSeverity::Error, &error.to_string(), error.place());
        SpirulaResult { status, words: Vec::new(), reflection: None, messages: vec![message] }
    }
}

/// Compiles the `size` bytes at `data`: LLVM assembly or bitcode, MLIR, printed IR or SPIR-V. `name` stands for them in
/// messages. The result is never null; free it with `spirula_result_free`.
///
/// # Safety
/// `options` is null, for the defaults, or live. `name` ends in a zero byte, and `data` points to `size` bytes. None of
/// them is needed after the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_compile(
    options: *const SpirulaOptions,
    name: *const c_char,
    data: *const c_void,
    size: usize,
) -> *mut SpirulaResult {
    let (options, name, source) = unsafe { (options.as_ref(), text_at(name), bytes_at(data, size)) };
    let compile = || -> Result<SpirulaResult> {
        let output = options.unwrap_or(&SpirulaOptions::default()).compiler()?.compile(&name, source)?;
        Ok(SpirulaResult::of_output(&output))
    };
    let outcome =
        catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|_| Err(Error::internal("the compiler panicked")));
    Box::into_raw(Box::new(outcome.unwrap_or_else(|error| SpirulaResult::of_error(&error))))
}

/// How the compilation ended.
///
/// # Safety
/// `result` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_result_status(result: *const SpirulaResult) -> SpirulaStatus {
    unsafe { result.as_ref() }.map_or(SpirulaStatus::Usage, |result| result.status)
}

/// The module, in the machine's byte order, or null if there is none. The result owns it.
///
/// # Safety
/// `result` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_result_words(result: *const SpirulaResult) -> *const u32 {
    unsafe { result.as_ref() }.filter(|result| !result.words.is_empty()).map_or(null(), |result| result.words.as_ptr())
}

/// The size of the module in bytes.
///
/// # Safety
/// `result` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_result_size(result: *const SpirulaResult) -> usize {
    unsafe { result.as_ref() }.map_or(0, |result| size_of_val(&result.words[..]))
}

/// The reflection data as JSON, or null if there is no module or it was not asked for. The result owns it.
///
/// # Safety
/// `result` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_result_reflection(result: *const SpirulaResult) -> *const c_char {
    unsafe { result.as_ref() }.and_then(|result| result.reflection.as_ref()).map_or(null(), |json| json.as_ptr())
}

/// Message `index`, or null past the last. A compilation that failed has one, its error.
///
/// # Safety
/// `result` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_result_message(result: *const SpirulaResult, index: usize) -> *const SpirulaMessage {
    unsafe { result.as_ref() }.and_then(|result| result.messages.get(index)).map_or(null(), std::ptr::from_ref)
}

/// Frees `result`, with its words, reflection data and messages.
///
/// # Safety
/// `result` is null, or live and not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_result_free(result: *mut SpirulaResult) {
    if !result.is_null() {
        drop(unsafe { Box::from_raw(result) });
    }
}

/// What the message is.
///
/// # Safety
/// The result of `message` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_message_severity(message: *const SpirulaMessage) -> SpirulaSeverity {
    unsafe { message.as_ref() }.map_or(SpirulaSeverity::Error, |message| message.severity)
}

/// The message as the command prints it, in UTF-8, with its place and perhaps several lines.
///
/// # Safety
/// The result of `message` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_message_text(message: *const SpirulaMessage) -> *const c_char {
    unsafe { message.as_ref() }.map_or(null(), |message| message.text.as_ptr())
}

/// The file that the message is about, or null.
///
/// # Safety
/// The result of `message` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_message_file(message: *const SpirulaMessage) -> *const c_char {
    unsafe { message.as_ref() }.and_then(|message| message.file.as_ref()).map_or(null(), |file| file.as_ptr())
}

/// The line that the message is about, from 1, or 0 if it is not known.
///
/// # Safety
/// The result of `message` is live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_message_line(message: *const SpirulaMessage) -> u32 {
    unsafe { message.as_ref() }.map_or(0, |message| message.line)
}
