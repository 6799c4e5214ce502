//! Instructions: their operations, operands, flags and attributes.

use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMAtomicOrdering, LLVMTypeKind};
use smallvec::SmallVec;
use spirula_core::{Attribute, Error, Flags, Location, Op, OpKind, Result, Type};
use spirula_llvm as llvm;
use spirula_passes::Architecture;

use super::body::BodyImporter;
use super::symbols::is_intrinsic;
use super::{Importer, text};
use crate::import::common::{self, ATOMIC_OPERATIONS, ORDERINGS};

/// These two are indexed by LLVM's C enumerations. Integer predicates start at 32.
const INTEGER_PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const FLOAT_PREDICATES: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];

/// The fast-math flags, from LLVM's lowest bit.
const FAST_MATH: [Flags; 7] =
    [Flags::REASSOC, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN];

/// The number of the default synchronisation scope, which LLVM fixes.
const SYSTEM_SCOPE: u32 = 1;

/// All that one of the frequent dictionaries depends on: a key that is quicker to hash than the dictionary.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum DictionaryKey {
    Access { align: u32, is_volatile: bool },
    Alloca { element: Type, align: u32 },
    Address { element: Type },
    IntegerComparison(usize),
    FloatComparison(usize),
}

#[inline(always)]
pub(super) fn op_kind(opcode: LLVMOpcode) -> Result<OpKind> {
    Ok(match opcode {
        LLVMRet => llvm::Return,
        LLVMBr => llvm::Br,
        LLVMSwitch => llvm::Switch,
        LLVMUnreachable => llvm::Unreachable,
        LLVMFNeg => llvm::FNeg,
        LLVMAdd => llvm::Add,
        LLVMFAdd => llvm::FAdd,
        LLVMSub => llvm::Sub,
        LLVMFSub => llvm::FSub,
        LLVMMul => llvm::Mul,
        LLVMFMul => llvm::FMul,
        LLVMUDiv => llvm::UDiv,
        LLVMSDiv => llvm::SDiv,
        LLVMFDiv => llvm::FDiv,
        LLVMURem => llvm::URem,
        LLVMSRem => llvm::SRem,
        LLVMFRem => llvm::FRem,
        LLVMShl => llvm::Shl,
        LLVMLShr => llvm::LShr,
        LLVMAShr => llvm::AShr,
        LLVMAnd => llvm::And,
        LLVMOr => llvm::Or,
        LLVMXor => llvm::Xor,
        LLVMAlloca => llvm::Alloca,
        LLVMLoad => llvm::Load,
        LLVMStore => llvm::Store,
        LLVMGetElementPtr => llvm::GetElementPtr,
        LLVMTrunc => llvm::Trunc,
        LLVMZExt => llvm::ZExt,
        LLVMSExt => llvm::SExt,
        LLVMFPToUI => llvm::FPToUI,
        LLVMFPToSI => llvm::FPToSI,
        LLVMUIToFP => llvm::UIToFP,
        LLVMSIToFP => llvm::SIToFP,
        LLVMFPTrunc => llvm::FPTrunc,
        LLVMFPExt => llvm::FPExt,
        LLVMPtrToInt | LLVMPtrToAddr => llvm::PtrToInt,
        LLVMIntToPtr => llvm::IntToPtr,
        LLVMBitCast => llvm::Bitcast,
        LLVMAddrSpaceCast => llvm::AddrSpaceCast,
        LLVMICmp => llvm::ICmp,
        LLVMFCmp => llvm::FCmp,
        LLVMCall => llvm::Call,
        LLVMSelect => llvm::Select,
        LLVMExtractElement => llvm::ExtractElement,
        LLVMInsertElement => llvm::InsertElement,
        LLVMShuffleVector => llvm::ShuffleVector,
        LLVMExtractValue => llvm::ExtractValue,
        LLVMInsertValue => llvm::InsertValue,
        LLVMFreeze => llvm::Freeze,
        LLVMFence => llvm::Fence,
        LLVMAtomicCmpXchg => llvm::CmpXchg,
        LLVMAtomicRMW => llvm::AtomicRmw,
        LLVMIndirectBr => return Err(common::computed_goto()),
        LLVMCallBr => return Err(common::inline_assembly()),
        LLVMInvoke | LLVMResume | LLVMLandingPad | LLVMCleanupRet | LLVMCatchRet | LLVMCatchPad | LLVMCleanupPad
        | LLVMCatchSwitch => return Err(common::exceptions()),
        LLVMVAArg => return Err(common::variadic_arguments()),
        LLVMPHI | LLVMUserOp1 | LLVMUserOp2 => return Err(Error::internal("an instruction has no operation")),
    })
}

