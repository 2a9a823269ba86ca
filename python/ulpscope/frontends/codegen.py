"""Translates the expression of a compile request to a tool's source code, and loads generated Python modules."""

from __future__ import annotations

import atexit
import functools
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from .protocol import CompileRequest, Expression, UnavailableError
from .user_module import import_file, load_user_module

BIT_WIDTHS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64, "i32": 32}
DTYPE_NAMES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "i32": "int32"}
OPERATORS = {
    "add": "({0} + {1})",
    "sub": "({0} - {1})",
    "mul": "({0} * {1})",
    "div": "({0} / {1})",
    "rcp": "(1.0 / {0})",
    "neg": "(-{0})",
    "lt": "({0} < {1})",
    "le": "({0} <= {1})",
    "eq": "({0} == {1})",
}
# The types without arithmetic, by their names in ml_dtypes. Each takes one byte, except that tf32 is stored as f32.
STORAGE_TYPE_NAMES = {
    "tf32": "float32",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e2m3": "float6_e2m3fn",
    "e3m2": "float6_e3m2fn",
    "e2m1": "float4_e2m1fn",
    "e8m0": "float8_e8m0fnu",
}
DTYPE_NAMES |= STORAGE_TYPE_NAMES
BIT_WIDTHS |= dict.fromkeys(STORAGE_TYPE_NAMES, 8) | {"tf32": 32}


def list_operand_types(request: CompileRequest) -> list[str]:
    """Returns the type of each argument inside the expression. Only a cast reads a type without arithmetic."""
    is_cast = request["op"] == "cast" and request["dtype"] == request["result"]
    return ["f32" if dtype in STORAGE_TYPE_NAMES and not is_cast else dtype for dtype in request["arguments"]]


def create_cast_template(request: CompileRequest, template: str, type_name: str) -> dict[str, str]:
    """Returns the template of the op `cast`, with `type_name` for TYPE. Inside a formula, `cast` is the identity."""
    return {"cast": template.replace("TYPE", type_name)} if request["op"] == "cast" else {}


def create_call_templates(prefix: str, names: str) -> dict[str, str]:
    """Returns a call template for each op in `names`. `op=name` gives the tool's name for the op."""
    pairs = (token.split("=") for token in names.split())
    return {pair[0]: f"{prefix}{pair[-1]}({{all}})" for pair in pairs}


def get_parameter_names(request: CompileRequest) -> list[str]:
    return list("xyz"[: len(request["arguments"])])


def fold_expression(
    request: CompileRequest,
    supported_ops: Mapping[str, str],
    emit_leaf: Callable[[Any], str],
    emit_call: Callable[..., str],
) -> str:
    """Folds the expression bottom-up. An op that is not in `supported_ops` is replaced by its formula, if any."""

    def fold_node(node: Expression, bindings: Mapping[str, str]) -> str:
        if not isinstance(node, list):
            return bindings.get(str(node)) or emit_leaf(node)
        name, values = str(node[0]), [fold_node(child, bindings) for child in node[1:]]
        if name in supported_ops:
            return emit_call(name, *values)
        if name in request["formulas"]:
            return fold_node(request["formulas"][name], dict(zip("xyz", values, strict=False)))
        raise UnavailableError(f"it has no {name}")

    return fold_node(request["expression"], {})


def render_expression(request: CompileRequest, templates: Mapping[str, str], constant_template: str = "{}") -> str:
    """Returns the op as a Python expression in x, y and z, or else the user's own expression."""
    if request["user"] is not None:
        return str(request["user"].get("expression") or f"user_function({', '.join(get_parameter_names(request))})")
    supported_ops = {**OPERATORS, **templates}

    def emit_leaf(node: Any) -> str:
        if node in ("x", "y", "z"):
            return str(node)
        return constant_template.format(f"float('{node}')" if isinstance(node, str) else repr(float(node)))

    return fold_expression(
        request,
        supported_ops,
        emit_leaf,
        lambda name, *values: supported_ops[name].format(*values, all=", ".join(values)),
    )


@functools.cache
def create_source_directory() -> str:
    """Returns the directory of this process's generated modules, which is removed at exit."""
    directory = tempfile.mkdtemp(prefix="ulpscope-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def import_source(source: str, request: CompileRequest) -> ModuleType:
    """Imports `source`, with the user's function as `user_function`. JIT compilers need the source in a file."""
    with tempfile.NamedTemporaryFile("w", suffix=".py", dir=create_source_directory(), delete=False) as file:
        file.write(source)
    module = import_file(Path(file.name))
    user = request["user"]
    if user is not None and "file" in user:
        module.__dict__["user_function"] = getattr(load_user_module(Path(user["file"])).module, user["function"])
    return module


def format_source(request: CompileRequest, expression: str) -> str:
    """Removes the outer parentheses that `render_expression` adds. A user's expression is unchanged."""
    return expression[1:-1] if request["user"] is None and expression.startswith("(") else expression
