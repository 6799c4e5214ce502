//! A seeded generator of valid LLVM IR whose results are defined: nothing in it is undefined behaviour, depends on a
//! NaN's bits, or reads memory that was not written.
//!
//! A function is a random graph of blocks, which is often irreducible. Each block takes the same variables through
//! phis, and an edge may lead backwards only while there is fuel. Most values are mixed into a checksum.

mod steps;

use std::fmt::{self, Write};

use fastrand::Rng;

/// The bytes of a kernel's input, and of its private copy of that.
pub const INPUT_BYTES: usize = 256;

/// The copy, and then the checksum.
pub const OUTPUT_BYTES: usize = INPUT_BYTES + 8;

const WIDTHS: &[u32] = &[1, 7, 8, 8, 16, 24, 32, 32, 32, 33, 64, 64, 65, 96, 128, 200];
const LANE_WIDTHS: &[u32] = &[1, 8, 16, 24, 32, 32, 64];
const LANES: &[u32] = &[2, 3, 4, 4, 5, 8];

/// An integer, or a vector of them.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Type {
    width: u32,
    lanes: Option<u32>,
}

impl Type {
    const BOOL: Type = Type::integer(1);
    const I32: Type = Type::integer(32);
    const I64: Type = Type::integer(64);

    const fn integer(width: u32) -> Type {
        Type { width, lanes: None }
    }

    fn with_width(self, width: u32) -> Type {
        Type { width, ..self }
    }

    fn bits(self) -> u32 {
        self.width * self.lanes.unwrap_or(1)
    }

    /// As the name of an intrinsic spells it.
    fn suffix(self) -> String {
        self.lanes.map_or(format!("i{}", self.width), |lanes| format!("v{lanes}i{}", self.width))
    }

    /// `number`, wrapped, in each lane.
    fn constant(self, number: i64) -> Value {
        let unused = 64_u32.saturating_sub(self.width);
        let number = number << unused >> unused;
        let name = self.lanes.map_or(number.to_string(), |_| format!("splat (i{} {number})", self.width));
        Value { ty: self, name }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x i{}>", self.width),
            None => write!(f, "i{}", self.width),
        }
    }
}

/// It prints with its type.
#[derive(Clone)]
struct Value {
    ty: Type,
    name: String,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// A function that takes the private memory and two values, and gives a struct of a value and its checksum.
#[derive(Clone)]
struct Helper {
    name: String,
    parameters: [Type; 2],
    result: Type,
}

/// What a block passes on along each of its edges.
struct Exit {
    successors: Vec<usize>,
    variables: Vec<Value>,
}

/// Writes one function.
struct Generator<'a> {
    random: &'a mut Rng,
    /// The name of the program's constant table.
    table: &'a str,
    helpers: &'a [Helper],
    /// The instructions of the current block.
    text: String,
    count: usize,
    /// The values that the current block may use.
    available: Vec<Value>,
    checksum: Value,
}

/// The kernel `name`, with its helpers and its table. It takes an input buffer and an output buffer.
pub fn program(name: &str, seed: u64) -> String {
    let (random, table) = (&mut Rng::with_seed(seed), &format!("@{name}.table"));
    let bytes = (0..INPUT_BYTES / 4).map(|_| format!("i32 {}", random.i32(..))).collect::<Vec<_>>().join(", ");
    let mut text =
        format!("{table} = internal addrspace(2) constant [{} x i32] [{bytes}], align 64\n", INPUT_BYTES / 4);
    let mut helpers = Vec::new();
    for index in 0..random.usize(..3) {
        let mut generator = Generator::new(random, table, &helpers);
        let (parameters, result) = ([generator.any_type(), generator.any_type()], generator.any_type());
        let helper = Helper { name: format!("@{name}.{index}"), parameters, result };
        text += &generator.helper(&helper);
        helpers.push(helper);
    }
    text + &Generator::new(random, table, &helpers).kernel(name)
}

