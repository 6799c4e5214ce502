//! Dialects: the descriptors of operations, and the macro that declares them.

use crate::{
    Behaviour, Body, Context, Effects, Error, Evaluator, Function, Interface, Module, Op, Refinement, Result, Type,
    Value,
};

/// Which operation an [`Op`] is. [`dialect!`](crate::dialect!) makes a constant for each, usable in patterns.
///
/// The number is a hash of the dialect's name and the position of the declaration: the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpKind(u32);

impl OpKind {
    #[doc(hidden)]
    pub const fn new(dialect: &str, index: usize) -> OpKind {
        OpKind((dialect_id(dialect) as u32) << 16 | index as u32)
    }

    /// The position of its declaration in its dialect.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 & 0xffff) as usize
    }
}

/// FNV-1a, folded to 16 bits.
const fn dialect_id(name: &str) -> u16 {
    let (mut hash, mut at) = (0x811c_9dc5_u32, 0);
    while at < name.len() {
        hash = (hash ^ name.as_bytes()[at] as u32).wrapping_mul(0x0100_0193);
        at += 1;
    }
    (hash ^ hash >> 16) as u16
}

bitflags::bitflags! {
    /// What passes may assume of an operation that they do not know.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// Its results depend on its operands alone and it has no effect, so it may be removed, shared and rewritten.
        /// It may still be undefined for some operands, so it may not be moved to where it did not run.
        const PURE = 1 << 0;
        /// It ends a block.
        const TERMINATOR = 1 << 1;
        /// Its first two operands may be swapped.
        const COMMUTATIVE = 1 << 2;
        /// On vectors it works lane by lane; a scalar operand serves every lane.
        const ELEMENTWISE = 1 << 3;
        /// Its operands and its result all have one type.
        const SAME_TYPE = 1 << 4;
    }
}

/// The operation that an [`OpVerifier`] checks, and its surroundings. Its operands and counts are already checked.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Verification<'a> {
    /// The module's context.
    pub cx: &'a Context,
    /// The module, for the symbols that the operation names.
    pub module: &'a Module,
    /// The function that holds the operation.
    pub function: &'a Function,
    /// That function's body.
    pub body: &'a Body,
    /// The operation.
    pub op: Op,
}

impl<'a> Verification<'a> {
    /// The operation's operands.
    pub fn operands(&self) -> &'a [Value] {
        self.body.operands(self.op)
    }

    /// The type of operand `index`; void if there is none.
    pub fn operand_type(&self, index: usize) -> Type {
        self.operands().get(index).map_or(Type::VOID, |&operand| self.body.type_of(self.cx, operand))
    }

    /// The type of the first result; void if there is none.
    pub fn result_type(&self) -> Type {
        self.body.result_type(self.op)
    }

    /// Passes if `holds`.
    ///
    /// # Errors
    /// Otherwise, one that says that the operation needs `what`.
    pub fn require(&self, holds: bool, what: &str) -> Result<()> {
        if holds {
            return Ok(());
        }
        Err(Error::invalid(format!("`{}` needs {what}", self.cx.info(self.body.kind(self.op)).name())))
    }
}

/// Checks an operation's types and attributes.
pub type OpVerifier = fn(&Verification<'_>) -> Result<()>;

/// The descriptor of an operation.
#[derive(Clone, Copy)]
pub struct OpInfo {
    name: &'static str,
    traits: Traits,
    pub(crate) signature: Option<Signature>,
    pub(crate) successors: Option<usize>,
    pub(crate) regions: usize,
    pub(crate) behaviour: Behaviour,
    pub(crate) refinement: Option<Refinement>,
    pub(crate) verifier: Option<OpVerifier>,
    pub(crate) evaluator: Option<Evaluator>,
}

#[derive(Clone, Copy)]
pub(crate) struct Signature {
    pub(crate) operands: usize,
    pub(crate) variadic: bool,
    pub(crate) attributes: &'static [&'static str],
    pub(crate) results: usize,
}

impl OpInfo {
    pub(crate) const UNREGISTERED: OpInfo = OpInfo::new("<unregistered>", Traits::empty());

    #[doc(hidden)]
    pub const fn new(name: &'static str, traits: Traits) -> OpInfo {
        let effects = if traits.contains(Traits::PURE) { Effects::MAY_TRAP } else { Effects::UNKNOWN };
        let (behaviour, refinement) = (Behaviour::new(effects, None), None);
        OpInfo {
            name,
            traits,
            behaviour,
            refinement,
            signature: None,
            successors: None,
            regions: 0,
            verifier: None,
            evaluator: None,
        }
    }

