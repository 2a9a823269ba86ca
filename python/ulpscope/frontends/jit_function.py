"""The message types and the source analysis for a user's `@triton.jit` or `@cuda.jit` function."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Callable, Collection
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypedDict, cast

from .protocol import CompileReply, CompileRequest
from .user_module import UserModule, load_user_module

ParameterRole = Literal["loaded", "stored", "constant", "unknown"]


class KernelArgument(TypedDict):
    """`value` is the dtype of a buffer, a divisor of a variable integer, or a Python expression."""

    kind: Literal["buffer", "multiple", "expression"]
    value: Any


class DescribeStep(TypedDict):
    step: Literal["describe"]


class CallStep(TypedDict):
    step: Literal["call"]
    arguments: str


class LaunchStep(TypedDict):
    step: Literal["launch"]
    arguments: list[tuple[str, KernelArgument]]
    threads: int | None


class DeclaredParameter(TypedDict):
    name: str
    role: ParameterRole
    default: str | None


class FunctionDeclaration(TypedDict):
    is_kernel: bool
    parameters: list[DeclaredParameter]


class KernelCode(TypedDict):
    ptx: str
    cubin: str | None
    shared_bytes: int
    # The parameters of the machine code, each with its literal value if that is fixed.
    parameters: list[tuple[str, str | None]]


class JitReply(CompileReply, total=False):
    declaration: FunctionDeclaration
    code: KernelCode


def get_step(request: CompileRequest) -> DescribeStep | CallStep | LaunchStep | None:
    return cast("dict[str, DescribeStep | CallStep | LaunchStep]", request).get("jit")


def load_function(request: CompileRequest) -> tuple[UserModule, Any]:
    user = request["user"]
    assert user is not None
    if "callable" in user:
        return UserModule(inspect.getmodule(user["callable"]) or ModuleType("user"), b"", None), user["callable"]
    user_module = load_user_module(Path(user["file"]), allows_partial_import=True)
    if not hasattr(user_module.module, user["function"]):
        details = f" ({user_module.note})" if user_module.note else ""
        raise AttributeError(f"{Path(user['file']).name} has no function {user['function']}{details}")
    return user_module, getattr(user_module.module, user["function"])


def find_base_name(node: ast.expr) -> str | None:
    """Returns the leftmost variable of an address expression, such as `x` in `x + offsets`."""
    while isinstance(node, ast.BinOp):
        node = node.left
    return node.id if isinstance(node, ast.Name) else None


def find_buffer_roles(tree: ast.AST) -> dict[str, ParameterRole]:
    """Finds the variables that are indexed or are passed to `load` and `store`, directly or through assignments."""
    origins: dict[str | None, str | None] = {}
    accesses: list[tuple[str | None, bool]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp):
            origin = find_base_name(node.value)
            origins[find_base_name(node.targets[0])] = origins.get(origin, origin)
        elif isinstance(node, ast.Subscript):
            accesses.append((find_base_name(node.value), isinstance(node.ctx, ast.Store)))
        elif (
            isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in ("load", "store")
        ):
            accesses.extend((find_base_name(address), node.func.attr == "store") for address in node.args[:1])
    accesses.sort(key=lambda access: access[1])
    return {str(origins.get(name, name)): "stored" if is_store else "loaded" for name, is_store in accesses}


def describe_function(function: Callable[..., Any], constant_names: Collection[str], note: str | None) -> JitReply:
    """Describes the undecorated `function`. It is a kernel if it returns no value."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    results = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return) and node.value is not None]
    is_kernel = all(ast.unparse(result) == "None" for result in results)
    roles = find_buffer_roles(tree) if is_kernel else {}
    parameters = [
        DeclaredParameter(
            name=name,
            role="constant" if name in constant_names else roles.get(name, "unknown"),
            default=None if parameter.default is parameter.empty else repr(parameter.default),
        )
        for name, parameter in inspect.signature(function).parameters.items()
    ]
    return {"declaration": {"is_kernel": is_kernel, "parameters": parameters}, "note": note}


def evaluate_argument(name: str, expression: str, user_module: UserModule) -> Any:
    """Evaluates an argument of a signature among the globals of the user's module."""
    literals = {"true": True, "false": False, "null": None, "inf": float("inf"), "nan": float("nan")}
    try:
        return eval(expression, {**literals, **user_module.module.__dict__})
    except Exception as error:
        raise ValueError(f"cannot evaluate {expression}, the argument for {name}: {error}") from None


def format_literal(name: str, value: Any) -> str:
    """Formats a scalar exactly, in the syntax of a signature."""
    if not isinstance(value, (int, float)):
        raise TypeError(f"{name} is not a constant, so it takes a number, and not {value!r}")
    return value.hex() if isinstance(value, float) else str(int(value))
