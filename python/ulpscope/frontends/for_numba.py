"""The Numba frontend: compiles a user's `@cuda.jit` kernel or device function, or an expression, to PTX."""

from __future__ import annotations

import inspect
import re
from types import SimpleNamespace
from typing import Any

from .codegen import DTYPE_NAMES, get_parameter_names, import_source, render_expression
from .jit_function import (
    JitReply,
    LaunchStep,
    describe_function,
    evaluate_argument,
    format_literal,
    get_step,
    load_function,
)
from .protocol import FUNCTION_NAME, CompileReply, CompileRequest, serve_requests

SOURCE_TEMPLATE = """
import math
from numba import cuda
from numba.cuda import libdevice, types

def {function_name}({names}):
    return types.{result}(types.{dtype}({expression}))

compute = cuda.jit({function_name}, device=True, fastmath={fastmath})

def kernel({names}, out):
    index = cuda.grid(1)
    out[index] = compute({elements})
"""
BLOCK_SIZE = 256


def initialize_tool() -> str:
    import numba_cuda

    return str(numba_cuda.__version__)


def get_numba_type(dtype: str) -> Any:
    from numba.cuda import types

    return getattr(types, DTYPE_NAMES[dtype])


def compile_to_ptx(function: Any, parameter_types: list[Any], arch: int, **options: Any) -> str:
    from numba import cuda
    from numba.cuda import dispatcher

    # Numba compiles each callee for the current device, which does not exist on a machine with no GPU.
    device = SimpleNamespace(compute_capability=divmod(arch, 10))
    dispatcher.get_current_device = lambda: device
    return str(cuda.compile_ptx(function, tuple(parameter_types), cc=device.compute_capability, **options)[0])


def needs_linking(ptx: str) -> bool:
    """Numba implements much of its 16-bit arithmetic in CUDA source files, which it links at launch."""
    return re.search(r"\.extern\s+\.func[^;]*?\b_Z", ptx) is not None


def link_kernel(function: Any, parameter_types: list[Any], arch: int, fastmath: Any) -> tuple[str, str]:
    """Returns the PTX and the hex-encoded cubin after link-time optimization."""
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda

    options = {"cc": divmod(arch, 10), "device": False, "abi": "numba", "output": "ltoir", "fastmath": fastmath}
    codes, _ = cuda.compile_all(function, tuple(parameter_types), **options)
    objects = [code if isinstance(code, ObjectCode) else ObjectCode.from_ltoir(bytes(code)) for code in codes]

    def link_objects(target: str) -> bytes:
        linker_options = LinkerOptions(arch=f"sm_{arch}", link_time_optimization=True, ptx=target == "ptx" or None)
        return bytes(Linker(*objects, options=linker_options).link(target).code)

    return link_objects("ptx").decode().rstrip("\0"), link_objects("cubin").hex()


def list_flags(fastmath: Any) -> list[str]:
    return [f"fastmath={fastmath}"] if fastmath else []


def get_fastmath_option(function: Any) -> Any:
    return getattr(function, "targetoptions", {}).get("fastmath", False)


def compile_expression(request: CompileRequest, expression: str, fastmath: Any) -> CompileReply:
    from numba.cuda import types

    names, arch = get_parameter_names(request), request["arch"]
    source = SOURCE_TEMPLATE.format(
        function_name=FUNCTION_NAME,
        names=", ".join(names),
        elements=", ".join(f"{name}[index]" for name in names),
        expression=expression,
        fastmath=fastmath,
        dtype=DTYPE_NAMES[request["dtype"]],
        result=DTYPE_NAMES[request["result"]],
    )
    module = import_source(source, request)
    value_types = [get_numba_type(dtype) for dtype in [*request["arguments"], request["result"]]]
    ptx = compile_to_ptx(
        getattr(module, FUNCTION_NAME), value_types[:-1], arch, device=True, abi="c", fastmath=fastmath
    )
    reply: CompileReply = {"source": expression, "flags": list_flags(fastmath)}
    if not needs_linking(ptx):
        return {**reply, "function": ptx}
    # The linker keeps only kernels, so such a function has no timing loops.
    ptx, cubin = link_kernel(module.kernel, [types.CPointer(value_type) for value_type in value_types], arch, fastmath)
    name = re.findall(r"\.entry\s+([\w$]+)", ptx)[0]
    return {
        **reply,
        "entry": {
            "name": name,
            "threads": BLOCK_SIZE,
            "per_block": BLOCK_SIZE,
            "shared_bytes": 0,
            "cubin": cubin,
            "ptx": ptx,
        },
    }


def compile_user_kernel(request: CompileRequest, step: LaunchStep) -> JitReply:
    """Gives each scalar the type that it has in a launch from Python: int64, float64 or boolean."""
    from numba import typeof
    from numba.cuda import types

    user_module, function = load_function(request)
    arguments = dict(step["arguments"])
    parameter_types: list[Any] = []
    launch_arguments: list[tuple[str, str | None]] = []
    for name, parameter in inspect.signature(function.py_func).parameters.items():
        argument, literal = arguments.get(name), None
        if argument is not None and argument["kind"] == "buffer":
            parameter_types.append(get_numba_type(argument["value"])[::1])
        elif argument is not None and argument["kind"] == "multiple":
            parameter_types.append(types.int64)
        else:
            value = parameter.default if argument is None else evaluate_argument(name, argument["value"], user_module)
            parameter_types.append(typeof(value))
            literal = format_literal(name, value.item() if hasattr(value, "item") else value)
        launch_arguments.append((name, literal))
    fastmath = get_fastmath_option(function)
    ptx, cubin = compile_to_ptx(function.py_func, parameter_types, request["arch"], fastmath=fastmath), None
    if needs_linking(ptx):
        ptx, cubin = link_kernel(function.py_func, parameter_types, request["arch"], fastmath)
    return {
        "flags": list_flags(fastmath),
        "code": {"ptx": ptx, "cubin": cubin, "shared_bytes": 0, "parameters": launch_arguments},
    }


def compile_kernel(request: CompileRequest) -> CompileReply:
    step = get_step(request)
    if step is None:
        return compile_expression(request, render_expression(request, {}), fastmath=False)
    user_module, function = load_function(request)
    if not hasattr(function, "py_func"):
        raise TypeError(f"{function!r} is not a @cuda.jit function")
    if step["step"] == "describe":
        return describe_function(function.py_func, (), user_module.note)
    if step["step"] == "call":
        return compile_expression(request, f"user_function({step['arguments']})", get_fastmath_option(function))
    return compile_user_kernel(request, step)


if __name__ == "__main__":
    serve_requests(initialize_tool, compile_kernel)
