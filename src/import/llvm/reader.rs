//! Has LLVM parse and verify a module, and turns its complaints into errors.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Once;

use llvm_sys::analysis::LLVMVerifierFailureAction::LLVMReturnStatusAction;
use llvm_sys::analysis::{LLVMVerifyFunction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMDebugMetadataVersion, LLVMGetModuleDebugMetadataVersion, LLVMStripModuleDebugInfo};
use llvm_sys::ir_reader::LLVMParseIRInContext2;
use llvm_sys::prelude::*;
use llvm_sys::support::LLVMParseCommandLineOptions;
use spirula_core::{Error, ErrorKind, Place, Result};

use super::{linked, text};
use crate::import::common::check_triple;

/// Owns an LLVM context and the module in it.
pub(super) struct Reader {
    pub(super) context: LLVMContextRef,
    pub(super) module: LLVMModuleRef,
}

impl Reader {
    pub(super) fn new() -> Reader {
        // Otherwise the reader itself verifies a module that has debug info, prints the faults, and aborts.
        static CONFIGURE: Once = Once::new();
        CONFIGURE.call_once(|| {
            let arguments = [c"spirula".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
            unsafe { LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()) };
        });
        // Without a handler LLVM prints its warnings. Errors also come back from the calls that cause them.
        extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
        let context = unsafe { LLVMContextCreate() };
        unsafe { LLVMContextSetDiagnosticHandler(context, Some(ignore), null_mut()) };
        Reader { context, module: null_mut() }
    }

    /// Parses and verifies `input`, which is the content of `file` and a zero byte.
    pub(super) fn read(&mut self, file: &str, input: Vec<u8>) -> Result<()> {
        let mut message = null_mut();
        let failed = unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRange(input.as_ptr().cast(), input.len() - 1, c"-".as_ptr(), 1);
            let failed = LLVMParseIRInContext2(self.context, buffer, &mut self.module, &mut message);
            LLVMDisposeMemoryBuffer(buffer);
            failed != 0
        };
        if failed {
            return Err(syntax_error(file, &text::owned(message)));
        }
        drop(input);
        check_triple(&text::terminated(unsafe { LLVMGetTarget(self.module) }))?;
        self.verify()
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = LLVMValueRef> + use<> {
        linked(unsafe { LLVMGetFirstFunction(self.module) }, LLVMGetNextFunction)
    }

    fn verify(&self) -> Result<()> {
        let Some(faults) = self.faults() else { return Ok(()) };
        // As LLVM's own tools do, go on without debug info that is broken or of another version.
        let was_stripped = unsafe { LLVMStripModuleDebugInfo(self.module) } != 0;
        let Some(faults) = (if was_stripped { self.faults() } else { Some(faults) }) else { return Ok(()) };
        let mut lines = faults.lines().map(str::trim);
        let cause = lines.next().unwrap_or_default().trim_end_matches('!');
        let mut error = Error::invalid(format!("the module does not verify: {cause}"))
            .with_help("`opt -passes=verify` lists all that is wrong with it");
        if let Some(subject) = lines.next() {
            error = error.at_instruction(subject);
        }
        let is_broken = |&function: &LLVMValueRef| unsafe {
            LLVMIsDeclaration(function) == 0 && LLVMVerifyFunction(function, LLVMReturnStatusAction) != 0
        };
        Err(match self.functions().find(is_broken) {
            Some(function) => error.in_symbol(&text::name_of(function)),
            None => error,
        })
    }

    fn faults(&self) -> Option<String> {
        let mut message = null_mut();
        let is_broken = unsafe { LLVMVerifyModule(self.module, LLVMReturnStatusAction, &mut message) } != 0;
        Some(text::owned(message)).filter(|_| is_broken)
    }

    /// Whether the module's debug info is of the version that this LLVM understands.
    pub(super) fn has_debug_info(&self) -> bool {
        unsafe { LLVMGetModuleDebugMetadataVersion(self.module) == LLVMDebugMetadataVersion() }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        unsafe { LLVMContextDispose(self.context) };
    }
}

/// LLVM reports `-:LINE:COLUMN: error: CAUSE` and the line of assembly, or `-: error: CAUSE` for bitcode.
fn syntax_error(file: &str, report: &str) -> Error {
    let mut lines = report.lines();
    let first = lines.next().unwrap_or_default();
    let (position, cause) = first.split_once("error: ").unwrap_or(("", first));
    let mut numbers = position.split(':').filter_map(|field| field.parse().ok());
    let (Some(line), Some(column)) = (numbers.next(), numbers.next()) else {
        return Error::new(ErrorKind::Syntax, format!("the bitcode cannot be read: {cause}"))
            .with_help("the file is damaged, cut short, or from an LLVM newer than 22");
    };
    let error = Error::new(ErrorKind::Syntax, cause).at(Place::new(file, line, column));
    match lines.next().map(str::trim).filter(|source| (1..=200).contains(&source.len())) {
        Some(source) => error.at_instruction(source),
        None => error,
    }
}
