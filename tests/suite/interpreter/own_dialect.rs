//! A dialect that the interpreter has never seen runs through its evaluators and interfaces.

use spirula::Compiler;
use spirula::ir::{Interface, Outcome, dialect};
use spirula::run::{Launch, Program};

dialect! {
    /// Enough for a loop over memory.
    dialect DIALECT = "toy";
    op Get = "get" (pointer) -> result, interface = Interface::Load;
    op Put = "put" (pointer, value), interface = Interface::Store;
    op Triple = "triple" (value) -> result: PURE, evaluate = |e| Some(Outcome::Bits(&e.operands[0].bits * 3_u8));
    op Opaque = "opaque" ();
    op Four = "four_times" (first) -> result, regions = 1, interface = Interface::Loop(|_| Some(4));
    op Next = "next" (value): TERMINATOR;
    op Done = "done" (): TERMINATOR, interface = Interface::Return;
}

#[test]
fn evaluators_and_interfaces_are_enough() {
    let text = "spirula.ir 1
        kernel @k : fn(ptr<1>) -> void body {
        ^entry(%data: ptr<1>):
          %first = toy.get(%data) : i32
          %last = toy.four_times(%first) : i32 body {
          ^round(%value: i32):
            %tripled = toy.triple(%value) : i32
            toy.next(%tripled)
          }
          toy.put(%data, %last)
          toy.done()
        }
        kernel @opaque : fn() -> void body {
        ^entry:
          toy.opaque()
          toy.done()
        }";
    let module = Compiler::default().with_dialect(&DIALECT).import("toy.sir", text.as_bytes()).unwrap();
    let program = Program::interpret(module).unwrap();
    assert_eq!(program.run(&Launch::new("k").buffer(&[2_u32])).unwrap().get::<u32>(0), [162]);
    assert_eq!(program.run(&Launch::new("opaque")).unwrap_err().message(), "the interpreter cannot run `toy.opaque`");
}
