"""A small language of kernels: a decorator that turns a Python function into LLVM IR, with llvmlite.

python examples/python/kernel_language.py [interpreter|opencl|vulkan]
"""

import ast
import inspect
import sys
import textwrap
from collections.abc import Callable
from typing import Any

import numpy
from llvmlite import ir
from numpy.typing import NDArray

import spirula

Floats = NDArray[numpy.float32]
Ints = NDArray[numpy.int32]

INT, FLOAT, SIZE = ir.IntType(32), ir.FloatType(), ir.IntType(64)
GLOBAL_MEMORY = 1
TYPES = {"int": INT, "float": FLOAT, "Ints": INT.as_pointer(GLOBAL_MEMORY), "Floats": FLOAT.as_pointer(GLOBAL_MEMORY)}
# For each operator, the builder's method for integers and that for floats. Dividing integers needs `float(x)`.
ARITHMETIC = {ast.Add: ("add", "fadd"), ast.Sub: ("sub", "fsub"), ast.Mult: ("mul", "fmul"), ast.Div: (None, "fdiv")}
COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}


def global_id() -> int:
    """The number of this work item."""
    raise RuntimeError("global_id() has a meaning only in a kernel")


class Translator:
    """Keeps every variable in memory, as a first front end does. `O=2` turns them into values."""

    def __init__(self, definition: ast.FunctionDef) -> None:
        self.module = ir.Module()
        self.module.triple = "spirv64-unknown-unknown"
        types = [TYPES[ast.unparse(parameter.annotation or parameter)] for parameter in definition.args.args]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), types), definition.name)
        function.calling_convention = "spir_kernel"
        self.get_global_id = ir.Function(self.module, ir.FunctionType(SIZE, [INT]), "_Z13get_global_idj")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.variables: dict[str, Any] = {}
        for parameter, value in zip(definition.args.args, function.args, strict=True):
            value.name = parameter.arg
            self.assign(ast.Name(parameter.arg), value)
        self.block(definition.body)
        self.builder.ret_void()

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets=[target], value=value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target=target, op=operator, value=value):
                self.assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.If(test=test, body=body, orelse=otherwise):
                with self.builder.if_else(self.value(test)) as arms:
                    for arm, statements in zip(arms, (body, otherwise), strict=True):
                        with arm:
                            self.block(statements)
            case ast.While(test=test, body=body, orelse=[]):
                head = self.builder.append_basic_block()
                self.builder.branch(head)
                self.builder.position_at_end(head)
                with self.builder.if_then(self.value(test)):
                    self.block(body)
                    self.builder.branch(head)
            case ast.Expr(value=ast.Constant(value=str())):
                pass
            case _:
                raise SyntaxError(f"a kernel cannot hold `{ast.unparse(node)}`")

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name) and target.id not in self.variables:
            with self.builder.goto_entry_block():
                self.variables[target.id] = self.builder.alloca(value.type)
        self.builder.store(value, self.address(target))

    def address(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self.variables[name]
            case ast.Subscript(value=array, slice=index):
                return self.builder.gep(self.value(array), [self.value(index)])
        raise SyntaxError(f"`{ast.unparse(node)}` is no variable or element")

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return ir.Constant(FLOAT if isinstance(number, float) else INT, number)
            case ast.Call(func=ast.Name(id="global_id"), args=[]):
                return self.builder.trunc(self.builder.call(self.get_global_id, [INT(0)]), INT)
            case ast.Call(func=ast.Name(id="float"), args=[number]):
                return self.builder.sitofp(self.value(number), FLOAT)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in ARITHMETIC:
                first, second = self.value(left), self.value(right)
                if method := ARITHMETIC[type(operator)][first.type == FLOAT]:
                    return getattr(self.builder, method)(first, second)
            case ast.Compare(left=left, ops=[relation], comparators=[right]) if type(relation) in COMPARISONS:
                first, second = self.value(left), self.value(right)
                on_floats = (
                    self.builder.fcmp_unordered if isinstance(relation, ast.NotEq) else self.builder.fcmp_ordered
                )
                compare = on_floats if first.type == FLOAT else self.builder.icmp_signed
                return compare(COMPARISONS[type(relation)], first, second)
            case ast.Name() | ast.Subscript():
                return self.builder.load(self.address(node))
        raise SyntaxError(f"a kernel cannot compute `{ast.unparse(node)}`")


def kernel(device: str = "interpreter") -> Callable[[Callable[..., None]], spirula.Kernel]:
    """Compiles the decorated function for `device`."""

    def translate(function: Callable[..., None]) -> spirula.Kernel:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        assert isinstance(definition, ast.FunctionDef)
        return spirula.Kernel(Translator(definition).module, device=device, O=2)

    return translate


def main(device: str) -> None:
    @kernel(device)
    def escape_time(points: Floats, steps: Ints, limit: int) -> None:
        """How long z = z * z + c stays within 2, for each real c."""
        i = global_id()
        z = 0.0
        count = 0
        while count < limit:
            if z * z <= 4.0:
                z = z * z + points[i]
                steps[i] += 1
            count += 1

    points = numpy.array([-1.0, 0.5, 1.0, 3.0], numpy.float32)
    steps = numpy.zeros(4, numpy.int32)
    escape_time(points, steps, 20, global_size=4)
    print(steps)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "interpreter")
