//! Has LLVM parse and verify a module, and turns its complaints into errors.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Once};

use llvm_sys::LLVMCallConv::{LLVMSPIRFUNCCallConv, LLVMSPIRKERNELCallConv};
use llvm_sys::analysis::LLVMVerifierFailureAction::LLVMReturnStatusAction;
use llvm_sys::analysis::{LLVMVerifyFunction, LLVMVerifyModule};
use llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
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
    /// The file's content and a zero byte.
    input: Arc<Vec<u8>>,
    /// Running a pass manager, here one without passes, is the C API's only way to parse one function.
    body_parser: LLVMPassManagerRef,
}

impl Reader {
    pub(super) fn new(input: &Arc<Vec<u8>>) -> Reader {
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
        Reader { context, module: null_mut(), input: Arc::clone(input), body_parser: null_mut() }
    }

    fn buffer(&self) -> LLVMMemoryBufferRef {
        unsafe {
            LLVMCreateMemoryBufferWithMemoryRange(self.input.as_ptr().cast(), self.input.len() - 1, c"-".as_ptr(), 1)
        }
    }

    /// Parses all of bitcode but the functions' bodies, without verifying it.
    pub(super) fn read_header(&mut self) -> Result<()> {
        if unsafe { LLVMGetBitcodeModuleInContext2(self.context, self.buffer(), &mut self.module) } != 0 {
            return Err(Error::new(ErrorKind::Syntax, "the bitcode cannot be read"));
        }
        self.body_parser = unsafe { LLVMCreateFunctionPassManagerForModule(self.module) };
        Ok(())
    }

    /// After [`Reader::read_header`], parses and verifies the body of `function`, runs `import`, and frees the body.
    pub(super) fn with_body<T>(&self, function: LLVMValueRef, import: impl FnOnce() -> Result<T>) -> Result<T> {
        if unsafe { LLVMIsDeclaration(function) } != 0 {
            return import();
        }
        unsafe { LLVMRunFunctionPassManager(self.body_parser, function) };
        if is_broken(function) {
            return Err(Error::invalid("the function does not verify"));
        }
        let imported = import()?;
        self.free_body(function);
        Ok(imported)
    }

    fn free_body(&self, function: LLVMValueRef) {
        let blocks: Vec<_> = linked(unsafe { LLVMGetLastBasicBlock(function) }, LLVMGetPreviousBasicBlock).collect();
        // Backwards, nearly every instruction has lost its users, so this one walk does what takes LLVM five.
        // The terminator stays: without one, the context would keep the block's debug records past its end.
        for &block in &blocks {
            for instruction in linked(unsafe { LLVMGetLastInstruction(block) }, LLVMGetPreviousInstruction).skip(1) {
                if unsafe { LLVMGetFirstUse(instruction) }.is_null() {
                    unsafe { LLVMInstructionEraseFromParent(instruction) };
                }
            }
        }
        // Bodies that are still to be parsed name the function, so its blocks are deleted as those of another.
        unsafe {
            let scrap = LLVMAddFunction(self.module, c"".as_ptr(), LLVMGlobalGetValueType(function));
            let anchor = LLVMAppendBasicBlockInContext(self.context, scrap, c"".as_ptr());
            blocks.into_iter().for_each(|block| LLVMMoveBasicBlockAfter(block, anchor));
            LLVMDeleteFunction(scrap);
        }
    }

    /// Parses and verifies assembly or bitcode.
    pub(super) fn read_whole(&mut self, file: &str) -> Result<()> {
        let mut message = null_mut();
        let failed = unsafe {
            let buffer = self.buffer();
            let failed = LLVMParseIRInContext2(self.context, buffer, &mut self.module, &mut message);
            LLVMDisposeMemoryBuffer(buffer);
            failed != 0
        };
        if failed {
            return Err(syntax_error(file, &text::owned(message)));
        }
        check_triple(&text::terminated(unsafe { LLVMGetTarget(self.module) }))?;
        self.verify()
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = LLVMValueRef> + use<> {
        linked(unsafe { LLVMGetFirstFunction(self.module) }, LLVMGetNextFunction)
    }

    fn verify(&self) -> Result<()> {
        if self.is_valid() {
            return Ok(());
        }
        self.permit_calls_to_kernels();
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
        Err(match self.functions().find(|&function| is_broken(function)) {
            Some(function) => error.in_symbol(&text::name_of(function)),
            None => error,
        })
    }

    /// In OpenCL C a kernel may call another, and older versions of clang do so with a convention that LLVM now forbids.
    fn permit_calls_to_kernels(&self) {
        let blocks = |function| linked(unsafe { LLVMGetFirstBasicBlock(function) }, LLVMGetNextBasicBlock);
        let instructions = |block| linked(unsafe { LLVMGetFirstInstruction(block) }, LLVMGetNextInstruction);
        for call in self.functions().flat_map(blocks).flat_map(instructions) {
            unsafe {
                if !LLVMIsACallInst(call).is_null() && LLVMGetInstructionCallConv(call) == LLVMSPIRKERNELCallConv as u32
                {
                    LLVMSetInstructionCallConv(call, LLVMSPIRFUNCCallConv as u32);
                }
            }
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.faults().is_none()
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
        unsafe {
            LLVMDisposePassManager(self.body_parser);
            LLVMContextDispose(self.context);
        }
    }
}

fn is_broken(function: LLVMValueRef) -> bool {
    unsafe { LLVMIsDeclaration(function) == 0 && LLVMVerifyFunction(function, LLVMReturnStatusAction) != 0 }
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
