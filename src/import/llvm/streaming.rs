//! Reads large bitcode one function at a time, on several threads.
//!
//! Each function is parsed, verified, imported and freed while it is still in the cache, so LLVM's tables stay small.
//! An LLVM context serves one thread, so each thread reads the module's header for itself and then claims functions.
//! Any failure here is answered by reading the module whole, which gives the same first error on any number of threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use spirula_core::{Context, Error, Function, Module, Result};

use super::reader::Reader;
use super::symbols::Symbol;
use super::{BITCODE_MAGIC_NUMBERS, Importer};
use crate::import::containment::{Reading, contain};

/// The bytes of bitcode that repay the start of one more thread.
const BYTES_PER_THREAD: usize = 64 << 10;

/// Each thread holds its own copy of the module's header.
const MOST_THREADS: usize = 8;

/// What the threads share.
struct Work {
    cx: Context,
    file: String,
    input: Arc<Vec<u8>>,
    /// The position of the first function that no thread has claimed.
    next: AtomicUsize,
}

type Claimed = Vec<(usize, Function)>;

/// `None` if `input` is not large bitcode, or must be read whole.
pub(super) fn import(cx: &Context, file: &str, input: &Arc<Vec<u8>>) -> Option<Module> {
    if input.len() < BYTES_PER_THREAD || !input.starts_with(BITCODE_MAGIC_NUMBERS[0]) {
        return None;
    }
    let threads = (input.len() / BYTES_PER_THREAD).min(rayon::current_num_threads()).min(MOST_THREADS);
    let work =
        Arc::new(Work { cx: cx.clone(), file: file.into(), input: Arc::clone(input), next: AtomicUsize::new(0) });
    let lead = move || {
        let mut reader = Reader::new(&work.input);
        (reader.read_header().and_then(|()| lead(&work, &reader, threads)), reader)
    };
    contain(file, input.len(), lead).and_then(Reading::wait).ok()
}

fn lead(work: &Arc<Work>, reader: &Reader, threads: usize) -> Result<Module> {
    // The verifier would walk all debug info again for each function.
    if reader.has_debug_info() || !reader.is_valid() {
        return Err(Error::unsupported("the module must be read whole"));
    }
    let helpers = (1..threads).map(|_| help(Arc::clone(work))).collect::<Result<Vec<_>>>()?;
    Importer::new(&work.cx, reader).module(|importer, symbols| {
        let mut functions = claim(work, importer, symbols)?;
        for helper in helpers {
            functions.extend(helper.wait()?);
        }
        functions.sort_unstable_by_key(|&(position, _)| position);
        Ok(functions.into_iter().map(|(_, function)| function).collect())
    })
}

fn help(work: Arc<Work>) -> Result<Reading<Claimed>> {
    contain(&work.file.clone(), work.input.len(), move || {
        let mut reader = Reader::new(&work.input);
        let claimed = reader.read_header().and_then(|()| {
            let mut importer = Importer::new(&work.cx, &reader);
            let functions = importer.declare_symbols()?.functions;
            claim(&work, &mut importer, &functions)
        });
        (claimed, reader)
    })
}

fn claim(work: &Work, importer: &mut Importer<'_>, functions: &[Symbol]) -> Result<Claimed> {
    let (reader, mut claimed) = (importer.reader, Vec::new());
    loop {
        let position = work.next.fetch_add(1, Ordering::Relaxed);
        let Some(&symbol) = functions.get(position) else { return Ok(claimed) };
        match reader.with_body(symbol.source, || importer.function(symbol)) {
            Ok(function) => claimed.push((position, function)),
            Err(error) => {
                work.next.store(functions.len(), Ordering::Relaxed);
                return Err(error);
            }
        }
    }
}