    #[doc(hidden)]
    pub const fn signature(
        mut self,
        operands: &[&str],
        rest: &[&str],
        attributes: &'static [&'static str],
        results: &[&str],
    ) -> OpInfo {
        let (operands, variadic, results) = (operands.len(), !rest.is_empty(), results.len());
        self.signature = Some(Signature { operands, variadic, attributes, results });
        self
    }

    /// The `verify = …` property: a check beyond counts and traits.
    #[must_use]
    pub const fn verify(mut self, verifier: OpVerifier) -> OpInfo {
        self.verifier = Some(verifier);
        self
    }

    /// The `evaluate = …` property, which constant folding and the rule checker use.
    #[must_use]
    pub const fn evaluate(mut self, evaluator: Evaluator) -> OpInfo {
        self.evaluator = Some(evaluator);
        self
    }

    /// The `effects = …` property. The default is [`Effects::MAY_TRAP`] for a pure operation, and else
    /// [`Effects::UNKNOWN`]. The effects of the operations in its regions are added to it.
    #[must_use]
    pub const fn effects(mut self, effects: Effects) -> OpInfo {
        self.behaviour.effects = effects;
        self
    }

    /// The `interface = …` property: the role that generic passes know it by.
    #[must_use]
    pub const fn interface(mut self, interface: Interface) -> OpInfo {
        self.behaviour.interface = Some(interface);
        self
    }

    /// The `refine = …` property, for effects or a role that depend on operands or attributes.
    #[must_use]
    pub const fn refine(mut self, refinement: Refinement) -> OpInfo {
        self.refinement = Some(refinement);
        self
    }

    /// The `regions = …` property: how many regions the operation holds. The default is none.
    #[must_use]
    pub const fn regions(mut self, count: usize) -> OpInfo {
        self.regions = count;
        self
    }

    /// The `successors = …` property: how many edges the operation has. The default is any number.
    #[must_use]
    pub const fn successors(mut self, count: usize) -> OpInfo {
        self.successors = Some(count);
        self
    }

    /// The printed name, with the dialect's: `spv.IAdd`.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The operation's traits.
    #[inline]
    pub fn traits(&self) -> Traits {
        self.traits
    }

    /// The number of operands, if the declaration fixes it.
    pub fn arity(&self) -> Option<usize> {
        self.signature.filter(|signature| !signature.variadic).map(|signature| signature.operands)
    }
}

/// A named set of operations, as [`dialect!`](crate::dialect!) declares it.
pub struct Dialect {
    name: &'static str,
    id: u16,
    ops: &'static [OpInfo],
}

impl Dialect {
    #[doc(hidden)]
    pub const fn new(name: &'static str, ops: &'static [OpInfo]) -> Dialect {
        Dialect { name, id: dialect_id(name), ops }
    }

    /// What its operations' names start with.
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn id(&self) -> u16 {
        self.id
    }

    /// Whether `kind` is one of its operations.
    #[inline]
    pub fn contains(&self, kind: OpKind) -> bool {
        (kind.0 >> 16) as u16 == self.id
    }

    /// The descriptor of `kind`, if it is one of its operations.
    #[inline]
    pub fn info(&self, kind: OpKind) -> Option<&'static OpInfo> {
        self.contains(kind).then(|| self.ops.get(kind.index())).flatten()
    }

    /// Its operations, in the order of their declarations.
    pub fn ops(&self) -> impl Iterator<Item = (OpKind, &'static OpInfo)> + use<> {
        let first = u32::from(self.id) << 16;
        self.ops.iter().enumerate().map(move |(index, info)| (OpKind(first | index as u32), info))
    }

    /// The operation printed as `name`.
    pub fn find(&self, name: &str) -> Option<OpKind> {
        name.strip_prefix(self.name)?;
        self.ops().find(|(_, info)| info.name == name).map(|(kind, _)| kind)
    }
}

