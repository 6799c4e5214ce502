//! Instructions.

use spirula_core::{Attribute, Context, Error, Flags, Op, OpKind, Result, Traits, Type, TypeKind, Value};
use spirula_llvm as llvm;

use super::functions::Locals;
use super::{Writer, alignment, list};

/// The operation's name without its dialect's, which is LLVM's name for all but the terminators.
pub(super) fn mnemonic(cx: &Context, kind: OpKind) -> &'static str {
    cx.info(kind).name().trim_start_matches("llvm.")
}

/// Those of `flags` that LLVM allows on the operation `kind` with a result of type `ty`.
pub(super) fn flag_keywords(cx: &Context, kind: OpKind, flags: Flags, ty: Type) -> String {
    let allowed = match kind {
        llvm::Add | llvm::Sub | llvm::Mul | llvm::Shl => Flags::NSW | Flags::NUW,
        llvm::GetElementPtr => Flags::INBOUNDS,
        llvm::FNeg | llvm::FAdd | llvm::FSub | llvm::FMul | llvm::FDiv | llvm::FRem | llvm::FCmp => Flags::FAST,
        llvm::FPExt | llvm::FPTrunc | llvm::Select | llvm::Call if cx.float_kind(ty).is_some() => Flags::FAST,
        _ => Flags::empty(),
    };
    match flags & allowed {
        Flags::FAST => " fast".into(),
        flags => flags.keywords().map(|keyword| format!(" {keyword}")).collect(),
    }
}

