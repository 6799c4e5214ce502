//! The kinds of computation in a generated block. Each guards its operands, so that its result is defined.

use super::{Generator, INPUT_BYTES, Type, Value};

/// A struct with padding, an array and a vector.
pub const RECORD: &str = "{ i8, i64, [2 x i24], <2 x i32> }";

const RECORD_MEMBERS: [(&str, Type); 5] = [
    ("0", Type::integer(8)),
    ("1", Type::I64),
    ("2, 0", Type::integer(24)),
    ("2, 1", Type::integer(24)),
    ("3", Type { width: 32, lanes: Some(2) }),
];

/// The intrinsics on one type: the name, the number of such operands, and what follows them.
const INTRINSICS: &[(&str, usize, &str)] = &[
    ("smin", 2, ""),
    ("smax", 2, ""),
    ("umin", 2, ""),
    ("umax", 2, ""),
    ("sadd.sat", 2, ""),
    ("uadd.sat", 2, ""),
    ("ssub.sat", 2, ""),
    ("usub.sat", 2, ""),
    ("fshl", 3, ""),
    ("fshr", 3, ""),
    ("ctpop", 1, ""),
    ("bitreverse", 1, ""),
    ("ctlz", 1, ", i1 false"),
    ("cttz", 1, ", i1 false"),
    ("abs", 1, ", i1 false"),
];

/// LLVM cannot compile a wider funnel shift or saturating conversion for the host.
const WIDEST_ON_HOST: u32 = 128;