fn fast_math_flags(instruction: LLVMValueRef) -> Flags {
    if unsafe { LLVMCanValueUseFastMathFlags(instruction) } == 0 {
        return Flags::empty();
    }
    let bits = unsafe { LLVMGetFastMathFlags(instruction) };
    (0..).zip(FAST_MATH).filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, flag)| flag).collect()
}

#[inline(always)]
fn flags(instruction: LLVMValueRef, opcode: LLVMOpcode) -> Flags {
    let flag = |flag, get: unsafe extern "C" fn(LLVMValueRef) -> i32| {
        if unsafe { get(instruction) } != 0 { flag } else { Flags::empty() }
    };
    match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc => {
            flag(Flags::NSW, LLVMGetNSW) | flag(Flags::NUW, LLVMGetNUW)
        }
        LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr => flag(Flags::EXACT, LLVMGetExact),
        LLVMOr => flag(Flags::DISJOINT, LLVMGetIsDisjoint),
        LLVMZExt | LLVMUIToFP => flag(Flags::NNEG, LLVMGetNNeg),
        LLVMFNeg | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem | LLVMFCmp | LLVMFPTrunc | LLVMFPExt
        | LLVMSelect | LLVMCall => fast_math_flags(instruction),
        _ => Flags::empty(),
    }
}

impl BodyImporter<'_, '_> {
    /// Makes the operation for `instruction`; `None` for one that is left out.
    pub(super) fn operation(
        &mut self,
        instruction: LLVMValueRef,
        opcode: LLVMOpcode,
        location: Location,
    ) -> Result<Option<Op>> {
        // These three are most of unoptimised code, and each gets a copy without the branches on the opcode.
        match opcode {
            LLVMLoad => self.any_operation(instruction, LLVMLoad, location),
            LLVMStore => self.any_operation(instruction, LLVMStore, location),
            LLVMGetElementPtr => self.any_operation(instruction, LLVMGetElementPtr, location),
            _ => self.any_operation(instruction, opcode, location),
        }
    }

    #[inline(always)]
    fn any_operation(
        &mut self,
        instruction: LLVMValueRef,
        opcode: LLVMOpcode,
        location: Location,
    ) -> Result<Option<Op>> {
        let (mut kind, mut flags) = (op_kind(opcode)?, flags(instruction, opcode));
        let mut attributes = Attribute::EMPTY;
        self.operands.clear();
        match opcode {
            LLVMCall => match self.call(instruction)? {
                Some(call) => (kind, attributes) = call,
                None => return Ok(None),
            },
            LLVMBr if unsafe { LLVMIsConditional(instruction) } == 0 => {}
            LLVMBr => {
                kind = llvm::CondBr;
                self.push(unsafe { LLVMGetCondition(instruction) })?;
            }
            LLVMSwitch => {
                self.push(unsafe { LLVMGetOperand(instruction, 0) })?;
                for case in 1..unsafe { LLVMGetNumSuccessors(instruction) } {
                    self.push(unsafe { LLVMGetSwitchCaseValue(instruction, case) })?;
                }
            }
            _ => {
                let count = match opcode {
                    LLVMLoad => 1,
                    LLVMStore => 2,
                    _ => unsafe { LLVMGetNumOperands(instruction) as u32 },
                };
                for index in 0..count {
                    self.push(unsafe { LLVMGetOperand(instruction, index) })?;
                }
                match opcode {
                    LLVMGetElementPtr => (flags, attributes) = self.importer.address_details(instruction)?,
                    _ => attributes = self.importer.attributes(instruction, opcode)?,
                }
                if opcode == LLVMStore {
                    self.operands.swap(0, 1);
                }
            }
        }
        if unsafe { LLVMHasMetadata(instruction) } != 0 {
            let get = LLVMInstructionGetAllMetadataOtherThanDebugLoc;
            attributes = self.importer.with_attachments(attributes, instruction, get)?;
        }
        let ty = self.importer.type_of(instruction)?;
        let results = if ty == Type::VOID { &[][..] } else { &[ty] };
        let op = self.body.create_op(kind, results, &self.operands, location);
        self.body.set_flags(op, flags);
        self.body.set_attributes(op, attributes);
        if let Some(result) = self.body.result(op) {
            self.define(instruction, result);
        } else if matches!(opcode, LLVMBr | LLVMSwitch) {
            self.add_edges(op, instruction);
        }
        Ok(Some(op))
    }

    #[inline(always)]
    fn push(&mut self, operand: LLVMValueRef) -> Result<()> {
        let value = self.value(operand)?;
        self.operands.push(value);
        Ok(())
    }

