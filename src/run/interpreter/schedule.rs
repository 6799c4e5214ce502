//! Runs the groups one after another. In a group each work item runs until it ends, waits for others or spins.

use std::cmp::Ordering;

use spirula_core::Error;

use super::fault::{Step, Stop};
use super::machine::{Instruction, Machine, Party, Routine, WorkItem};
use super::memory::Piece;
use super::races::{History, Knowledge};
use super::word::Word;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    New,
    Ready,
    Waiting(Party),
    Finished,
}

pub struct Scheduler<'a> {
    machine: &'a mut Machine,
    code: &'a [Instruction],
    /// With the arguments in its frame.
    kernel: &'a Routine,
    step_limit: u64,
    /// Those of the current group.
    steps: u64,
    members: Vec<(State, WorkItem)>,
    /// The registers of work items that have ended, for others to use.
    spare_registers: Vec<Vec<Word>>,
}

/// Which of two waiting work items is further behind. Code is laid out so that a later instruction runs later.
fn compare_positions(first: &WorkItem, second: &WorkItem) -> Ordering {
    fn path(item: &WorkItem) -> impl Iterator<Item = u32> {
        item.callers.iter().map(|caller| caller.next).chain([item.next])
    }
    path(first).cmp(path(second))
}

impl<'a> Scheduler<'a> {
    pub fn new(machine: &'a mut Machine, code: &'a [Instruction], kernel: &'a Routine, step_limit: u64) -> Self {
        Scheduler { machine, code, kernel, step_limit, steps: 0, members: Vec::new(), spare_registers: Vec::new() }
    }

    /// Runs the launch, and gives the most steps that a group took. After a fault, the machine's work item is the one
    /// at fault.
    pub fn run(&mut self) -> Result<u64, Stop> {
        let mut most_steps = 0;
        for group in self.in_order(self.machine.geometry.group_count as usize) {
            self.run_group(group as u32)?;
            most_steps = most_steps.max(self.steps);
        }
        Ok(most_steps)
    }

    fn in_order(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let is_reversed = self.machine.variation.is_some_and(|variation| variation.is_reversed);
        (0..count).map(move |index| if is_reversed { count - 1 - index } else { index })
    }

    fn run_group(&mut self, group: u32) -> Step {
        self.start_group(group);
        loop {
            for index in self.in_order(self.members.len()) {
                if matches!(self.members[index].0, State::New | State::Ready) {
                    self.take_turn(index)?;
                }
            }
            if self.members.iter().all(|member| member.0 == State::Finished) {
                return Ok(());
            }
            for first in (0..self.members.len()).step_by(self.machine.geometry.subgroup_size as usize) {
                let end = self.members.len().min(first + self.machine.geometry.subgroup_size as usize);
                self.meet(first..end, |party| party != Party::Group)?;
            }
            self.meet(0..self.members.len(), |party| party == Party::Group)?;
        }
    }

    fn start_group(&mut self, group: u32) {
        let (geometry, machine) = (self.machine.geometry, &mut *self.machine);
        for (id, first) in &machine.locals {
            let object = &mut machine.memory.objects[*id];
            (object.contents, object.history) = (first.clone(), History::default());
        }
        let ids = geometry.group_of(group * geometry.group_size);
        self.members.clear();
        self.members.extend(ids.clone().map(|id| {
            let knowledge = Knowledge::new(geometry.subgroup_of(id), ids.clone());
            (State::New, WorkItem { id, next: self.kernel.entry, knowledge, ..WorkItem::default() })
        }));
        self.steps = 0;
    }

    fn take_turn(&mut self, index: usize) -> Step {
        let (state, item) = &mut self.members[index];
        if *state == State::New {
            item.registers = self.spare_registers.pop().unwrap_or_default();
            item.registers.clone_from(&self.kernel.frame);
        }
        std::mem::swap(item, &mut self.machine.item);
        self.machine.show_own_objects();
        let state = match self.execute() {
            Stop::Yield => State::Ready,
            Stop::Wait => {
                let meeting = self.code[self.machine.item.site() as usize].meeting.as_ref();
                meeting.map_or(State::Ready, |meeting| State::Waiting(meeting.party))
            }
            Stop::Finish => State::Finished,
            fault => return Err(fault),
        };
        self.machine.hide_own_objects();
        if state == State::Finished {
            self.machine.release_variables(0);
            self.machine.item.replicas.clear();
            self.spare_registers.push(std::mem::take(&mut self.machine.item.registers));
        }
        self.members[index] = (state, std::mem::take(&mut self.machine.item));
        Ok(())
    }

