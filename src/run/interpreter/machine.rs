//! The state of a run, and the form in which instructions are kept.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirula_core::primitive::float_value;
use spirula_core::{Error, FloatKind, Op};

use super::fault::{Step, Stop};
use super::geometry::Geometry;
use super::memory::{Contents, Memory, ObjectId, Space};
use super::picture::Picture;
use super::races::{Clock, Knowledge};
use super::variation::Variation;
use super::word::{Cause, Origin, Register, Word};

const DEEPEST_CALL: usize = 100_000;

/// The most words in the frames of one work item.
pub const MOST_WORDS: usize = 1 << 24;

/// What a value that may be anything is. Zero would hide many mistakes.
const ARBITRARY_BITS: u64 = 0xdead_beef_dead_beef;

/// An operation, or a part of one, with its registers and types worked out.
pub struct Instruction {
    pub action: Box<dyn Fn(&mut Machine) -> Step>,
    /// What happens once the work items that wait here have all come.
    pub meeting: Option<Box<Meeting>>,
    /// The index of the function that it comes from.
    pub function: usize,
    pub op: Option<Op>,
}

pub type Resolution = dyn Fn(&mut Machine, &mut [&mut WorkItem]) -> Step;

pub struct Meeting {
    pub party: Party,
    pub resolve: Box<Resolution>,
}

/// Who takes part in a meeting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Party {
    Group,
    Subgroup,
    /// Those of a sub-group that come the same way.
    ActiveLanes,
}

/// A function that has been translated.
pub struct Routine {
    pub entry: u32,
    pub parameters: Vec<Register>,
    /// How each of its frames starts: with its constants in their registers.
    pub frame: Vec<Word>,
}

/// A call that has not returned.
pub struct Caller {
    pub next: u32,
    base: usize,
    result: Register,
    variables: usize,
}

#[derive(Default)]
pub struct WorkItem {
    pub id: u32,
    /// The instruction after the one that is running.
    pub next: u32,
    /// All its frames.
    pub registers: Vec<Word>,
    /// Where its innermost frame starts.
    pub base: usize,
    pub callers: Vec<Caller>,
    /// Its live `alloca`s, oldest first.
    pub variables: Vec<ObjectId>,
    /// While another work item runs: the replicated objects that it has written.
    pub replicas: Vec<(ObjectId, Contents)>,
    pub knowledge: Knowledge,
    /// How many atomic operations it has made that changed nothing.
    pub idle_atomics: u32,
}

impl WorkItem {
    /// The first word of `register`.
    #[inline]
    pub fn get(&self, register: Register) -> Word {
        self.registers[self.base + register.start]
    }

    #[inline]
    pub fn set(&mut self, register: Register, word: Word) {
        self.registers[self.base + register.start] = word;
    }

    pub fn words(&self, register: Register) -> &[Word] {
        &self.registers[self.base + register.start..][..register.words]
    }

    pub fn words_mut(&mut self, register: Register) -> &mut [Word] {
        &mut self.registers[self.base + register.start..][..register.words]
    }

    #[inline]
    pub fn copy(&mut self, to: Register, from: Register) {
        self.copy_between(self.base + to.start, self.base + from.start, to.words.min(from.words));
    }

    #[inline]
    fn copy_between(&mut self, to: usize, from: usize, words: usize) {
        match words {
            1 => self.registers[to] = self.registers[from],
            _ => self.registers.copy_within(from..from + words, to),
        }
    }

    /// The instruction that is running.
    #[inline]
    pub fn site(&self) -> u32 {
        self.next.wrapping_sub(1)
    }
}

/// A built-in variable, which is filled for each work item as it gets its turn.
pub struct Input {
    pub object: ObjectId,
    pub built_in: u32,
    pub lanes: usize,
    pub lane_bytes: usize,
}

/// By object and offset: the bytes of each scalar that was stored in an output, and its format if it is a float.
pub type Stores = FxHashMap<(ObjectId, usize), (usize, Option<FloatKind>)>;

