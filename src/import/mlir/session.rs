//! Owns what MLIR makes for one import, runs its parser and passes, and turns its diagnostics into errors.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, Once, PoisonError};

use mlir_sys::*;
use spirula_core::{Error, ErrorKind, Place, Result};

use super::handles::{Attribute, Location, Operation, printed, string};
use crate::import::budget;
use crate::import::guard::DAMAGE_HELP;

/// The dialects that an input may use. MLIR loads each when the parser first meets it.
const DIALECTS: [unsafe extern "C" fn() -> MlirDialectHandle; 14] = [
    mlirGetDialectHandle__affine__,
    mlirGetDialectHandle__arith__,
    mlirGetDialectHandle__cf__,
    mlirGetDialectHandle__dlti__,
    mlirGetDialectHandle__func__,
    mlirGetDialectHandle__gpu__,
    mlirGetDialectHandle__index__,
    mlirGetDialectHandle__linalg__,
    mlirGetDialectHandle__llvm__,
    mlirGetDialectHandle__math__,
    mlirGetDialectHandle__memref__,
    mlirGetDialectHandle__scf__,
    mlirGetDialectHandle__ub__,
    mlirGetDialectHandle__vector__,
];

/// The passes that `conversion` names.
const PASSES: [unsafe extern "C" fn(); 27] = [
    mlirRegisterArithArithEmulateUnsupportedFloats,
    mlirRegisterArithArithExpandOpsPass,
    mlirRegisterConversionArithToLLVMConversionPass,
    mlirRegisterConversionConvertControlFlowToLLVMPass,
    mlirRegisterConversionConvertFuncToLLVMPass,
    mlirRegisterConversionConvertGpuOpsToLLVMSPVOps,
    mlirRegisterConversionConvertIndexToLLVMPass,
    mlirRegisterConversionConvertMathToFuncs,
    mlirRegisterConversionConvertMathToLLVMPass,
    mlirRegisterConversionConvertVectorToLLVMPass,
    mlirRegisterConversionConvertVectorToSCF,
    mlirRegisterConversionFinalizeMemRefToLLVMConversionPass,
    mlirRegisterConversionLowerAffinePass,
    mlirRegisterConversionReconcileUnrealizedCastsPass,
    mlirRegisterConversionSCFToControlFlowPass,
    mlirRegisterConversionUBToLLVMConversionPass,
    mlirRegisterGPUGpuKernelOutliningPass,
    mlirRegisterGPUGpuLaunchSinkIndexComputationsPass,
    mlirRegisterLinalgConvertLinalgToLoopsPass,
    mlirRegisterMathMathExpandOpsPass,
    mlirRegisterMathMathExtendToSupportedTypes,
    mlirRegisterMemRefExpandOpsPass,
    mlirRegisterMemRefExpandStridedMetadataPass,
    mlirRegisterTransformsCanonicalizer,
    mlirRegisterTransformsCSE,
    mlirRegisterVectorLowerVectorMaskPass,
    mlirRegisterVectorLowerVectorMultiReduction,
];

/// Bytecode asks that its buffer be aligned as its sections are.
const BUFFER_ALIGNMENT: usize = 4096;

/// The first error that MLIR reported, and where.
type FirstError = Mutex<Option<(String, Option<Place>)>>;

pub(super) struct Session {
    context: MlirContext,
    /// For a caller's context, whether it allowed unregistered dialects; `None` for one of our own.
    borrowed: Option<bool>,
    file: String,
    handler: MlirDiagnosticHandlerID,
    first_error: Arc<FirstError>,
    /// The operations without a parent.
    roots: RefCell<Vec<MlirOperation>>,
}

impl Session {
    pub(super) fn new(file: &str) -> Session {
        unsafe {
            let registry = mlirDialectRegistryCreate();
            DIALECTS.iter().for_each(|dialect| mlirDialectHandleInsertDialect(dialect(), registry));
            let context = mlirContextCreateWithRegistry(registry, false);
            mlirDialectRegistryDestroy(registry);
            Session::attach(context, None, file)
        }
    }

