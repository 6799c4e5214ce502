//! The processor time and memory that a foreign reader may use, in proportion to its input.
//!
//! A timer on the reader's own processor time sends it [`TICK_SIGNAL`], so a busy machine does not bring the end nearer.

#![allow(unsafe_code)]

use std::ffi::c_int;

pub(super) const TICK_SIGNAL: c_int = libc::SIGVTALRM;

#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) enum Resource {
    Time,
    Memory,
}

pub(super) use platform::{lift, start, tick};

#[cfg(target_os = "linux")]
mod platform {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::{Resource, TICK_SIGNAL};

    const TICKS_PER_SECOND: usize = 50;
    const SECONDS: usize = 2;
    /// Reading is about a hundred times as quick.
    const BYTES_PER_FURTHER_SECOND: usize = 100_000;
    /// Compiling takes less than a tenth of this.
    const MEMORY_PER_INPUT_BYTE: usize = 1000;

    /// How far the process may grow during one reading. Memory is not counted by thread, so every input adds to it.
    static MEMORY: AtomicUsize = AtomicUsize::new(1 << 30);

    thread_local! {
        static TIMER: Cell<Option<libc::timer_t>> = const { Cell::new(None) };
        static TICKS_LEFT: Cell<usize> = const { Cell::new(0) };
        /// Taken at the first tick, which a small input never reaches.
        static RESIDENT_AT_FIRST: Cell<Option<usize>> = const { Cell::new(None) };
    }

    /// Gives this thread the budget for an input of `size` bytes.
    pub(in crate::import) fn start(size: usize) {
        MEMORY.fetch_add(size.saturating_mul(MEMORY_PER_INPUT_BYTE), Ordering::Relaxed);
        TICKS_LEFT.set((SECONDS + size / BYTES_PER_FURTHER_SECOND) * TICKS_PER_SECOND);
        // SAFETY: zeros are valid for all three structures, and the timer is used only if it was created.
        unsafe {
            let (mut event, mut timer, mut time): (libc::sigevent, libc::timer_t, libc::itimerspec) =
                std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, TICK_SIGNAL);
            event.sigev_notify_thread_id = libc::gettid();
            time.it_interval.tv_nsec = (1_000_000_000 / TICKS_PER_SECOND) as _;
            time.it_value = time.it_interval;
            if libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) == 0 {
                TIMER.set(Some(timer));
                libc::timer_settime(timer, 0, &time, std::ptr::null_mut());
            }
        }
    }

    /// Frees this thread of its budget, for work that the size of the input does not bound.
    pub(in crate::import) fn lift() {
        if let Some(timer) = TIMER.take() {
            // SAFETY: `start` created it, and it is deleted once.
            unsafe { libc::timer_delete(timer) };
        }
    }

    /// Counts a tick, and says what has run out. Safe in a signal handler.
    pub(in crate::import) fn tick() -> Option<Resource> {
        TIMER.get()?;
        TICKS_LEFT.set(TICKS_LEFT.get().saturating_sub(1));
        if TICKS_LEFT.get() == 0 {
            return Some(Resource::Time);
        }
        let now = resident_bytes()?;
        let first = RESIDENT_AT_FIRST.get().unwrap_or(now);
        RESIDENT_AT_FIRST.set(Some(first));
        (now.saturating_sub(first) > MEMORY.load(Ordering::Relaxed)).then_some(Resource::Memory)
    }

    /// Linux grants an allocation that it cannot back, so only the pages in use show a reader that fills one.
    fn resident_bytes() -> Option<usize> {
        let mut text = [0; 128];
        // SAFETY: the read stays within `text`, and none of these calls allocates or locks.
        let (length, page) = unsafe {
            let file = libc::open(c"/proc/self/statm".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            let length = libc::read(file, text.as_mut_ptr().cast(), text.len());
            libc::close(file);
            (usize::try_from(length).ok()?, libc::getauxval(libc::AT_PAGESZ) as usize)
        };
        let pages: usize = str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse().ok()?;
        Some(pages * page)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub(in crate::import) fn start(_size: usize) {}

    pub(in crate::import) fn lift() {}

    pub(in crate::import) fn tick() -> Option<super::Resource> {
        None
    }
}
