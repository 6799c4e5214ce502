//! Talks to z3, as a separate process.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use num_bigint::BigUint;
use spirula_core::{Error, ErrorKind, Result, Value};

use super::case::{Case, bit_width};
use super::interpreter::{Datum, Sample};
use super::smt::script;
use crate::rewrite::language::condition::{Expression, Operator, Property};

/// Multiplying out settles identities of polynomials, which are hopeless bit by bit.
const TACTIC: &str = "(or-else (then (using-params simplify :som true) propagate-values fail-if-undecided) \
                      (then simplify solve-eqs simplify bit-blast sat))";

/// What z3 is asked to print after each answer.
const END: &str = "end-of-answer";

pub(super) enum Answer {
    Proved,
    Counterexample(Sample),
    GaveUp,
    /// There is no solver, or the case cannot be stated for it.
    NotAsked,
}

struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A solver that starts when it is first needed.
pub(super) struct Solver<'a> {
    program: Option<&'a Path>,
    process: Option<Process>,
    /// How much it may do for one question, by its own count, so that no verdict depends on the machine's load.
    pub(super) effort: u32,
}

impl<'a> Solver<'a> {
    pub(super) fn new(program: Option<&'a Path>) -> Solver<'a> {
        Solver { program, process: None, effort: 0 }
    }

    pub(super) fn prove(&mut self, case: &Case<'_>) -> Result<Answer> {
        let Some(program) = self.program.filter(|_| !case.is_hopeless()) else { return Ok(Answer::NotAsked) };
        self.prove_each_power(program, case).map_err(|error| {
            Error::new(ErrorKind::Io, format!("the solver `{}` failed: {error}", program.display()))
                .with_help("install z3, or check without a solver")
        })
    }

    /// Multiplying or dividing by an unknown power of two is hard, and by each known one easy.
    fn prove_each_power(&mut self, program: &Path, case: &Case<'_>) -> io::Result<Answer> {
        let is_power = |&node: &usize| {
            let test = Expression::Apply(Operator::IsPowerOfTwo, vec![Expression::Property(Property::Unsigned, node)]);
            case.conditions().contains(&test)
        };
        let Some(variable) = case.variables().find(is_power) else { return self.decide(program, case, None) };
        for exponent in 0..bit_width(case.cx, case.types[variable]).min(64) {
            let answer =
                self.decide(program, case, Some((variable, case.cx.int(case.types[variable], 1 << exponent))))?;
            if !matches!(answer, Answer::Proved) {
                return Ok(answer);
            }
        }
        Ok(Answer::Proved)
    }

    fn decide(&mut self, program: &Path, case: &Case<'_>, fixed: Option<(usize, Value)>) -> io::Result<Answer> {
        let Some(script) = script(case, fixed) else { return Ok(Answer::NotAsked) };
        let process = match &mut self.process {
            Some(process) => process,
            vacant => match Process::start(program) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    self.program = None;
                    return Ok(Answer::NotAsked);
                }
                started => vacant.insert(started?),
            },
        };
        let question = format!("(pop) (push)\n{script}(set-option :rlimit {}) (check-sat-using {TACTIC})", self.effort);
        match process.ask(&question)?.trim() {
            "unsat" => Ok(Answer::Proved),
            "sat" => process.counterexample(case).map(Answer::Counterexample),
            other if other == "unknown" || other.contains("resource") || other.contains("canceled") => {
                Ok(Answer::GaveUp)
            }
            other => Err(io::Error::other(format!("it answered `{other}`"))),
        }
    }
}

impl Process {
    fn start(program: &Path) -> io::Result<Process> {
        let mut child = Command::new(program)
            .arg("-in")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let mut process = Process { child, input, output: BufReader::new(output) };
        process.ask("(set-logic QF_BV) (push)")?;
        Ok(process)
    }

    fn ask(&mut self, commands: &str) -> io::Result<String> {
        self.input.write_all(format!("{commands}\n(echo \"{END}\")\n").as_bytes())?;
        let mut answer = String::new();
        for line in (&mut self.output).lines() {
            match line? {
                line if line.trim_matches(['"', '\r']) == END => return Ok(answer),
                line => answer += &(line + "\n"),
            }
        }
        Err(io::Error::other("it stopped without an answer"))
    }

    fn counterexample(&mut self, case: &Case<'_>) -> io::Result<Sample> {
        let mut inputs = vec![Datum::Unknown; case.steps.len()];
        for node in case.variables() {
            let answer = self.ask(&format!("(eval p{node} :completion true) (eval v{node} :completion true)"))?;
            let parse = |text: &str, prefix: &str, radix: u32| {
                BigUint::parse_bytes(text.strip_prefix(prefix)?.as_bytes(), radix)
            };
            inputs[node] = match answer.split_whitespace().collect::<Vec<_>>()[..] {
                ["true", _] => Datum::Poison,
                [_, value] => {
                    parse(value, "#x", 16).or_else(|| parse(value, "#b", 2)).map_or(Datum::Unknown, Datum::Bits)
                }
                _ => Datum::Unknown,
            };
        }
        Ok(Sample { inputs, known_mask: u64::MAX, world: 0, is_tame: false })
    }
}