impl Generator<'_> {
    pub(super) fn step(&mut self) {
        let ty = if self.random.bool() { self.any_value().ty } else { self.any_type() };
        let kinds: &[fn(&mut Self, Type) -> Value] = &[
            Self::arithmetic,
            Self::arithmetic,
            Self::shift,
            Self::division,
            Self::choice,
            Self::intrinsic,
            Self::overflow,
            Self::frozen,
            Self::lanes,
            Self::floats,
            Self::access,
            Self::access,
            Self::block_of_bytes,
            Self::aggregate,
            Self::call,
        ];
        let result = self.choose(kinds)(self, ty);
        if self.random.u8(..4) != 0 {
            self.observe(&result);
        }
        self.available.push(result);
    }

    fn arithmetic(&mut self, ty: Type) -> Value {
        let (left, right) = (self.value(ty), self.operand(ty));
        let operation = self.choose(&["add", "sub", "mul", "and", "or", "xor"]);
        self.binary(operation, &left, &right)
    }

    fn shift(&mut self, ty: Type) -> Value {
        let (value, amount) = (self.value(ty), self.operand(ty));
        let amount = match self.random.bool() {
            true => self.binary("and", &amount, &ty.constant((ty.width - 1).into())),
            false => ty.constant(self.random.i64(0..ty.width.into())),
        };
        let operation = self.choose(&["shl", "lshr", "ashr"]);
        self.binary(operation, &value, &amount)
    }

    /// The divisor is neither 0 nor -1.
    fn division(&mut self, ty: Type) -> Value {
        let ty = ty.with_width(ty.width.max(7));
        let (dividend, divisor) = (self.value(ty), self.operand(ty));
        let next = self.binary("add", &divisor, &ty.constant(1));
        let is_unsafe = self.compare("ult", &next, &ty.constant(2));
        let divisor = self.select(&is_unsafe, &ty.constant(7), &divisor);
        let operation = self.choose(&["udiv", "sdiv", "urem", "srem"]);
        self.binary(operation, &dividend, &divisor)
    }

    fn choice(&mut self, ty: Type) -> Value {
        let (left, right, other) = (self.value(ty), self.operand(ty), self.operand(ty));
        let predicate = self.choose(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]);
        let condition = self.compare(predicate, &left, &right);
        self.select(&condition, &other, &left)
    }

    fn intrinsic(&mut self, ty: Type) -> Value {
        let (name, count, rest) = self.choose(INTRINSICS);
        let ty = if name.starts_with("fsh") { ty.with_width(ty.width.min(WIDEST_ON_HOST)) } else { ty };
        let operands: Vec<String> = (0..count).map(|_| self.operand(ty).to_string()).collect();
        self.compute(ty, format!("call {ty} @llvm.{name}.{}({}{rest})", ty.suffix(), operands.join(", ")))
    }

    /// The wrapped result, and whether it overflows.
    fn checked(&mut self, operation: &str, left: &Value, right: &Value) -> (Value, Value) {
        let (ty, truth) = (left.ty, left.ty.with_width(1));
        let (pair, name) = (format!("{{ {ty}, {truth} }}"), format!("llvm.{operation}.with.overflow.{}", ty.suffix()));
        let both = self.define(format!("call {pair} @{name}({left}, {right})"));
        (
            self.compute(ty, format!("extractvalue {pair} {both}, 0")),
            self.compute(truth, format!("extractvalue {pair} {both}, 1")),
        )
    }

    fn overflow(&mut self, ty: Type) -> Value {
        let (left, right) = (self.value(ty), self.operand(ty));
        let operation = self.choose(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
        let (wrapped, overflows) = self.checked(operation, &left, &right);
        self.observe(&overflows);
        wrapped
    }

    /// Freezes what may be poison, and masks the result away where it was.
    fn frozen(&mut self, ty: Type) -> Value {
        let (left, right) = (self.value(ty), self.operand(ty));
        let (operation, test) =
            self.choose(&[("add nsw", "sadd"), ("sub nuw", "usub"), ("mul nuw", "umul"), ("shl", "")]);
        let is_poison = match test {
            "" => self.compare("ugt", &right, &ty.constant((ty.width - 1).into())),
            _ => self.checked(test, &left, &right).1,
        };
        let risky = self.binary(operation, &left, &right);
        let (fixed, mask) =
            (self.compute(ty, format!("freeze {risky}")), self.select(&is_poison, &ty.constant(0), &ty.constant(-1)));
        self.binary("and", &fixed, &mask)
    }

    fn lanes(&mut self, ty: Type) -> Value {
        let count = ty.lanes.unwrap_or(4);
        let (ty, lane) = (Type { width: ty.width.min(64), lanes: Some(count) }, Type::integer(ty.width.min(64)));
        let (vector, index) = (self.value(ty), self.operand(Type::I32));
        let index = self.binary("urem", &index, &Type::I32.constant(count.into()));
        match self.random.u8(..4) {
            0 => self.compute(lane, format!("extractelement {vector}, {index}")),
            1 => {
                let value = self.operand(lane);
                self.compute(ty, format!("insertelement {vector}, {value}, {index}"))
            }
            2 => {
                let operation = self.choose(&["add", "mul", "xor", "and", "smax", "umin"]);
                self.compute(lane, format!("call {lane} @llvm.vector.reduce.{operation}.{}({vector})", ty.suffix()))
            }
            _ => {
                let (other, length) = (self.operand(ty), self.random.u32(2..7));
                let mask: Vec<String> = (0..length).map(|_| format!("i32 {}", self.random.u32(..2 * count))).collect();
                let shuffle = format!("shufflevector {vector}, {other}, <{length} x i32> <{}>", mask.join(", "));
                self.compute(Type { lanes: Some(length), ..ty }, shuffle)
            }
        }
    }

    /// The floats are small integers, on which every device computes exactly.
    fn floats(&mut self, ty: Type) -> Value {
        let (float, suffix) = self.choose(&[("float", "f32"), ("double", "f64")]);
        let [a, b, c] = [(); 3].map(|()| {
            let (byte, conversion) = (self.value(Type::integer(8)), self.choose(&["sitofp", "uitofp"]));
            self.define(format!("{conversion} {byte} to {float}"))
        });
        let (operation, predicate) =
            (self.choose(&["fadd", "fsub", "fmul"]), self.choose(&["olt", "oge", "une", "ueq"]));
        let plain = self.define(format!("{operation} {float} {a}, {b}"));
        let fused = self.define(format!("call {float} @llvm.fmuladd.{suffix}({float} {a}, {float} {b}, {float} {c})"));
        let condition = self.compute(Type::BOOL, format!("fcmp {predicate} {float} {plain}, {c}"));
        let chosen = self.define(format!("select {condition}, {float} {plain}, {float} {fused}"));
        let (ty, conversion) = (Type::integer(ty.width.min(WIDEST_ON_HOST)), self.choose(&["fptosi", "fptoui"]));
        self.compute(ty, format!("call {ty} @llvm.{conversion}.sat.{}.{suffix}({float} {chosen})", ty.suffix()))
    }

    /// A pointer with this alignment into the first half of `base`.
    fn pointer(&mut self, base: &str, align: u32) -> String {
        let offset = self.operand(Type::I32);
        let offset = self.binary("and", &offset, &Type::I32.constant(INPUT_BYTES as i64 / 2 - i64::from(align)));
        let (kind, _) = base.rsplit_once(' ').unwrap();
        format!("{kind} {}", self.define(format!("getelementptr inbounds i8, {base}, {offset}")))
    }

    /// A store, and a load of another type that may overlap it. Only whole bytes have a layout that LLVM fixes.
    fn access(&mut self, ty: Type) -> Value {
        let in_bytes = |ty: Type| ty.with_width(ty.width.next_multiple_of(8));
        let (value, align) = (self.operand(in_bytes(ty)), self.choose(&[1, 2, 4, 16]));
        let pointer = self.pointer("ptr %memory", align);
        self.line(format!("store {value}, {pointer}, align {align}"));
        let (ty, table) = (in_bytes(self.any_type()), format!("ptr addrspace(2) {}", self.table));
        let pointer = match self.random.u8(..3) {
            0 => pointer,
            1 => self.pointer(&table, align),
            _ => self.pointer("ptr %memory", align),
        };
        self.compute(ty, format!("load {ty}, {pointer}, align {align}"))
    }

    fn block_of_bytes(&mut self, _: Type) -> Value {
        let (target, source, size) =
            (self.pointer("ptr %memory", 1), self.pointer("ptr %memory", 1), self.operand(Type::I32));
        let (size, byte) = (self.binary("and", &size, &Type::I32.constant(31)), self.operand(Type::integer(8)));
        let is_move = self.random.bool();
        self.line(match is_move {
            true => format!("call void @llvm.memmove.p0.p0.i32({target}, {source}, {size}, i1 false)"),
            false => format!("call void @llvm.memset.p0.i32({target}, {byte}, {size}, i1 false)"),
        });
        self.compute(Type::I32, format!("load i32, {target}, align 1"))
    }

    /// Builds a struct, chooses between it and another, and reads a member back through memory.
    fn aggregate(&mut self, _: Type) -> Value {
        let mut record = String::from("poison");
        for (path, ty) in RECORD_MEMBERS {
            let member = self.operand(ty);
            record = self.define(format!("insertvalue {RECORD} {record}, {member}, {path}"));
        }
        let (condition, (path, ty)) = (self.value(Type::BOOL), self.choose(&RECORD_MEMBERS));
        let chosen = self.define(format!("select {condition}, {RECORD} {record}, {RECORD} zeroinitializer"));
        self.line(format!("store {RECORD} {chosen}, ptr %record, align 8"));
        if self.random.bool() {
            let whole = self.define(format!("load {RECORD}, ptr %record, align 8"));
            return self.compute(ty, format!("extractvalue {RECORD} {whole}, {path}"));
        }
        let indices = path.replace(", ", ", i32 ");
        let pointer = self.define(format!("getelementptr {RECORD}, ptr %record, i32 0, i32 {indices}"));
        self.compute(ty, format!("load {ty}, ptr {pointer}, align 1"))
    }

    fn call(&mut self, ty: Type) -> Value {
        if self.helpers.is_empty() {
            return self.arithmetic(ty);
        }
        let helper = self.choose(self.helpers);
        let ([first, second], pair) =
            (helper.parameters.map(|ty| self.operand(ty)), format!("{{ {}, i64 }}", helper.result));
        let both = self.define(format!("call spir_func {pair} {}(ptr %memory, {first}, {second})", helper.name));
        let checksum = self.compute(Type::I64, format!("extractvalue {pair} {both}, 1"));
        self.observe(&checksum);
        self.compute(helper.result, format!("extractvalue {pair} {both}, 0"))
    }
}