    fn execute(&mut self) -> Stop {
        let (machine, mut steps_left) = (&mut *self.machine, self.step_limit - self.steps);
        while steps_left > 0 {
            steps_left -= 1;
            let instruction = &self.code[machine.item.next as usize];
            machine.item.next += 1;
            if let Err(stop) = (instruction.action)(machine) {
                self.steps = self.step_limit - steps_left;
                return stop;
            }
        }
        machine.item.next += 1;
        let (item, limit) = (machine.geometry.describe(machine.item.id), self.step_limit);
        Error::limit(format!("step limit: {item} is still running after its group has taken {limit} steps"))
            .with_help("if the loop does end, allow more steps with `--max-steps`")
            .into()
    }

    /// Once none of `range` can run, lets those go on that are furthest behind among the ones waiting for a party that
    /// `is_wanted`.
    fn meet(&mut self, range: std::ops::Range<usize>, is_wanted: fn(Party) -> bool) -> Step {
        let members = &mut self.members[range];
        let waits = |state: State| matches!(state, State::Waiting(party) if is_wanted(party));
        let first = (0..members.len())
            .filter(|&index| waits(members[index].0))
            .min_by(|&a, &b| compare_positions(&members[a].1, &members[b].1));
        let Some(first) = first.filter(|_| members.iter().all(|member| member.0 != State::Ready)) else {
            return Ok(());
        };
        let (state, leader) = &members[first];
        let has_come: Vec<bool> =
            members.iter().map(|other| other.0 == *state && compare_positions(&other.1, leader).is_eq()).collect();
        self.machine.item =
            WorkItem { id: leader.id, next: leader.next, knowledge: leader.knowledge.clone(), ..WorkItem::default() };
        let Some(meeting) = &self.code[leader.site() as usize].meeting else { return Ok(()) };
        if let Some(absent) = has_come.iter().position(|&has_come| !has_come)
            && meeting.party != Party::ActiveLanes
        {
            return Err(divergence(self.machine, &members[absent]));
        }
        let mut present = Vec::new();
        for ((state, item), _) in members.iter_mut().zip(has_come).filter(|(_, has_come)| *has_come) {
            *state = State::Ready;
            present.push(item);
        }
        (meeting.resolve)(self.machine, &mut present)
    }
}

fn divergence(machine: &Machine, (state, absent): &(State, WorkItem)) -> Stop {
    const KIND: &str = "barrier divergence";
    let other = machine.geometry.describe(absent.id);
    match state {
        State::Finished => machine.fault(KIND, format!("waits here for {other}, which has ended")),
        _ if absent.next == machine.item.next => {
            machine.fault(KIND, format!("waits here for {other}, which came through another call"))
        }
        _ => machine
            .fault(KIND, format!("waits here for {other}, which waits elsewhere"))
            .related_to("the other waits at", absent.site()),
    }
}

impl Machine {
    /// Fills the built-in variables and the replicated objects for the work item that gets its turn.
    fn show_own_objects(&mut self) {
        for input in &self.inputs {
            let lanes = self.geometry.built_in(input.built_in, self.item.id).unwrap_or_default();
            let contents = &mut self.memory.objects[input.object].contents;
            for (index, &lane) in lanes.iter().enumerate().take(input.lanes) {
                contents.write(0, Piece::bytes(index * input.lane_bytes, input.lane_bytes), Word::of(lane));
            }
        }
        for (id, contents) in self.item.replicas.drain(..) {
            let object = &mut self.memory.objects[id];
            (object.contents, object.is_written) = (contents, true);
        }
    }

    /// Takes the replicated objects that the work item has written with it.
    fn hide_own_objects(&mut self) {
        for (id, first) in &self.replicated {
            let object = &mut self.memory.objects[*id];
            if std::mem::take(&mut object.is_written) {
                self.item.replicas.push((*id, std::mem::replace(&mut object.contents, first.clone())));
            }
        }
    }
}
