//! What a pass needs to be gone, and what it removes.

use spirula_core::{Body, Context, Function, Module, Op};

/// Where something was found.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Sighting<'a> {
    /// The function that holds it, or that it is.
    pub function: &'a Function,
    /// The operation, if it is one.
    pub op: Option<Op>,
}

impl<'a> Sighting<'a> {
    /// The first function of `module` that `is_one` picks.
    pub fn of_function(module: &'a Module, is_one: impl Fn(&Function) -> bool) -> Option<Sighting<'a>> {
        module.functions().iter().find(|function| is_one(function)).map(|function| Sighting { function, op: None })
    }

    /// The first operation of `module` that `is_one` picks.
    pub fn of_op(module: &'a Module, is_one: impl Fn(&Context, &Body, Op) -> bool) -> Option<Sighting<'a>> {
        module.functions().iter().find_map(|function| {
            let body = function.body.as_ref()?;
            body.all_ops().find(|&op| is_one(module.context(), body, op)).map(|op| Sighting { function, op: Some(op) })
        })
    }
}

/// A kind of thing that a module may hold, which one pass removes and later ones need to be gone.
///
/// The manager looks for it in the module itself, so edited IR is caught as a wrong order is.
///
/// ```
/// use spirula_passes::{Construct, Pass, Sighting};
///
/// static FENCES: Construct = Construct::new("fences", |module| {
///     Sighting::of_op(module, |_, body, op| body.kind(op) == spirula_llvm::Fence)
/// });
///
/// let pass = Pass::new("count-stores", |_, _| Ok(())).needs_no(&[&FENCES]);
/// assert_eq!(pass.needs().next().map(Construct::description), Some("fences"));
/// ```
pub struct Construct {
    description: &'static str,
    find: fn(&Module) -> Option<Sighting<'_>>,
}

impl Construct {
    /// The things that `find` finds. `description` is a plural, such as "intrinsics".
    pub const fn new(description: &'static str, find: fn(&Module) -> Option<Sighting<'_>>) -> Construct {
        Construct { description, find }
    }

    /// What they are called.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// The first of them in `module`.
    pub fn find<'a>(&self, module: &'a Module) -> Option<Sighting<'a>> {
        (self.find)(module)
    }
}
