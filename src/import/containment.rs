//! Keeps the failures of LLVM's and MLIR's readers away from the caller.
//!
//! Those readers recurse on their input, and end the process on some errors. So each runs on a thread of its own, with
//! a stack that grows with the input. A fatal error there is sent to the caller, and the thread sleeps for ever,
//! because LLVM exits if its handler returns. A crash can only be turned into an exit, which is for the command to ask.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Once, mpsc};
use std::thread;

use spirula_core::{Error, ErrorKind, Place, Result};

const SMALLEST_STACK: usize = 8 << 20;
const LARGEST_STACK: usize = 1 << 30;
/// One byte of input, an opening bracket, can cost a parser a few frames.
const STACK_PER_INPUT_BYTE: usize = 1024;
const DAMAGE_HELP: &str = "the file is probably damaged: make it again";

type Report = Box<dyn FnOnce(Error)>;

thread_local! {
    /// How a reader's thread tells its caller of a fatal error.
    static REPORT: RefCell<Option<Report>> = const { RefCell::new(None) };
    /// What the command prints if this thread crashes. A signal handler reads it, so it has no destructor.
    static LAST_WORDS: Cell<Option<*const str>> = const { Cell::new(None) };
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
    let crash = Error::new(ErrorKind::Syntax, "LLVM's reader crashed on this input").with_help(DAMAGE_HELP);
    let last_words = format!("{}\n", crash.at(file.clone()));
    let (sender, receiver) = mpsc::channel();
    let run = move || {
        let fatal_sender = sender.clone();
        REPORT.set(Some(Box::new(move |error| drop(fatal_sender.send(Err(error))))));
        LAST_WORDS.set(Some(last_words.as_str()));
        let (result, remains) = read();
        // A damaged module may not survive being freed, and a crash must come before the caller's own message.
        let remains = result.is_ok().then_some(remains);
        drop(sender.send(result));
        drop(remains);
        LAST_WORDS.set(None);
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

/// Makes a crash on a reader's thread print an error and exit with status 1, and tunes the allocator for such threads.
/// Both hold for the whole process, so only the command line calls it.
pub(crate) fn configure_process() {
    // Otherwise glibc grows the heap of each thread but the first with a system call for every page.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in [(libc::M_TOP_PAD, 64 << 20), (libc::M_MMAP_THRESHOLD, 1 << 20)] {
        // SAFETY: `mallopt` takes the allocator's lock, and refuses a value that it cannot use.
        unsafe { libc::mallopt(parameter, bytes) };
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
        // SAFETY: zeros are a valid `sigaction`, and the handler calls only what a signal handler may. Rust gives each
        // thread an alternate stack, so it also runs after a stack overflow.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_crash as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_crash(signal: c_int) {
    // SAFETY: the text outlives its entry in `LAST_WORDS`, and all four calls are async-signal-safe.
    unsafe {
        if let Some(text) = LAST_WORDS.get() {
            let text = &*text;
            libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