impl<'a> Generator<'a> {
    fn new(random: &'a mut Rng, table: &'a str, helpers: &'a [Helper]) -> Generator<'a> {
        let checksum = Type::I64.constant(0);
        Generator { random, table, helpers, text: String::new(), count: 0, available: Vec::new(), checksum }
    }

    fn helper(mut self, Helper { name, parameters: [first, second], result }: &Helper) -> String {
        self.available =
            vec![Value { ty: *first, name: "%first".into() }, Value { ty: *second, name: "%second".into() }];
        let blocks = self.graph(1..4);
        let (value, checksum, pair) = (self.value(*result), self.checksum.clone(), format!("{{ {result}, i64 }}"));
        let half = self.define(format!("insertvalue {pair} poison, {value}, 0"));
        let whole = self.define(format!("insertvalue {pair} {half}, {checksum}, 1"));
        let head = format!("define internal spir_func {pair} {name}(ptr %memory, {first} %first, {second} %second)");
        format!("{head} {{\n{blocks}{}  ret {pair} {whole}\n}}\n", self.text)
    }

    fn kernel(mut self, name: &str) -> String {
        self.line(format!("%memory = alloca [{INPUT_BYTES} x i8], align 64"));
        self.line(format!("call void @llvm.memcpy.p0.p1.i64(ptr align 8 %memory, ptr addrspace(1) align 8 %in, i64 {INPUT_BYTES}, i1 false)"));
        for offset in (0..64).step_by(16) {
            let pointer = self.define(format!("getelementptr i8, ptr addrspace(1) %in, i32 {offset}"));
            let loaded = self.compute(Type::integer(128), format!("load i128, ptr addrspace(1) {pointer}, align 8"));
            self.available.push(loaded);
        }
        let blocks = self.graph(2..8);
        self.line(format!("call void @llvm.memcpy.p1.p0.i64(ptr addrspace(1) align 8 %out, ptr align 8 %memory, i64 {INPUT_BYTES}, i1 false)"));
        let end = self.define(format!("getelementptr i8, ptr addrspace(1) %out, i32 {INPUT_BYTES}"));
        self.line(format!("store {}, ptr addrspace(1) {end}, align 8", self.checksum));
        let head = format!("define spir_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out)");
        format!("{head} {{\n{blocks}{}  ret void\n}}\n", self.text)
    }

    /// The entry block and a graph of more. The last is left open, without its instructions.
    fn graph(&mut self, size: std::ops::Range<usize>) -> String {
        let last = self.random.usize(size);
        self.line(format!("%record = alloca {}, align 8", steps::RECORD));
        let types: Vec<Type> = (0..self.random.usize(2..5)).map(|_| self.any_type()).collect();
        let fuel = Type::I32.constant(self.random.i64(1..8));
        let mut exits = vec![Exit { successors: vec![0], variables: self.variables(fuel, &types) }];
        let (entry, dominating) = (std::mem::take(&mut self.text), self.available.clone());
        let mut bodies = Vec::new();
        for block in 0..=last {
            let all_types = [Type::I32, Type::I64].into_iter().chain(types.iter().copied());
            let phis: Vec<Value> =
                all_types.enumerate().map(|(index, ty)| Value { ty, name: format!("%b{block}.{index}") }).collect();
            (self.available, self.checksum) = ([&dominating, &phis[2..]].concat(), phis[1].clone());
            if block == last {
                phis[2..].iter().for_each(|variable| self.observe(variable));
                bodies.push((phis, String::new()));
            } else {
                (0..self.random.usize(1..6)).for_each(|_| self.step());
                exits.push(self.leave(block, last, &phis[0], &types));
                bodies.push((phis, std::mem::take(&mut self.text)));
            }
        }
        let mut text = format!("entry:\n{entry}  br label %b0\n");
        for (block, (phis, body)) in bodies.iter().enumerate() {
            writeln!(text, "b{block}:\n{}{body}", phi_lines(block, phis, &exits)).unwrap();
        }
        text
    }

    /// The fuel, the checksum, and a value of each type.
    fn variables(&mut self, fuel: Value, types: &[Type]) -> Vec<Value> {
        let values: Vec<Value> = types.iter().map(|&ty| self.value(ty)).collect();
        [vec![fuel, self.checksum.clone()], values].concat()
    }

    /// Ends `block`. One of its edges leads to the next, so that all are reached.
    fn leave(&mut self, block: usize, last: usize, fuel: &Value, types: &[Type]) -> Exit {
        let (next, less) = (block + 1, self.binary("sub", fuel, &Type::I32.constant(1)));
        let variables = self.variables(less, types);
        let successors = if self.random.u8(..4) == 0 {
            let (ty, targets) =
                (Type::integer(self.choose(&[2, 8, 32, 65])), [(); 3].map(|()| self.random.usize(next..=last)));
            let selector = self.value(ty);
            let selector = self.binary("and", &selector, &ty.constant(3));
            let cases = (0..).zip(targets).map(|(case, target)| format!("{}, label %b{target}", ty.constant(case)));
            self.line(format!("switch {selector}, label %b{next} [ {} ]", cases.collect::<Vec<_>>().join(" ")));
            [&[next], &targets[..]].concat()
        } else {
            let (target, mut condition) = (self.random.usize(..=last), self.value(Type::BOOL));
            if target <= block {
                let has_fuel = self.compare("sgt", fuel, &Type::I32.constant(0));
                condition = self.binary("and", &condition, &has_fuel);
            }
            self.line(format!("br {condition}, label %b{target}, label %b{next}"));
            vec![target, next]
        };
        Exit { successors, variables }
    }

    fn line(&mut self, instruction: String) {
        writeln!(self.text, "  {instruction}").unwrap();
    }

    /// Writes an instruction, and gives the name of its result.
    fn define(&mut self, instruction: String) -> String {
        self.count += 1;
        self.line(format!("%v{} = {instruction}", self.count));
        format!("%v{}", self.count)
    }

    fn compute(&mut self, ty: Type, instruction: String) -> Value {
        Value { ty, name: self.define(instruction) }
    }

    fn binary(&mut self, operation: &str, left: &Value, right: &Value) -> Value {
        self.compute(left.ty, format!("{operation} {left}, {}", right.name))
    }

    fn compare(&mut self, predicate: &str, left: &Value, right: &Value) -> Value {
        self.compute(left.ty.with_width(1), format!("icmp {predicate} {left}, {}", right.name))
    }

    fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Value {
        self.compute(if_true.ty, format!("select {condition}, {if_true}, {if_false}"))
    }

    fn choose<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn any_type(&mut self) -> Type {
        match self.random.u8(..4) {
            0 => Type { width: self.choose(LANE_WIDTHS), lanes: Some(self.choose(LANES)) },
            _ => Type::integer(self.choose(WIDTHS)),
        }
    }

    /// One of the values so far, more likely a late one.
    fn any_value(&mut self) -> Value {
        let count = self.available.len();
        self.available[self.random.usize(..count).max(self.random.usize(..count))].clone()
    }

    /// A value of `ty`, which is not a constant.
    fn value(&mut self, ty: Type) -> Value {
        let value = self.any_value();
        self.convert(&value, ty)
    }

    /// A value of `ty`, or a constant that lies near a power of two.
    fn operand(&mut self, ty: Type) -> Value {
        if self.random.u8(..4) != 0 {
            return self.value(ty);
        }
        let number = (1_i64 << self.random.u32(..63)) + self.random.i64(-1..=1);
        ty.constant(self.choose(&[number, -number, number % 11, -1]))
    }

    fn convert(&mut self, value: &Value, ty: Type) -> Value {
        let cast = match value.ty {
            from if from == ty => return value.clone(),
            from if from.bits() == ty.bits() => "bitcast",
            from if from.lanes == ty.lanes && from.width > ty.width => "trunc",
            from if from.lanes == ty.lanes => self.choose(&["zext", "sext"]),
            from => {
                let whole = self.convert(value, Type::integer(from.bits()));
                let resized = self.convert(&whole, Type::integer(ty.bits()));
                return self.convert(&resized, ty);
            }
        };
        self.compute(ty, format!("{cast} {value} to {ty}"))
    }

    /// Mixes every bit of `value` into the checksum.
    fn observe(&mut self, value: &Value) {
        let whole = self.convert(value, Type::integer(value.ty.bits()));
        for low in (0..whole.ty.width).step_by(64) {
            let shifted =
                if low == 0 { whole.clone() } else { self.binary("lshr", &whole, &whole.ty.constant(low.into())) };
            let (word, checksum) = (self.convert(&shifted, Type::I64), self.checksum.clone());
            let scaled = self.binary("mul", &checksum, &Type::I64.constant(1_000_003));
            self.checksum = self.binary("add", &scaled, &word);
        }
    }
}

/// A phi has an entry for each edge, so one predecessor may be listed twice.
fn phi_lines(block: usize, phis: &[Value], exits: &[Exit]) -> String {
    let mut text = String::new();
    for (index, phi) in phis.iter().enumerate() {
        let mut entries = Vec::new();
        for (position, exit) in exits.iter().enumerate() {
            let from = position.checked_sub(1).map_or("%entry".into(), |from| format!("%b{from}"));
            let edges = exit.successors.iter().filter(|&&successor| successor == block);
            entries.extend(edges.map(|_| format!("[ {}, {from} ]", exit.variables[index].name)));
        }
        writeln!(text, "  {} = phi {} {}", phi.name, phi.ty, entries.join(", ")).unwrap();
    }
    text
}
