//! The settings of a compilation.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, OnceLock};

use spirula::{Compiler, Result};

use crate::{bytes_at, text_at};

/// The settings of any number of compilations. Threads may share them while none changes or frees them.
#[derive(Default)]
pub struct SpirulaOptions {
    words: Vec<String>,
    rules: Vec<(String, String)>,
    libraries: Vec<(String, Arc<[u8]>)>,
    reflects: bool,
    /// Made by the first compilation after a change.
    compiler: OnceLock<Result<Compiler>>,
}

impl SpirulaOptions {
    pub(crate) fn compiler(&self) -> Result<&Compiler> {
        let configure = || {
            let mut compiler = Compiler::default().with_reflection(self.reflects);
            for (name, text) in &self.rules {
                compiler = compiler.with_rules(name, text)?;
            }
            for (name, bytes) in &self.libraries {
                compiler = compiler.with_library(name, Arc::clone(bytes));
            }
            spirula::cli::configure(compiler, &self.words)
        };
        self.compiler.get_or_init(configure).as_ref().map_err(Clone::clone)
    }
}

/// # Safety
/// `options` is null or a live handle that no other thread is using.
unsafe fn change(options: *mut SpirulaOptions, apply: impl FnOnce(&mut SpirulaOptions)) {
    if let Some(options) = unsafe { options.as_mut() } {
        options.compiler.take();
        apply(options);
    }
}

/// The default settings. Free them with `spirula_options_free`.
#[unsafe(no_mangle)]
pub extern "C" fn spirula_options_new() -> *mut SpirulaOptions {
    Box::into_raw(Box::default())
}

/// Adds one of the command's options, such as "--target=vulkan" or "-O2". A wrong one fails each compilation.
///
/// # Safety
/// `options` is live and not in use by another thread, and `option` ends in a zero byte. It is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_options_add(options: *mut SpirulaOptions, option: *const c_char) {
    unsafe { change(options, |options| options.words.push(text_at(option).into())) }
}

/// Adds the rewrite rules in `text`. `name` stands for it in messages.
///
/// # Safety
/// As for `spirula_options_add`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_options_add_rules(
    options: *mut SpirulaOptions,
    name: *const c_char,
    text: *const c_char,
) {
    unsafe { change(options, |options| options.rules.push((text_at(name).into(), text_at(text).into()))) }
}

/// Adds a library in any input format, from which inputs take what they only declare.
///
/// # Safety
/// As for `spirula_options_add`, and `data` points to `size` bytes. They are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_options_add_library(
    options: *mut SpirulaOptions,
    name: *const c_char,
    data: *const c_void,
    size: usize,
) {
    unsafe { change(options, |options| options.libraries.push((text_at(name).into(), bytes_at(data, size).into()))) }
}

/// Sets whether results have reflection data.
///
/// # Safety
/// `options` is live and not in use by another thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_options_set_reflection(options: *mut SpirulaOptions, reflects: bool) {
    unsafe { change(options, |options| options.reflects = reflects) }
}

/// Frees `options`. The results that were made with them stay valid.
///
/// # Safety
/// `options` is null, or live and not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirula_options_free(options: *mut SpirulaOptions) {
    if !options.is_null() {
        drop(unsafe { Box::from_raw(options) });
    }
}
