//! Keeps the failures of LLVM's and MLIR's readers away from the caller.
//!
//! Those readers recurse on their input, and end the process on some errors. So each runs on a thread of its own, with
//! a stack that grows with the input. A fatal error there is sent to the caller, and the thread sleeps for ever,
//! because LLVM exits if its handler returns. A crash is for [`guard`](super::guard).

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::sync::{Once, mpsc};
use std::thread;

use spirula_core::{Error, ErrorKind, Place, Result};

use super::guard::{DAMAGE_HELP, guarded};

const SMALLEST_STACK: usize = 8 << 20;
const LARGEST_STACK: usize = 1 << 30;
/// A few bytes of input, one more link in a chain of metadata or types, can cost a reader several frames.
const STACK_PER_INPUT_BYTE: usize = 256;

type Report = Box<dyn FnOnce(Error)>;

thread_local! {
    /// How a reader's thread tells its caller of a fatal error.
    static REPORT: RefCell<Option<Report>> = const { RefCell::new(None) };
}

unsafe extern "C" {
    fn LLVMInstallFatalErrorHandler(handler: Option<extern "C" fn(reason: *const c_char)>);
}

/// A reader's thread at work.
pub(super) struct Reading<T> {
    result: mpsc::Receiver<Result<T>>,
    file: Place,
}

impl<T> Reading<T> {
    pub(super) fn wait(self) -> Result<T> {
        let result = self.result.recv().unwrap_or_else(|_| Err(Error::internal("the importer panicked")));
        result.map_err(|error| error.at(self.file))
    }
}

/// Starts `read` on a reader's thread, for the file `name` of `size` bytes. `read` gives its result and what remains to
/// be freed, which the caller does not wait for.
pub(super) fn contain<T: Send + 'static, Remains>(
    name: &str,
    size: usize,
    read: impl FnOnce() -> (Result<T>, Remains) + Send + 'static,
) -> Result<Reading<T>> {
    static INSTALL: Once = Once::new();
    // SAFETY: the handler is a plain function that any thread may call.
    INSTALL.call_once(|| unsafe { LLVMInstallFatalErrorHandler(Some(on_fatal_error)) });
    let file = Place::new(name, 0, 0);
    let place = file.clone();
    let (sender, receiver) = mpsc::channel();
    let run = move || {
        let fatal_sender = sender.clone();
        REPORT.set(Some(Box::new(move |error| drop(fatal_sender.send(Err(error))))));
        guarded(&place, size, || {
            let (result, remains) = read();
            // A damaged module may not survive being freed, and a crash must come before the caller's own message.
            let remains = result.is_ok().then_some(remains);
            drop(sender.send(result));
            drop(remains);
        });
    };
    let stack = size.saturating_mul(STACK_PER_INPUT_BYTE).clamp(SMALLEST_STACK, LARGEST_STACK);
    thread::Builder::new()
        .name("spirula reader".into())
        .stack_size(stack)
        .spawn(run)
        .map_err(|error| Error::new(ErrorKind::Io, format!("cannot start a thread to read the input: {error}")))?;
    Ok(Reading { result: receiver, file })
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a terminated string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    let Some(report) = REPORT.take() else {
        // The host's own use of LLVM: do as LLVM does without a handler.
        eprintln!("LLVM ERROR: {reason}");
        return;
    };
    let message = format!("LLVM cannot read this input: {}", reason.trim_end());
    report(Error::new(ErrorKind::Syntax, message).with_help(DAMAGE_HELP));
    loop {
        thread::park();
    }
}
