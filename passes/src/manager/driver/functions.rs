//! Runs a transformation on every function, in parallel, with the same result on any number of threads.

use spirula_core::{Body, Context, Function, Global, Module, Name, Result};

use crate::analysis::parallel::map_by_size;
use crate::manager::Session;
use crate::note::Note;

/// What a transformation of one body can see of the rest of the module, and add to it.
#[non_exhaustive]
pub struct Scope<'a> {
    /// The module's context.
    pub cx: &'a Context,
    /// The module. The bodies in it are empty while they are being transformed.
    pub module: &'a Module,
    /// The function whose body is being transformed.
    pub function: &'a Function,
    additions: Additions,
}

#[derive(Default)]
struct Additions {
    functions: Vec<Function>,
    globals: Vec<Global>,
    notes: Vec<Note>,
}

impl Scope<'_> {
    /// Whether the module has a symbol `name`, or this scope has added one.
    pub fn has_symbol(&self, name: Name) -> bool {
        self.module.has_symbol(name)
            || self.additions.functions.iter().any(|function| function.name == name)
            || self.additions.globals.iter().any(|global| global.name == name)
    }

    /// Adds a function once all bodies are done. Of several with one name the first is kept, so a name must
    /// determine its content. The running transformation does not visit it.
    pub fn add_function(&mut self, function: Function) {
        self.additions.functions.push(function);
    }

    /// Adds a global, as [`Scope::add_function`] adds a function.
    pub fn add_global(&mut self, global: Global) {
        self.additions.globals.push(global);
    }

    /// Adds a note. Notes come out in the order of their functions.
    pub fn note(&mut self, note: Note) {
        self.additions.notes.push(note);
    }
}

/// Applies `transform` to the body of each function of `module`.
///
/// # Errors
/// That of the first function, in the module's order, that `transform` refuses.
pub fn for_each_body(
    module: &mut Module,
    session: &Session<'_>,
    transform: impl Fn(&mut Scope<'_>, &mut Body) -> Result<()> + Sync,
) -> Result<()> {
    let functions = module.functions_mut().iter_mut().enumerate();
    let mut bodies: Vec<(usize, Body)> =
        functions.filter_map(|(index, function)| Some((index, std::mem::take(function.body.as_mut()?)))).collect();
    let shared = &*module;
    let run = |(index, body): &mut (usize, Body)| -> Result<Additions> {
        let (cx, function) = (shared.context(), &shared.functions()[*index]);
        let mut scope = Scope { cx, module: shared, function, additions: Additions::default() };
        transform(&mut scope, body)
            .map_err(|error| error.at_location(cx, function.location).in_symbol(cx.text(function.name)))?;
        Ok(scope.additions)
    };
    let outcomes = map_by_size(&mut bodies, |(_, body)| body.op_count(), run);
    for (index, body) in bodies {
        module.functions_mut()[index].body = Some(body);
    }
    for outcome in outcomes {
        let Additions { functions, globals, notes } = outcome?;
        for function in functions {
            if !module.has_symbol(function.name) {
                module.add_function(function)?;
            }
        }
        for global in globals {
            if !module.has_symbol(global.name) {
                module.add_global(global)?;
            }
        }
        notes.into_iter().for_each(|note| session.note(note));
    }
    Ok(())
}
