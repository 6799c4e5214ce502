//! Ends the command with a message and status 1 when a foreign reader crashes or passes its [`budget`].
//!
//! Damaged bitcode can make LLVM's reader fault, abort, loop, or fill all memory. Nothing can resume the process
//! after that, and signals belong to the whole process, so the library does none of this unless the command line asks.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

use spirula_core::{Error, ErrorKind, Place};

use super::budget::{self, Resource, TICK_SIGNAL};

pub(super) const DAMAGE_HELP: &str = "the file is probably damaged: make it again";

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// The messages are made beforehand, because a signal handler may not allocate.
struct LastWords {
    crashed: String,
    out_of_time: String,
    out_of_memory: String,
}

thread_local! {
    static LAST_WORDS: Cell<Option<*const LastWords>> = const { Cell::new(None) };
}

/// Turns the guard on.
pub(crate) fn configure_process() {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    for signal in [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP] {
        handle(signal, on_crash);
    }
    handle(TICK_SIGNAL, on_tick);
    IS_ENABLED.store(true, Ordering::Relaxed);
}

fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    // SAFETY: zeros are a valid `sigaction`, and the handlers call only what a signal handler may. Rust gives each
    // thread an alternate stack, so they also run after a stack overflow.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
        // The alternate stack has room for one handler only.
        libc::sigaddset(&mut action.sa_mask, TICK_SIGNAL);
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

/// Runs `read`, which reads `size` bytes of `file`, under the guard if that is on.
pub(super) fn guarded(file: &Place, size: usize, read: impl FnOnce()) {
    if !IS_ENABLED.load(Ordering::Relaxed) {
        return read();
    }
    let message = |fault: &str| {
        let error = Error::new(ErrorKind::Syntax, format!("the reader of LLVM or MLIR {fault} on this input"));
        format!("{}\n", error.with_help(DAMAGE_HELP).at(file.clone()))
    };
    let last_words = LastWords {
        crashed: message("crashed"),
        out_of_time: message("does not come to an end"),
        out_of_memory: message("takes too much memory"),
    };
    LAST_WORDS.set(Some(&raw const last_words));
    budget::start(size);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    budget::lift();
    LAST_WORDS.set(None);
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

extern "C" fn on_crash(signal: c_int) {
    exit_if_reading(|words| &words.crashed);
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

extern "C" fn on_tick(_signal: c_int) {
    match budget::tick() {
        Some(Resource::Time) => exit_if_reading(|words| &words.out_of_time),
        Some(Resource::Memory) => exit_if_reading(|words| &words.out_of_memory),
        None => {}
    }
}

fn exit_if_reading(choose: impl FnOnce(&LastWords) -> &String) {
    let Some(words) = LAST_WORDS.get() else { return };
    // SAFETY: the texts outlive their entry in `LAST_WORDS`, and both calls are async-signal-safe.
    unsafe {
        let text = choose(&*words);
        libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
        libc::_exit(1);
    }
}
