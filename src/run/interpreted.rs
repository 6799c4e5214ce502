//! The interpreter as a device.

use std::time::{Duration, Instant};

use spirula_core::Module;

use super::device::{Bound, Host};
use super::{Kernel, Launch, Results, interpreter};
use crate::Result;

pub(super) struct Interpreted {
    pub(super) module: Module,
    pub(super) step_limit: u64,
}

struct Interpretation<'a> {
    program: &'a Interpreted,
    launch: &'a Launch,
    results: Results,
}

impl Host for Interpreted {
    fn bind<'a>(&'a self, _: &Kernel, launch: &'a Launch) -> Result<Box<dyn Bound + 'a>> {
        Ok(Box::new(Interpretation { program: self, launch, results: Results::default() }))
    }
}

impl Bound for Interpretation<'_> {
    fn execute(&mut self) -> Result<Duration> {
        let start = Instant::now();
        self.results = interpreter::run(&self.program.module, self.launch, self.program.step_limit)?;
        Ok(start.elapsed())
    }

    fn results(self: Box<Self>) -> Result<Results> {
        Ok(self.results)
    }
}