pub struct Machine {
    /// The one that is running.
    pub item: WorkItem,
    pub memory: Memory,
    pub clock: Clock,
    pub geometry: Geometry,
    /// By the function's index in the module, or the name of one that is only declared.
    pub routines: Vec<Result<Rc<Routine>, Rc<str>>>,
    /// The instruction that each label stands for.
    pub labels: Vec<u32>,
    pub pictures: Vec<Picture>,
    pub inputs: Vec<Input>,
    /// The objects that each group starts afresh, with their first contents.
    pub locals: Vec<(ObjectId, Contents)>,
    /// The objects that each work item starts afresh, with their first contents.
    pub replicated: Vec<(ObjectId, Contents)>,
    pub printed: Vec<u8>,
    /// Whether a race, or uninitialised memory in an output, ends the run.
    pub is_strict: bool,
    pub variation: Option<Variation>,
    /// Kept only if it is wanted.
    pub stores: Option<Stores>,
}

impl Machine {
    pub fn new(memory: Memory, geometry: Geometry) -> Machine {
        Machine {
            item: WorkItem::default(),
            memory,
            clock: Clock::new(),
            geometry,
            routines: Vec::new(),
            labels: Vec::new(),
            pictures: Vec::new(),
            inputs: Vec::new(),
            locals: Vec::new(),
            replicated: Vec::new(),
            printed: Vec::new(),
            is_strict: true,
            variation: None,
            stores: None,
        }
    }

    /// The origin of bits that the running instruction leaves undefined.
    pub fn here(&self, cause: Cause) -> Origin {
        Origin { cause, site: self.item.site() }
    }

    pub fn any_bits(&mut self) -> u64 {
        self.variation.as_mut().map_or(ARBITRARY_BITS, Variation::any_bits)
    }

    /// The float `bits`, or in a variation a nearby one.
    pub fn approximately(&mut self, format: FloatKind, bits: u64) -> u64 {
        match (&mut self.variation, float_value(format, bits)) {
            (Some(variation), value) if value.is_finite() => variation.perturb(format, value, 0.0),
            _ => bits,
        }
    }

    /// The bits of `register`, on which what the work item does next depends. `kind` and `deed` are for the report.
    #[inline]
    pub fn defined(&self, register: Register, kind: &str, deed: &str) -> Result<u64, Stop> {
        match self.item.get(register) {
            Word { bits, undefined: 0, .. } => Ok(bits),
            Word { origin, .. } => Err(self.undefined_use(kind, deed, origin)),
        }
    }

    #[inline]
    pub fn jump(&mut self, label: usize) {
        self.item.next = self.labels[label];
    }

    pub fn call(&mut self, function: usize, arguments: &[Register], result: Register) -> Step {
        let (base, item) = (self.item.registers.len(), &mut self.item);
        let routine = self.routines[function].as_ref().map_err(|name| {
            Stop::unsupported(format!("`@{name}` is called, which the module does not define and which is no builtin"))
        })?;
        if item.callers.len() >= DEEPEST_CALL || base + routine.frame.len() > MOST_WORDS {
            return Err(Error::limit(format!("calls nest too deeply: {} are under way", item.callers.len())).into());
        }
        item.registers.extend_from_slice(&routine.frame);
        for (parameter, argument) in routine.parameters.iter().zip(arguments) {
            item.copy_between(base + parameter.start, item.base + argument.start, parameter.words.min(argument.words));
        }
        item.callers.push(Caller { next: item.next, base: item.base, result, variables: item.variables.len() });
        (item.next, item.base) = (routine.entry, base);
        Ok(())
    }

    pub fn give_back(&mut self, value: Register) -> Step {
        let item = &mut self.item;
        let Caller { next, base, result, variables } = item.callers.pop().ok_or(Stop::Finish)?;
        item.copy_between(base + result.start, item.base + value.start, result.words.min(value.words));
        item.registers.truncate(item.base);
        (item.next, item.base) = (next, base);
        self.release_variables(variables);
        Ok(())
    }

    /// Makes a variable that lasts until the running function returns, and gives its address.
    pub fn allocate(&mut self, label: &Rc<str>, size: u64, align: u64) -> Result<Word, Stop> {
        let id = self.memory.allocate(Rc::clone(label), Space::Private(self.item.id), size, align)?;
        self.item.variables.push(id);
        Ok(Word::of(self.memory.objects[id].address))
    }

    /// Ends the lives of all but the work item's first `kept` variables.
    pub fn release_variables(&mut self, kept: usize) {
        let kept = kept.min(self.item.variables.len());
        self.item.variables.drain(kept..).for_each(|id| self.memory.release(id));
    }
}
