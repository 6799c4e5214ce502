//! Talks to z3, as a separate process.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use num_bigint::BigUint;
use spirula_core::{Error, ErrorKind, Result};

/// What z3 is asked to print after each answer.
const END: &str = "end-of-answer";

pub(super) enum Reply {
    Unsatisfiable,
    Satisfiable,
    /// The solver reached its limit.
    Unknown,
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

/// A solver that starts when it is first needed. What it was asked before changes how it searches, so each rule gets its
/// own.
pub(super) struct Solver<'a> {
    program: Option<&'a Path>,
    process: Option<Process>,
}

impl<'a> Solver<'a> {
    pub(super) fn new(program: Option<&'a Path>) -> Solver<'a> {
        Solver { program, process: None }
    }

    /// Starts it, if there is such a program.
    pub(super) fn is_available(&mut self) -> Result<bool> {
        if let (Some(program), None) = (self.program, &self.process) {
            match Process::start(program) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.program = None,
                started => self.process = Some(started.map_err(|error| self.failure(error))?),
            }
        }
        Ok(self.process.is_some())
    }

    /// Whether `goal` can hold in `setting`. `effort` is in the solver's own steps, so that no verdict depends on the
    /// machine's load.
    pub(super) fn check(&mut self, setting: &str, goal: &str, tactic: &str, effort: u32) -> Result<Reply> {
        let question = format!(
            "(pop) (push)\n{setting}(assert {goal})\n(set-option :rlimit {effort}) (check-sat-using {tactic}) \
             (set-option :rlimit 0)"
        );
        match self.ask(&question)?.trim() {
            "unsat" => Ok(Reply::Unsatisfiable),
            "sat" => Ok(Reply::Satisfiable),
            other if other == "unknown" || other.contains("resource") || other.contains("canceled") => {
                Ok(Reply::Unknown)
            }
            other => Err(self.failure(io::Error::other(format!("it answered `{other}`")))),
        }
    }

    /// The value of a truth, a bit-vector or a natural number in the last solution.
    pub(super) fn value(&mut self, term: &str) -> Result<Option<BigUint>> {
        let answer = self.ask(&format!("(eval {term} :completion true)"))?;
        let parse =
            |prefix: &str, radix: u32| BigUint::parse_bytes(answer.trim().strip_prefix(prefix)?.as_bytes(), radix);
        let truth = answer.trim().parse::<bool>().ok().map(BigUint::from);
        Ok(truth.or_else(|| parse("#x", 16)).or_else(|| parse("#b", 2)).or_else(|| parse("", 10)))
    }

    fn ask(&mut self, commands: &str) -> Result<String> {
        let process = self.process.as_mut().ok_or_else(|| Error::internal("the solver was not started"))?;
        process.ask(commands).map_err(|error| self.failure(error))
    }

    fn failure(&self, error: io::Error) -> Error {
        let program = self.program.unwrap_or(Path::new("")).display();
        Error::new(ErrorKind::Io, format!("the solver `{program}` failed: {error}"))
            .with_help("install z3, or check without a solver")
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
        process.ask("(push)")?;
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
}
