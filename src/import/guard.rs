//! Ends the command with a message and status 1 when a foreign reader crashes or does not finish.
//!
//! Damaged bitcode can make LLVM's reader fault, abort, or loop while it allocates. Nothing can resume the process
//! after that, and signals belong to the whole process, so the library does none of this unless the command line asks.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

use spirula_core::{Error, ErrorKind, Place};

pub(super) const DAMAGE_HELP: &str = "the file is probably damaged: make it again";

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// What to print if this thread crashes, and if it runs out of time. A signal handler reads it.
    static LAST_WORDS: Cell<Option<*const [String; 2]>> = const { Cell::new(None) };
}

/// Turns the guard on.
pub(crate) fn configure_process() {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGVTALRM};
    for signal in [SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM] {
        // SAFETY: zeros are a valid `sigaction`, and the handler calls only what a signal handler may. Rust gives each
        // thread an alternate stack, so it also runs after a stack overflow.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
    IS_ENABLED.store(true, Ordering::Relaxed);
}

/// Runs `read`, which reads `size` bytes of `file`, under the guard if that is on.
pub(super) fn guarded(file: &Place, size: usize, read: impl FnOnce()) {
    if !IS_ENABLED.load(Ordering::Relaxed) {
        return read();
    }
    let last_words = ["crashed on this input", "does not come to an end on this input"].map(|fault| {
        let error = Error::new(ErrorKind::Syntax, format!("the reader of LLVM or MLIR {fault}")).with_help(DAMAGE_HELP);
        format!("{}\n", error.at(file.clone()))
    });
    LAST_WORDS.set(Some(&raw const last_words));
    deadline::start(size);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    lift_deadline();
    LAST_WORDS.set(None);
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

extern "C" fn on_signal(signal: c_int) {
    // SAFETY: the texts outlive their entry in `LAST_WORDS`, and all four calls are async-signal-safe.
    unsafe {
        if let Some(texts) = LAST_WORDS.get() {
            let text = &(*texts)[usize::from(signal == libc::SIGVTALRM)];
            libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Lets this thread run for any time, for work that the size of the input does not bound.
pub(super) use deadline::lift as lift_deadline;

/// The deadline counts the thread's own processor time, so a busy machine does not bring it nearer.
#[cfg(target_os = "linux")]
mod deadline {
    use std::cell::Cell;

    const SECONDS: usize = 2;
    /// Reading is about a hundred times as quick.
    const BYTES_PER_FURTHER_SECOND: usize = 100_000;

    thread_local! {
        static TIMER: Cell<Option<libc::timer_t>> = const { Cell::new(None) };
    }

    pub(super) fn start(size: usize) {
        // SAFETY: zeros are valid for all three structures, and the timer is used only if it was created.
        unsafe {
            let (mut event, mut timer, mut time): (libc::sigevent, libc::timer_t, libc::itimerspec) =
                std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, libc::SIGVTALRM);
            event.sigev_notify_thread_id = libc::gettid();
            time.it_value.tv_sec = (SECONDS + size / BYTES_PER_FURTHER_SECOND) as _;
            if libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) == 0 {
                libc::timer_settime(timer, 0, &time, std::ptr::null_mut());
                TIMER.set(Some(timer));
            }
        }
    }

    pub(in crate::import) fn lift() {
        if let Some(timer) = TIMER.take() {
            // SAFETY: `start` created it, and it is deleted once.
            unsafe { libc::timer_delete(timer) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod deadline {
    pub(super) fn start(_size: usize) {}

    pub(in crate::import) fn lift() {}
}