    /// Gathers the operands of a call, and gives its kind and attributes.
    fn call(&mut self, call: LLVMValueRef) -> Result<Option<(OpKind, Attribute)>> {
        let (callee, count) = unsafe { (LLVMGetCalledValue(call), LLVMGetNumArgOperands(call)) };
        let argument = |index| unsafe { LLVMGetOperand(call, index) };
        if !unsafe { LLVMIsAInlineAsm(callee) }.is_null() {
            return self.importer.inline_assembly(callee, call).map(|()| None);
        }
        if unsafe { LLVMIsAFunction(callee) }.is_null() || !is_intrinsic(callee) {
            check_bundles(call)?;
            self.push(callee)?;
            (0..count).try_for_each(|index| self.push(argument(index)))?;
            let attributes = self.importer.with_argument_attributes(Attribute::EMPTY, call, 0..count, false)?;
            return Ok(Some((llvm::Call, attributes)));
        }
        let Some(mut attributes) = self.importer.intrinsic(callee) else { return Ok(None) };
        let (cx, mut positions) = (self.importer.cx, SmallVec::<[u32; 8]>::new());
        for index in 0..count {
            if unsafe { LLVMGetTypeKind(LLVMTypeOf(argument(index))) } == LLVMTypeKind::LLVMMetadataTypeKind {
                attributes = cx.with_item(attributes, "metadata", self.importer.metadata(argument(index))?);
            } else {
                positions.push(index);
                self.push(argument(index))?;
            }
        }
        let attributes = self.importer.with_argument_attributes(attributes, call, positions.into_iter(), true)?;
        Ok(Some((llvm::Intrinsic, attributes)))
    }
}

/// An operand bundle changes what a call means, but for the one that keeps LLVM's optimiser from moving it.
fn check_bundles(call: LLVMValueRef) -> Result<()> {
    for index in 0..unsafe { LLVMGetNumOperandBundles(call) } {
        let bundle = unsafe { LLVMGetOperandBundleAtIndex(call, index) };
        let tag = text::counted(|length| unsafe { LLVMGetOperandBundleTag(bundle, length) }).into_owned();
        unsafe { LLVMDisposeOperandBundle(bundle) };
        if tag != "convergencectrl" {
            return Err(common::operand_bundle(&tag));
        }
    }
    Ok(())
}

