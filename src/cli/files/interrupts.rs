//! Holds back the signals that end the process while any thread has a temporary file, so that none is left behind.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

const SIGNALS: [c_int; 5] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGXFSZ];

// Each side writes its own variable and then reads the other's, so at least one of them sees that the process must end.
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
/// The signal that has come, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// While one lives, a signal waits. The last one to be dropped ends the process by that signal.
pub(super) struct Deferral(());

impl Deferral {
    /// Never returns if a signal is waiting, so that new files cannot put it off for ever.
    pub(super) fn new() -> Deferral {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| SIGNALS.into_iter().for_each(handle));
        DEFERRALS.fetch_add(1, SeqCst);
        let deferral = Deferral(());
        if PENDING.load(SeqCst) == 0 {
            return deferral;
        }
        drop(deferral);
        loop {
            std::thread::park();
        }
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        if DEFERRALS.fetch_sub(1, SeqCst) == 1 && PENDING.load(SeqCst) != 0 {
            end_by(PENDING.load(SeqCst));
        }
    }
}

/// A signal that is ignored, as under `nohup`, or that the program handles itself, is left alone.
fn handle(signal: c_int) {
    // SAFETY: a zeroed `sigaction` is valid, and the handler does only what is safe in one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL {
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as libc::sighandler_t;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_signal(signal: c_int) {
    PENDING.store(signal, SeqCst);
    if DEFERRALS.load(SeqCst) == 0 {
        end_by(signal);
    }
}

fn end_by(signal: c_int) {
    // SAFETY: neither call touches memory, and both may be made in a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