/// Declares a dialect and its operations; one dialect to a Rust module.
///
/// Each `op Name = "mnemonic"` gives a constant `Name`, its [`OpKind`]. With a signature
/// `(operands; rest) [attributes] -> result` it also gives a struct `Name` with `view` and `build`, and the verifier
/// checks the counts. [`Traits`] follow a colon, and the properties of [`OpInfo`] follow commas. Properties on the
/// dialect are the default of all its operations.
///
/// ```
/// use spirula_core::{Builder, Context, Function, Type, dialect};
///
/// dialect! {
///     /// A dialect of one operation.
///     pub dialect DIALECT = "toy";
///     /// The mean of two numbers.
///     op Mean = "mean" (left, right) -> result: PURE | SAME_TYPE;
/// }
///
/// let cx = Context::new(&[&DIALECT])?;
/// let mut function = Function::new(cx.name("f"), cx.function_type(Type::VOID, &[Type::F32]));
/// let mut builder = Builder::define(&cx, &mut function);
/// let x = builder.arguments()[0];
/// let mean = Mean::build(&mut builder, Type::F32, x, cx.float(Type::F32, 1.0));
/// let op = builder.body.defining_op(mean).unwrap();
/// assert_eq!(builder.body.kind(op), Mean);
/// assert_eq!(Mean::view(&cx, builder.body, op).unwrap().left, x);
/// # Ok::<(), spirula_core::Error>(())
/// ```
#[macro_export]
macro_rules! dialect {
    (
        $(#[$dialect_doc:meta])*
        $visibility:vis dialect $dialect:ident = $name:literal $(, $default:ident = $default_value:expr)*;
        $(
            $(#[$doc:meta])*
            op $op:ident = $mnemonic:literal
            $(($($operand:ident),* $(; $rest:ident)?) $([$($attribute:ident),*])? $(-> $result:ident)?)?
            $(: $($trait:ident)|+)?
            $(, $property:ident = $value:expr)*;
        )*
    ) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, clippy::enum_variant_names)]
        enum OpIndex { $($op),* }

        $(#[$dialect_doc])*
        $visibility static $dialect: $crate::Dialect = {
            const fn with_defaults(info: $crate::OpInfo) -> $crate::OpInfo {
                info $(.$default($default_value))*
            }
            $crate::Dialect::new($name, &[$(
                with_defaults($crate::OpInfo::new(
                    concat!($name, ".", $mnemonic),
                    $crate::Traits::empty() $($(.union($crate::Traits::$trait))+)?,
                ))
                $(.signature(
                    &[$(stringify!($operand)),*],
                    &[$(stringify!($rest))?],
                    &[$($(stringify!($attribute)),*)?],
                    &[$(stringify!($result))?],
                ))?
                $(.$property($value))*
            ),*])
        };

        $(
            $(#[$doc])*
            #[allow(non_upper_case_globals)]
            $visibility const $op: $crate::OpKind = $crate::OpKind::new($name, OpIndex::$op as usize);

            $crate::dialect! {
                @view $visibility $op $([$($operand)*] [$($rest)?] [$($($attribute)*)?] [$($result)?])?
            }
        )*
    };
    (@view $visibility:vis $op:ident) => {};
    (@view $visibility:vis $op:ident [$($operand:ident)*] [$($rest:ident)?] [$($attribute:ident)*] [$($result:ident)?]) => {
        #[doc = concat!("The parts of an operation of kind [`", stringify!($op), "`](const@", stringify!($op), ").")]
        #[allow(dead_code)]
        #[non_exhaustive]
        $visibility struct $op {
            /// The operation.
            pub op: $crate::Op,
            $(#[doc = "An operand."] pub $operand: $crate::Value,)*
            $(#[doc = "The remaining operands."] pub $rest: Vec<$crate::Value>,)?
            $(#[doc = "An attribute."] pub $attribute: $crate::Attribute,)*
            $(#[doc = "The result."] pub $result: $crate::Value,)?
        }

        #[allow(dead_code, unused_variables, non_upper_case_globals, clippy::too_many_arguments)]
        impl $op {
            /// The parts of `op`, if it is of this kind.
            #[inline]
            pub fn view(cx: &$crate::Context, body: &$crate::Body, op: $crate::Op) -> Option<Self> {
                let ($op, &[$($operand,)* $(ref $rest @ ..)?]) = (body.kind(op), body.operands(op)) else {
                    return None;
                };
                Some(Self {
                    op,
                    $($operand,)*
                    $($rest: $rest.to_vec(),)?
                    $($attribute: cx.get(body.attributes(op), stringify!($attribute))?,)*
                    $($result: body.result(op)?,)?
                })
            }

            /// Appends such an operation, given its result's type if it has one, its operands and its attributes.
            #[inline]
            pub fn build(
                builder: &mut $crate::Builder<'_>,
                $($result: $crate::Type,)?
                $($operand: $crate::Value,)*
                $($rest: &[$crate::Value],)?
                $($attribute: $crate::Attribute,)*
            ) -> $crate::dialect!(@built $($result)?) {
                let attributes = builder.cx.dictionary(&[$((stringify!($attribute), $attribute)),*]);
                let operands: &[&[$crate::Value]] = &[&[$($operand),*], $($rest)?];
                let op = builder.create_joined($op, &[$($result)?], operands, attributes);
                $crate::dialect!(@built builder, op $(, $result)?)
            }
        }
    };
    (@built) => { $crate::Op };
    (@built $result:ident) => { $crate::Value };
    (@built $builder:ident, $op:ident) => { $op };
    (@built $builder:ident, $op:ident, $result:ident) => { $builder.body.first_result($op) };
}