impl Importer<'_> {
    /// Refuses it, unless it is empty: that only keeps a host's optimiser from moving code, as Rust's `black_box` does.
    fn inline_assembly(&self, assembly: LLVMValueRef, call: LLVMValueRef) -> Result<()> {
        let code = text::counted(|length| unsafe { LLVMGetInlineAsmAsmString(assembly, length) });
        let is_void = unsafe { LLVMGetTypeKind(LLVMTypeOf(call)) } == LLVMTypeKind::LLVMVoidTypeKind;
        match self.architecture {
            Some(_) if code.trim().is_empty() && is_void => Ok(()),
            Some(Architecture::Nvptx) => {
                let first = code.split_whitespace().next().unwrap_or_default();
                Err(Error::unsupported(format!("inline PTX is not supported: `{first}`"))
                    .with_help("use an NVVM intrinsic or a function of libdevice instead"))
            }
            _ => Err(common::inline_assembly()),
        }
    }

    /// The flags and attributes of a `getelementptr` instruction or constant.
    #[inline(always)]
    pub(super) fn address_details(&mut self, address: LLVMValueRef) -> Result<(Flags, Attribute)> {
        let element = self.ty(unsafe { LLVMGetGEPSourceElementType(address) })?;
        let flags = if unsafe { LLVMIsInBounds(address) } != 0 { Flags::INBOUNDS } else { Flags::empty() };
        Ok((flags, self.dictionary(DictionaryKey::Address { element })))
    }

    #[inline(always)]
    fn attributes(&mut self, instruction: LLVMValueRef, opcode: LLVMOpcode) -> Result<Attribute> {
        let cx = self.cx;
        let numbers = |key, numbers: &mut dyn Iterator<Item = i64>| {
            let items: SmallVec<[_; 16]> = numbers.map(|number| cx.int_attribute(number)).collect();
            cx.dictionary(&[(key, cx.array_attribute(&items))])
        };
        unsafe {
            Ok(match opcode {
                LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg => {
                    let (align, is_volatile) = (LLVMGetAlignment(instruction), LLVMGetVolatile(instruction) != 0);
                    let access = self.dictionary(DictionaryKey::Access { align, is_volatile });
                    if LLVMIsAtomic(instruction) == 0 { access } else { self.atomic(access, instruction, opcode) }
                }
                LLVMFence => self.atomic(Attribute::EMPTY, instruction, opcode),
                LLVMAlloca => {
                    let element = self.ty(LLVMGetAllocatedType(instruction))?;
                    let unnamed =
                        self.dictionary(DictionaryKey::Alloca { element, align: LLVMGetAlignment(instruction) });
                    match &*text::name_of(instruction) {
                        "" => unnamed,
                        name => cx.with(unnamed, "name", cx.str_attribute(name)),
                    }
                }
                LLVMICmp => {
                    self.dictionary(DictionaryKey::IntegerComparison(LLVMGetICmpPredicate(instruction) as usize - 32))
                }
                LLVMFCmp => self.dictionary(DictionaryKey::FloatComparison(LLVMGetFCmpPredicate(instruction) as usize)),
                LLVMShuffleVector => {
                    let lanes = 0..LLVMGetNumMaskElements(instruction);
                    numbers("mask", &mut lanes.map(|lane| LLVMGetMaskValue(instruction, lane).into()))
                }
                LLVMExtractValue | LLVMInsertValue => {
                    let count = LLVMGetNumIndices(instruction) as usize;
                    let indices = std::slice::from_raw_parts(LLVMGetIndices(instruction), count);
                    numbers("indices", &mut indices.iter().map(|&index| index.into()))
                }
                _ => Attribute::EMPTY,
            })
        }
    }

    #[inline(always)]
    fn dictionary(&self, key: DictionaryKey) -> Attribute {
        self.dictionaries.get_or(key, || self.new_dictionary(key))
    }

    fn new_dictionary(&self, key: DictionaryKey) -> Attribute {
        let cx = self.cx;
        // The C API gives the largest alignment, 2³², as 0.
        let aligned = |align: u32| ("align", cx.int_attribute(if align == 0 { 1i64 << 32 } else { align.into() }));
        let predicate = |name| cx.dictionary(&[("predicate", cx.str_attribute(name))]);
        match key {
            DictionaryKey::Access { align, is_volatile: false } => cx.dictionary(&[aligned(align)]),
            DictionaryKey::Access { align, is_volatile: true } => {
                cx.dictionary(&[aligned(align), ("volatile", Attribute::UNIT)])
            }
            DictionaryKey::Alloca { element, align } => {
                cx.dictionary(&[("element", cx.type_attribute(element)), aligned(align)])
            }
            DictionaryKey::Address { element } => cx.dictionary(&[("element", cx.type_attribute(element))]),
            DictionaryKey::IntegerComparison(index) => predicate(INTEGER_PREDICATES[index]),
            DictionaryKey::FloatComparison(index) => predicate(FLOAT_PREDICATES[index]),
        }
    }

    /// `access` with what makes `instruction` atomic.
    fn atomic(&mut self, access: Attribute, instruction: LLVMValueRef, opcode: LLVMOpcode) -> Attribute {
        let cx = self.cx;
        let ordering = |ordering: LLVMAtomicOrdering| cx.str_attribute(ORDERINGS[ordering as usize]);
        let mut entries: SmallVec<[_; 8]> = cx.entries(access).into();
        unsafe {
            if opcode == LLVMAtomicCmpXchg {
                entries.push(("ordering", ordering(LLVMGetCmpXchgSuccessOrdering(instruction))));
                entries.push(("failure_ordering", ordering(LLVMGetCmpXchgFailureOrdering(instruction))));
                entries.extend((LLVMGetWeak(instruction) != 0).then_some(("weak", Attribute::UNIT)));
            } else {
                entries.push(("ordering", ordering(LLVMGetOrdering(instruction))));
            }
            if opcode == LLVMAtomicRMW {
                let operation = ATOMIC_OPERATIONS[LLVMGetAtomicRMWBinOp(instruction) as usize];
                entries.push(("operation", cx.str_attribute(operation)));
            }
            let scope = LLVMGetAtomicSyncScopeID(instruction);
            if scope != SYSTEM_SCOPE {
                // The C API has no getter for the name of a scope.
                let name = self.scope_names.entry(scope).or_insert_with(|| {
                    let printed = text::printed(instruction);
                    let quoted = printed.rsplit_once(" syncscope(\"").and_then(|(_, rest)| rest.split('"').next());
                    cx.str_attribute(quoted.unwrap_or_default())
                });
                entries.push(("syncscope", *name));
            }
        }
        cx.dictionary(&entries)
    }

    /// The dictionary that names the intrinsic `function`; `None` if calls to it are left out.
    fn intrinsic(&mut self, function: LLVMValueRef) -> Option<Attribute> {
        let cx = self.cx;
        *self.intrinsics.entry(function).or_insert_with(|| {
            let (name, id) = (text::name_of(function), unsafe { LLVMGetIntrinsicID(function) });
            // Any name of an intrinsic that LLVM knows starts with its shortest one, whatever types follow.
            let is_same =
                |prefix: &&str| id != 0 && unsafe { LLVMLookupIntrinsicID(prefix.as_ptr().cast(), prefix.len()) } == id;
            let shortest = name.match_indices('.').map(|(end, _)| &name[..end]).chain([&*name]).find(is_same);
            let stem = shortest.map_or_else(|| common::intrinsic_stem(&name), |name| &name["llvm.".len()..]);
            (!common::is_left_out_intrinsic(stem)).then(|| cx.dictionary(&[("name", cx.str_attribute(stem))]))
        })
    }
}
