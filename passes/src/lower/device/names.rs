//! Expands the calls of intrinsics and of undefined functions that a table knows by name.

use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Attribute, Builder, Context, Error, Module, Name, Op, OpKind, Region, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};

use super::site::{Additions, Site};
use super::sub_group_size::{self, Need};
use crate::expression::{Term, with_code};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, remove_dead_ops, rewrite_ops};

/// What a call becomes. An integer or boolean that it gives is cut or zero-extended to the type of the call.
#[derive(Clone, Copy)]
pub(crate) enum Lowering {
    /// No code. A result is zero.
    Nothing,
    /// The work item stops.
    Trap,
    /// This operation on the arguments.
    Op(OpKind),
    /// LLVM's intrinsic of this name on the arguments.
    Intrinsic(&'static str),
    /// What this function computes.
    Formula(fn(Site<'_>) -> Term<'_>),
    /// What this function builds, which has no result.
    Effect(fn(Site<'_>)),
    /// What this function builds, unless it refuses.
    Checked(fn(Site<'_>) -> Result<Option<Term<'_>>>),
    /// An error that says what the name is for, and what to do instead.
    Refused(&'static str, &'static str),
}

/// A family of names, their signature, and what they become.
///
/// In the names, `{a|b|}` is one of several spellings, which [`Site::choice`] tells, and a final `*` is any rest.
/// Intrinsics have `llvm.` and no type suffixes.
///
/// The signature has a letter for each argument, then `>` and one for the result:
///
/// | Letter | Type |
/// |---|---|
/// | `b`, `i`, `l`, `p`, `v` | `i1`, `i32`, `i64`, a pointer, void |
/// | `f`, `n`, `x` | floats, integers, or either; each letter is one type throughout the signature |
/// | `w` | any one integer |
/// | `?`, `*` | any type, and any further arguments |
pub(crate) struct Row(pub(crate) &'static str, pub(crate) &'static str, pub(crate) Lowering);

/// The spellings that a name has chosen.
pub(crate) type Choices = SmallVec<[&'static str; 4]>;

/// Finds the row for a name.
pub(crate) type Lookup = fn(&str) -> Option<(&'static Row, Choices)>;

/// The first of `rows` whose family has `name`.
pub(crate) fn find(rows: &'static [Row], name: &str) -> Option<(&'static Row, Choices)> {
    rows.iter().find_map(|row| Some((row, choices_of(row.0, name)?)))
}

fn choices_of(pattern: &'static str, name: &str) -> Option<Choices> {
    let Some((before, rest)) = pattern.split_once('{') else {
        let fits = pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
        return fits.then(Choices::new);
    };
    let (name, (spellings, after)) = (name.strip_prefix(before)?, rest.split_once('}')?);
    spellings.split('|').find_map(|spelling| {
        let mut choices = choices_of(after, name.strip_prefix(spelling)?)?;
        choices.insert(0, spelling);
        Some(choices)
    })
}

fn fits_signature(cx: &Context, signature: &str, arguments: &[Term<'_>], result: Type) -> bool {
    let mut chosen = FxHashMap::default();
    let mut fits = |letter: char, ty: Type| match letter {
        'b' => ty == Type::BOOL,
        'i' => ty == Type::I32,
        'l' => ty == Type::I64,
        'p' => cx.is_pointer(ty),
        'v' => ty == Type::VOID,
        'w' => cx.int_width(ty).is_some() && cx.lanes(ty).is_none(),
        'f' => cx.float_kind(ty).is_some() && *chosen.entry(letter).or_insert(ty) == ty,
        'n' => cx.int_width(ty).is_some() && *chosen.entry(letter).or_insert(ty) == ty,
        'x' => cx.scalar_width(ty).is_some() && *chosen.entry(letter).or_insert(ty) == ty,
        _ => true,
    };
    let (parameters, result_letter) = signature.split_once('>').unwrap_or((signature, "?"));
    let fixed = parameters.trim_end_matches('*');
    let has_count = arguments.len() == fixed.len() || (fixed != parameters && arguments.len() > fixed.len());
    has_count
        && fixed.chars().zip(arguments).all(|(letter, argument)| fits(letter, argument.ty))
        && result_letter.chars().all(|letter| fits(letter, result))
}

/// Expands what `lookup` knows, and has each kernel ask for the sub-groups that the expansions assume.
pub(crate) fn lower(module: &mut Module, session: &Session<'_>, lookup: Lookup) -> Result<()> {
    let (layout, needs) = (&DataLayout::of(module)?, Mutex::<FxHashMap<Name, Need>>::default());
    for_each_body(module, session, |scope, body| {
        if !body.may_contain(|kind| matches!(kind, llvm::Call | llvm::Intrinsic)) {
            return Ok(());
        }
        let (cx, module, function) = (scope.cx, scope.module, scope.function);
        let (additions, mut rows) = (RefCell::<Additions>::default(), FxHashMap::default());
        body.order_blocks(Region::ROOT);
        rewrite_ops(cx, body, |builder, op| {
            let Some(callee) = Callee::of(module, builder, op) else { return Ok(Rewrite::Keep) };
            let known = rows.entry(callee).or_insert_with(|| {
                let name = callee.name(cx);
                lookup(&name).map(|(row, choices)| (name, row, choices))
            });
            let Some((name, row, choices)) = known else { return Ok(Rewrite::Keep) };
            let body = &*builder.body;
            let arguments = body.operands(op)[usize::from(body.kind(op) == llvm::Call)..].to_vec();
            let (ty, flags, attributes) = (body.result_type(op), body.flags(op), body.attributes(op));
            with_code(builder, |code| {
                let arguments: &Vec<_> = &arguments.iter().map(|&argument| code.term(argument)).collect();
                let (target, additions) = (session.target, &additions);
                let site = Site {
                    code,
                    module,
                    function,
                    target,
                    layout,
                    additions,
                    name,
                    choices,
                    arguments,
                    ty,
                    flags,
                    attributes,
                };
                Ok(expand(site, row)?.map_or(Rewrite::Erase, Rewrite::Replace))
            })
        })?;
        let Additions { functions, globals, variables, need, .. } = additions.into_inner();
        let entry = body.blocks(Region::ROOT)[0];
        body.ops_mut(entry).splice(0..0, variables);
        if rows.values().any(Option::is_some) {
            remove_dead_ops(cx, body);
        }
        functions.into_iter().for_each(|function| scope.add_function(function));
        globals.into_iter().for_each(|global| scope.add_global(global));
        needs.lock().unwrap_or_else(PoisonError::into_inner).extend(need.map(|need| (function.name, need)));
        Ok(())
    })?;
    sub_group_size::require(module, session, &needs.into_inner().unwrap_or_else(PoisonError::into_inner))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    /// By the attribute that is its name.
    Intrinsic(Attribute),
    Declaration(Name),
}

impl Callee {
    /// What the module defines is its own, whatever its name.
    fn of(module: &Module, builder: &Builder<'_>, op: Op) -> Option<Callee> {
        let (cx, body) = (builder.cx, &*builder.body);
        match body.kind(op) {
            llvm::Intrinsic => cx.get(body.attributes(op), "name").map(Callee::Intrinsic),
            llvm::Call => {
                let function = module.function(cx.symbol(*body.operands(op).first()?)?)?;
                function.body.is_none().then_some(Callee::Declaration(function.name))
            }
            _ => None,
        }
    }

    fn name(self, cx: &Context) -> String {
        match self {
            Callee::Intrinsic(name) => format!("llvm.{}", cx.as_str(name).unwrap_or_default()),
            Callee::Declaration(name) => cx.text(name).into(),
        }
    }
}

fn expand(site: Site<'_>, &Row(_, signature, lowering): &Row) -> Result<Option<Value>> {
    let (cx, name) = (site.code.cx, site.name);
    if !fits_signature(cx, signature, site.arguments, site.ty) {
        return Err(site.malformed());
    }
    let result = match lowering {
        Lowering::Nothing => None,
        Lowering::Trap => {
            site.trap();
            None
        }
        Lowering::Op(kind) => Some(site.op(kind, site.ty, site.arguments)),
        Lowering::Intrinsic(name) => Some(site.intrinsic(name, site.ty, site.arguments)),
        Lowering::Formula(compute) => Some(compute(site)),
        Lowering::Effect(build) => {
            build(site);
            None
        }
        Lowering::Checked(build) => build(site)?,
        Lowering::Refused(what, help) => {
            return Err(Error::unsupported(format!("{what} not supported: `{name}`")).with_help(help));
        }
    };
    match (result, cx.int_width(site.ty)) {
        _ if site.ty == Type::VOID => Ok(None),
        (None, _) => Ok(Some(cx.zero(site.ty))),
        (Some(result), _) if result.ty == site.ty => Ok(Some(result.value)),
        (Some(result), Some(width))
            if cx.int_width(result.ty).is_some() && cx.lanes(result.ty) == cx.lanes(site.ty) =>
        {
            Ok(Some(result.resize(width).value))
        }
        _ => Err(site.malformed()),
    }
}

#[cfg(test)]
mod tests {
    use super::choices_of;

    #[test]
    fn a_name_chooses_among_spellings() {
        let choices = |pattern, name| choices_of(pattern, name).map(|choices| choices.join(","));
        assert_eq!(choices("{er|erf|erfc}{f|}", "erff").as_deref(), Some("erf,f"));
        assert_eq!(choices("{erf|erfc}{f|}", "erfc").as_deref(), Some("erfc,"));
        assert_eq!(choices("tex.{1d|2d}*", "tex.2d.level").as_deref(), Some("2d"));
        assert_eq!(choices("{erf|erfc}{f|}", "erfl"), None);
    }
}