    /// A session in the context of `module`, and a verified copy of it. Both must be dropped before the module.
    pub(super) fn with_copy_of<'m>(module: &'m melior::ir::Module<'_>) -> Result<(Session, Operation<'m>)> {
        unsafe {
            let context = mlirModuleGetContext(module.to_raw());
            let session = Session::attach(context, Some(mlirContextGetAllowUnregisteredDialects(context)), "-");
            let copy = mlirOperationClone(mlirModuleGetOperation(module.to_raw()));
            session.roots.borrow_mut().push(copy);
            if !mlirOperationVerify(copy) {
                return Err(session.error(ErrorKind::Invalid));
            }
            Ok((session, Operation::of(copy)))
        }
    }

    fn attach(context: MlirContext, borrowed: Option<bool>, file: &str) -> Session {
        let first_error = Arc::new(FirstError::default());
        let handler = unsafe {
            mlirContextSetAllowUnregisteredDialects(context, true);
            mlirDialectHandleLoadDialect(mlirGetDialectHandle__llvm__(), context);
            mlirContextAttachDiagnosticHandler(context, Some(record), Arc::as_ptr(&first_error).cast_mut().cast(), None)
        };
        Session { context, borrowed, file: file.into(), handler, first_error, roots: RefCell::default() }
    }

    /// Parses and verifies text or bytecode.
    pub(super) fn parse(&self, input: &[u8]) -> Result<Operation<'_>> {
        // The lexer also needs a zero after the text.
        let mut buffer = vec![0; input.len() + BUFFER_ALIGNMENT];
        let start = buffer.as_ptr().addr().wrapping_neg() % BUFFER_ALIGNMENT;
        buffer[start..][..input.len()].copy_from_slice(input);
        let source = MlirStringRef { data: buffer[start..].as_ptr().cast(), length: input.len() };
        let module = unsafe { mlirModuleCreateParse(self.context, source) };
        if module.ptr.is_null() && is_bytecode(input) {
            // A place in bytecode is one in the text of some type or attribute.
            let cause = format!("the bytecode cannot be read: {}", self.error(ErrorKind::Syntax).message());
            return Err(Error::new(ErrorKind::Syntax, cause).with_help(DAMAGE_HELP));
        } else if module.ptr.is_null() {
            return Err(self.error(ErrorKind::Syntax));
        }
        Ok(self.own(unsafe { mlirModuleGetOperation(module) }))
    }

    fn own(&self, root: MlirOperation) -> Operation<'_> {
        self.roots.borrow_mut().push(root);
        Operation::of(root)
    }

    /// The attribute or type that `text` spells.
    pub(super) fn parse_attribute(&self, text: &str) -> Option<Attribute<'_>> {
        let terminated = format!("{text}\0");
        let attribute = unsafe { mlirAttributeParseGet(self.context, string(&terminated[..text.len()])) };
        self.take_error();
        Attribute::unless_null(attribute)
    }

    /// The same of a text that the importer made up.
    pub(super) fn attribute(&self, text: &str) -> Result<Attribute<'_>> {
        self.parse_attribute(text).ok_or_else(|| Error::internal(format!("MLIR cannot parse `{text}`")))
    }

    /// Lets the importer make operations of the dialects `cf`, `func` and `memref`, which the input may not use.
    pub(super) fn load_own_dialects(&self) {
        for dialect in [mlirGetDialectHandle__cf__, mlirGetDialectHandle__func__, mlirGetDialectHandle__memref__] {
            unsafe { mlirDialectHandleLoadDialect(dialect(), self.context) };
        }
    }

    /// Runs passes that only take a `func.func` on any kind of function, by lending its body to one.
    pub(super) fn run_as_func(&self, pipeline: &str, function: Operation<'_>) -> Result<()> {
        let borrower = self.own(function.hand_over("func.func").0);
        // The terminators are of the wrong kind until the body is back.
        let result = self.run_passes(pipeline, borrower, false);
        function.regions().zip(borrower.regions()).for_each(|(own, lent)| unsafe { mlirRegionTakeBody(own.0, lent.0) });
        result
    }

    pub(super) fn run(&self, pipeline: &str, operation: Operation<'_>) -> Result<()> {
        self.run_passes(pipeline, operation, true)
    }

    fn run_passes(&self, pipeline: &str, operation: Operation<'_>, verify_each: bool) -> Result<()> {
        budget::lift();
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| PASSES.iter().for_each(|register| unsafe { register() }));
        unsafe {
            let manager = mlirPassManagerCreateOnOperation(self.context, string(operation.name()));
            mlirPassManagerEnableVerifier(manager, verify_each);
            let passes = mlirPassManagerGetAsOpPassManager(manager);
            let complaint =
                printed(|append, all| _ = mlirOpPassManagerAddPipeline(passes, string(pipeline), append, all));
            let result = if !complaint.is_empty() {
                Err(Error::internal(format!("MLIR refuses the pipeline: {complaint}")))
            } else if mlirPassManagerRunOnOp(manager, operation.0).value == 0 {
                Err(self.error(ErrorKind::Unsupported).with_help("lower this operation to the LLVM dialect first"))
            } else {
                Ok(())
            };
            mlirPassManagerDestroy(manager);
            result
        }
    }

    /// A new `builtin.module`, which takes over what the module `from` holds.
    pub(super) fn rehouse(&self, from: Operation<'_>) -> Operation<'_> {
        self.own(from.hand_over("builtin.module").0)
    }

    /// The same as a `gpu.module`, inside the `builtin.module` in which MLIR looks for the data layout.
    pub(super) fn rehouse_as_kernels(&self, from: Operation<'_>) -> Operation<'_> {
        unsafe {
            mlirDialectHandleLoadDialect(mlirGetDialectHandle__gpu__(), self.context);
            let (parent, kernels) =
                (mlirModuleCreateEmpty(from.location().0), Operation::of(from.hand_over("gpu.module").0));
            self.own(mlirModuleGetOperation(parent));
            mlirBlockAppendOwnedOperation(mlirModuleGetBody(parent), kernels.0);
            kernels.set_attribute("sym_name", Attribute::of(mlirStringAttrGet(self.context, string("kernels"))));
            kernels
        }
    }

    /// The file, line and column of `location`.
    pub(super) fn position<'s>(&'s self, location: Location<'s>) -> Option<(Cow<'s, str>, u32, u32)> {
        let (file, line, column) = location.position()?;
        Some((if is_input(file) { self.file.as_str().into() } else { String::from_utf8_lossy(file) }, line, column))
    }

    /// `error` with the place and text of `operation`.
    pub(super) fn blame(&self, error: Error, operation: Operation<'_>) -> Error {
        let error = error.at_instruction(operation.printed().chars().take(200).collect::<String>());
        match self.position(operation.location()) {
            Some((file, line, column)) => error.at(Place::new(file, line, column)),
            None => error,
        }
    }

    fn take_error(&self) -> Option<(String, Option<Place>)> {
        self.first_error.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn error(&self, kind: ErrorKind) -> Error {
        match self.take_error().unwrap_or_else(|| ("MLIR refuses the module, and gives no reason".into(), None)) {
            (cause, Some(at)) if is_input(at.file.as_bytes()) => {
                Error::new(kind, cause).at(Place::new(&self.file, at.line, at.column))
            }
            (cause, Some(place)) => Error::new(kind, cause).at(place),
            (cause, None) => Error::new(kind, cause),
        }
    }
}

pub(super) fn is_bytecode(input: &[u8]) -> bool {
    input.starts_with(b"ML\xefR")
}

/// The C API parses from a buffer that has no name.
fn is_input(file: &[u8]) -> bool {
    matches!(file, b"" | b"-")
}

unsafe extern "C" fn record(diagnostic: MlirDiagnostic, first_error: *mut c_void) -> MlirLogicalResult {
    unsafe {
        if mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticSeverity_MlirDiagnosticError {
            let mut first = (*first_error.cast::<FirstError>()).lock().unwrap_or_else(PoisonError::into_inner);
            first.get_or_insert_with(|| {
                let position = Location::of(mlirDiagnosticGetLocation(diagnostic)).position();
                let place =
                    position.map(|(file, line, column)| Place::new(String::from_utf8_lossy(file), line, column));
                (printed(|append, all| mlirDiagnosticPrint(diagnostic, append, all)), place)
            });
        }
    }
    MlirLogicalResult { value: 1 }
}

impl Drop for Session {
    fn drop(&mut self) {
        unsafe {
            self.roots.take().into_iter().for_each(|root| mlirOperationDestroy(root));
            mlirContextDetachDiagnosticHandler(self.context, self.handler);
            match self.borrowed {
                Some(allowed) => mlirContextSetAllowUnregisteredDialects(self.context, allowed),
                None => mlirContextDestroy(self.context),
            }
        }
    }
}