impl Writer<'_> {
    pub(super) fn instruction(&mut self, locals: &Locals<'_>, op: Op) -> Result<String> {
        let (cx, body) = (self.cx, locals.body);
        let attributes = body.attributes(op);
        let result = body.result(op).map(|result| self.value(locals, result)).transpose()?;
        let text = if body.edges(op).is_empty() { self.operation(locals, op)? } else { self.branch(locals, op)? };
        let mut attachments = self.attachments(attributes, ", ")?;
        if cx.get(attributes, "nontemporal").is_some() {
            attachments += ", !nontemporal !{i32 1}";
        }
        Ok(format!("  {}{text}{attachments}\n", result.map(|result| result + " = ").unwrap_or_default()))
    }

    fn all_typed(&mut self, locals: &Locals<'_>, values: &[Value]) -> Result<String> {
        list(values, |&value| self.typed(locals, value))
    }

    fn operation(&mut self, locals: &Locals<'_>, op: Op) -> Result<String> {
        let (cx, body) = (self.cx, locals.body);
        let (kind, attributes, operands, ty) =
            (body.kind(op), body.attributes(op), body.operands(op), body.result_type(op));
        let head = [mnemonic(cx, kind), &flag_keywords(cx, kind, body.flags(op), ty)].concat();
        let volatile = if cx.get(attributes, "volatile").is_some() { " volatile" } else { "" };
        let (element, align) = (cx.get_type(attributes, "element").unwrap_or(Type::VOID), alignment(cx, attributes));
        let numbers = |key| cx.get_items(attributes, key).iter().filter_map(|&number| cx.as_int(number));
        Ok(match (kind, operands) {
            (llvm::Call, &[callee, ref arguments @ ..]) => {
                format!("{head} {}", self.call(locals, callee, arguments, ty)?)
            }
            (llvm::Intrinsic, _) => self.intrinsic(locals, op)?,
            (llvm::Alloca, &[count]) if cx.bits(count) == Some(1) => format!("alloca {}{align}", self.ty(element)?),
            (llvm::Alloca | llvm::GetElementPtr, _) => {
                format!("{head} {}, {}{align}", self.ty(element)?, self.all_typed(locals, operands)?)
            }
            (llvm::Load, &[pointer]) => {
                format!("load{volatile} {}, {}{align}", self.ty(ty)?, self.typed(locals, pointer)?)
            }
            (llvm::Store, &[pointer, value]) => {
                format!("store{volatile} {}{align}", self.all_typed(locals, &[value, pointer])?)
            }
            (llvm::ExtractValue | llvm::InsertValue, _) => {
                let indices = list(numbers("indices"), |index| Ok(index.to_string()))?;
                format!("{head} {}, {indices}", self.all_typed(locals, operands)?)
            }
            (llvm::ShuffleVector, _) => {
                let lane = |lane| Ok(if lane < 0 { "i32 poison".into() } else { format!("i32 {lane}") });
                let (length, mask) = (numbers("mask").count(), list(numbers("mask"), lane)?);
                format!("{head} {}, <{length} x i32> <{mask}>", self.all_typed(locals, operands)?)
            }
            (llvm::Return, []) => "ret void".into(),
            (llvm::Return, _) => format!("ret {}", self.all_typed(locals, operands)?),
            (llvm::Unreachable, _) => head,
            (llvm::Select | llvm::ExtractElement | llvm::InsertElement | llvm::FNeg | llvm::Freeze, _) => {
                format!("{head} {}", self.all_typed(locals, operands)?)
            }
            (_, &[value]) if is_pure_llvm(cx, kind) => {
                format!("{head} {} to {}", self.typed(locals, value)?, self.ty(ty)?)
            }
            (_, &[left, right]) if is_pure_llvm(cx, kind) => {
                let predicate = cx.get_str(attributes, "predicate").map(|text| format!(" {text}")).unwrap_or_default();
                format!("{head}{predicate} {}, {}", self.typed(locals, left)?, self.value(locals, right)?)
            }
            _ => return Err(Error::internal(format!("lifting has left a `{}`", cx.info(kind).name()))),
        })
    }

    fn branch(&mut self, locals: &Locals<'_>, op: Op) -> Result<String> {
        let (body, operands) = (locals.body, locals.body.operands(op));
        let mut labels = body.edges(op).iter().map(|edge| format!("label {}", locals.label(edge.target)));
        let mut values = operands.iter().map(|&operand| self.typed(locals, operand));
        if body.kind(op) != llvm::Switch {
            return Ok(format!("br {}", list(values.chain(labels.map(Ok)), |text| text)?));
        }
        let head = list(values.next().into_iter().chain(labels.next().map(Ok)), |text| text)?;
        let cases: Result<String> =
            values.zip(labels).map(|(case, label)| Ok(format!("    {}, {label}\n", case?))).collect();
        Ok(format!("switch {head} [\n{}  ]", cases?))
    }

    /// A call repeats its callee's attributes, as those decide how arguments are passed.
    fn call(&mut self, locals: &Locals<'_>, callee: Value, arguments: &[Value], result: Type) -> Result<String> {
        let cx = self.cx;
        let function = cx.symbol(callee).and_then(|name| self.module.function(name));
        if function.is_some_and(|function| function.is_kernel) {
            return Err(Error::invalid("an entry point cannot be called"));
        }
        let arguments = list(arguments.iter().enumerate(), |(index, &argument)| {
            let attributes = function.map_or(Attribute::EMPTY, |function| function.parameter_attributes(cx, index));
            let ty = self.parameter(locals.body.type_of(cx, argument), attributes)?;
            Ok(format!("{ty} {}", self.value(locals, argument)?))
        })?;
        let is_variadic = |&ty: &Type| matches!(cx.type_kind(ty), TypeKind::Function { variadic: true, .. });
        let ty = self.ty(function.map(|function| function.ty).filter(is_variadic).unwrap_or(result))?;
        let convention = function.map_or_else(|| "spir_func".into(), |function| self.convention(function));
        Ok(format!("{convention} {ty} {}({arguments})", self.value(locals, callee)?))
    }

    fn intrinsic(&mut self, locals: &Locals<'_>, op: Op) -> Result<String> {
        let (cx, body) = (self.cx, locals.body);
        let (attributes, operands) = (body.attributes(op), body.operands(op));
        let stem = cx.get_str(attributes, "name").unwrap_or_default();
        let overloaded = match stem {
            "assume" => 0,
            "memcpy" => 3,
            _ => 1,
        };
        let types = operands.iter().map(|&operand| body.type_of(cx, operand));
        let result = Some(body.result_type(op)).filter(|_| operands.is_empty());
        let suffixes: String =
            types.clone().chain(result).take(overloaded).map(|ty| format!(".{}", suffix(cx, ty))).collect();
        let callee = format!("{} @llvm.{stem}{suffixes}", self.ty(body.result_type(op))?);
        if self.intrinsic_names.insert(callee.clone())
            && !self.module.has_symbol(cx.name(&format!("llvm.{stem}{suffixes}")))
        {
            let parameters = list(types.clone(), |ty| self.ty(ty))?;
            self.intrinsics += &format!("declare {callee}({parameters})\n");
        }
        let arguments = list(types.zip(operands).enumerate(), |(index, (ty, &operand))| {
            let stated = cx.get_items(attributes, "parameters").get(index).copied().unwrap_or(Attribute::EMPTY);
            Ok(format!("{} {}", self.parameter(ty, stated)?, self.value(locals, operand)?))
        })?;
        Ok(format!("call {callee}({arguments})"))
    }
}

/// Whether `kind` is one of LLVM's casts, comparisons or arithmetic.
fn is_pure_llvm(cx: &Context, kind: OpKind) -> bool {
    llvm::DIALECT.contains(kind) && cx.has_traits(kind, Traits::PURE)
}

/// What a type adds to the name of an overloaded intrinsic.
fn suffix(cx: &Context, ty: Type) -> String {
    match cx.type_kind(ty) {
        TypeKind::Vector(element, lanes) => format!("v{lanes}{}", suffix(cx, element)),
        TypeKind::Pointer(space) => format!("p{space}"),
        TypeKind::Float(format) => format.keyword().into(),
        _ => format!("i{}", cx.int_width(ty).unwrap_or(0)),
    }
}
