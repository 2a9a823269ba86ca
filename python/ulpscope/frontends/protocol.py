"""The message types and the request loop of a frontend. docs/compilers.md specifies the protocol."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from typing import Literal, TypeAlias, TypedDict

# The device function that an ahead-of-time frontend returns. Its arguments and result are bit patterns.
FUNCTION_NAME = "ulpscope_foreign"

Dtype: TypeAlias = Literal["f16", "bf16", "f32", "f64", "i32", "tf32", "e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "e8m0"]
# A number, a symbol (an argument, "inf", "-inf" or "nan"), or a call: [name, *arguments].
# In ["let", *values, result], the symbols "t0", "t1" and so on are the values. In ["grad", function, variable,
# *arguments], the function has its own x, y and z.
Expression: TypeAlias = "float | str | list[Expression]"


class HelloRequest(TypedDict):
    do: Literal["hello"]


class HelloReply(TypedDict):
    version: str


class UserCode(TypedDict, total=False):
    """Has `expression`, or both `file` and `function`. In the calling process, it has `callable` instead."""

    expression: str
    file: str
    function: str
    callable: Callable[..., object]


class CompileRequest(TypedDict):
    do: Literal["compile"]
    path: str
    op: str
    expression: Expression
    autograd_expression: Expression | None
    formulas: dict[str, Expression]
    arguments: list[Dtype]
    dtype: Dtype
    result: Dtype
    rounding: str
    arch: int
    user: UserCode | None
    libdevice: str | None


class EntryPoint(TypedDict):
    name: str
    threads: int
    per_block: int
    shared_bytes: int
    cubin: str
    ptx: str


class CompileReply(TypedDict, total=False):
    """Has `entry`, `function` or both; or else `live`."""

    source: str
    note: str | None
    flags: list[str]
    tools: dict[str, str]
    entry: EntryPoint
    function: str
    live: str


class RunRequest(TypedDict):
    """Offsets are in bytes from the start of the allocation that `handle` identifies."""

    do: Literal["run"]
    live: str | None
    handle: str
    count: int
    inputs: list[tuple[int, Dtype]]
    output: int | None
    output_bytes: int
    repeats: int
    restore: list[int] | None


class DescribeRequest(TypedDict):
    do: Literal["describe"]


class CallRequest(TypedDict):
    """The array of each argument follows the request, and the result's array follows the reply."""

    do: Literal["call"]
    arguments: list[Dtype]
    result: Dtype
    count: int


class RunReply(TypedDict):
    pass


class FailureReply(TypedDict, total=False):
    """Has exactly one key."""

    missing: str
    unavailable: str
    error: str


class UnavailableError(Exception):
    """The tool does not implement the op. The message starts with "it", which stands for the tool's name."""


class CompileRejectedError(UnavailableError):
    """The tool failed to compile a catalog op, because it lacks the op or because its toolchain is broken."""


def classify_compile_error(request: CompileRequest, error: Exception) -> Exception:
    """Maps a compiler error to unavailable for a catalog op, and to a failure for user code or a toolchain fault."""
    outer_error = error
    while isinstance(error.__cause__, Exception):
        outer_error, error = error, error.__cause__
    if request["user"] is not None:
        return RuntimeError(outer_error if str(error) in str(outer_error) else f"{outer_error}\n{error}")
    lines = [line.strip() for line in str(error).splitlines() if re.search(r"\w", line)] or [repr(error)]
    line = next((line for line in lines if "error:" in line), lines[-1])
    if isinstance(error, (OSError, MemoryError, ImportError, AttributeError)) or re.search(
        "catastrophic|fatal error", str(error)
    ):
        return RuntimeError(f"the toolchain failed: {line}")
    return CompileRejectedError(f"it refuses this op and type: {line.split('error: ')[-1][:200]}")


def compile_with_control(
    compile_kernel: Callable[[CompileRequest], CompileReply], request: CompileRequest
) -> CompileReply:
    """Calls `compile_kernel`. A rejection means unavailable only if the tool compiles f32 exp, which all support."""
    try:
        return compile_kernel(request)
    except CompileRejectedError:
        control = request.copy()
        control.update({"op": "exp", "expression": ["exp", "x"], "arguments": ["f32"], "dtype": "f32", "result": "f32"})
        control["autograd_expression"] = None
        try:
            compile_kernel(control)
        except CompileRejectedError as error:
            raise RuntimeError(f"the toolchain cannot compile f32 exp: {str(error).split(': ', 1)[1]}") from None
        raise


def serve_requests(
    initialize_tool: Callable[[], str],
    compile_kernel: Callable[[CompileRequest], CompileReply],
    run_function: Callable[[RunRequest], None] | None = None,
) -> None:
    """Replies to requests until standard input closes. `initialize_tool` imports the tool and returns its version."""
    # Redirects the tool's own output to standard error.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        request: HelloRequest | CompileRequest | RunRequest = json.loads(line)
        reply: HelloReply | CompileReply | RunReply | FailureReply
        try:
            if request["do"] == "hello":
                reply = HelloReply(version=initialize_tool())
            elif request["do"] == "compile":
                reply = compile_with_control(compile_kernel, request)
            elif run_function is None:
                raise ValueError("an ahead-of-time frontend does not support `run`")
            else:
                run_function(request)
                reply = RunReply()
        except UnavailableError as error:
            reply = FailureReply(unavailable=str(error))
        except Exception as error:
            is_missing = request["do"] == "hello" and isinstance(error, (ModuleNotFoundError, FileNotFoundError))
            message = f"{type(error).__name__}: {error}"
            reply = FailureReply(missing=message) if is_missing else FailureReply(error=message)
        print("ulpscope:" + json.dumps(reply), file=replies, flush=True)
