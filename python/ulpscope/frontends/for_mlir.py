"""Lowers an op from MLIR's math and arith dialects to PTX, with mlir-opt."""

from __future__ import annotations

import re
import shutil
import struct
import subprocess
from typing import Any

from .codegen import (
    BIT_WIDTHS,
    FLOAT_TYPE_NAMES,
    ROUNDING_PREFIX,
    create_rounding_templates,
    fold_expression,
    get_parameter_names,
)
from .protocol import FUNCTION_NAME, CompileReply, CompileRequest, classify_compile_error, serve_requests

MATH_OPS = (
    "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc "
    "sqrt rsqrt cbrt floor ceil trunc round fma absi copysign"
)
ARITH_OPS = {"add": "addf", "sub": "subf", "mul": "mulf", "div": "divf", "rcp": "divf", "neg": "negf", "fmod": "remf"}
MLIR_OPS = {
    **{name: f"math.{name}" for name in MATH_OPS.split()},
    **{
        name: f"math.{mlir_name}"
        for name, mlir_name in {"pow": "powf", "powi": "fpowi", "abs": "absf", "rint": "roundeven"}.items()
    },
    **{
        name: f"arith.{mlir_name}"
        for name, mlir_name in {**ARITH_OPS, "min": "minnumf", "max": "maxnumf", "select": "select"}.items()
    },
    "fmin": "arith.minnumf",
    "fmax": "arith.maxnumf",
    **{name: f"arith.cmpf o{name}," for name in ("lt", "le", "eq")},
    **create_rounding_templates("arith.truncf", FLOAT_TYPE_NAMES),
}


def find_mlir_opt() -> str:
    found = next(filter(None, map(shutil.which, ["mlir-opt", *(f"mlir-opt-{n}" for n in range(30, 18, -1))])), None)
    if found is None:
        raise FileNotFoundError("mlir-opt is not on the PATH")
    return found


def initialize_tool() -> str:
    version_output = subprocess.run([find_mlir_opt(), "--version"], capture_output=True, text=True, check=True).stdout
    return str(re.findall(r"version (\S+)", version_output)[0])


class FunctionBuilder:
    """Accumulates the operations of one MLIR function."""

    def __init__(self, request: CompileRequest) -> None:
        self.lines: list[str] = []
        self.op_names: list[str] = []
        self.dtype: str = request["dtype"]
        self.flags = " fastmath<afn>" if request["path"] == "mlir-fast" else ""

    def add_operation(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def add_cast(self, operation: str, value: str, source: str, target: str) -> str:
        return value if source == target else self.add_operation(f"arith.{operation} {value} : {source} to {target}")

    def add_constant(self, number: Any) -> str:
        f64_value = self.add_operation(f"arith.constant 0x{struct.pack('>d', float(number)).hex()} : f64")
        return self.add_cast("truncf", f64_value, "f64", self.dtype)

    def add_rounding(self, value: str, dtype: str) -> str:
        """Converts through a type that is at least as wide as both, since f16 and bf16 have no direct conversion."""
        wide_type = "f64" if "f64" in (dtype, self.dtype) else "f32"
        for source, target in ((self.dtype, dtype), (dtype, self.dtype)):
            value = self.add_cast("truncf", self.add_cast("extf", value, source, wide_type), wide_type, target)
        return value

    def add_call(self, name: str, *values: str) -> str:
        if name.startswith(ROUNDING_PREFIX):
            self.op_names.append(MLIR_OPS[name])
            return self.add_rounding(values[0], name.removeprefix(ROUNDING_PREFIX))
        operands = [self.add_constant(1), *values] if name == "rcp" else values
        flags = "" if name in ("select", "absi") else self.flags
        self.op_names.append(MLIR_OPS[name].rstrip(",") + flags)
        return self.add_operation(
            f"{MLIR_OPS[name]} {', '.join(operands)}{flags} : {self.dtype}{', i32' if name == 'powi' else ''}"
        )


def get_word_type(dtype: str) -> str:
    return f"i{max(BIT_WIDTHS[dtype], 32)}"


def run_passes(module: str, passes: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run([find_mlir_opt(), *passes], input=module, capture_output=True, text=True, check=False)


def compile_kernel(request: CompileRequest) -> CompileReply:
    builder, result = FunctionBuilder(request), request["result"]
    typed_parameters = list(zip(get_parameter_names(request), request["arguments"], strict=True))
    arguments = {
        name: builder.add_cast(
            "bitcast",
            builder.add_cast("trunci", f"%{name}", get_word_type(value_type), f"i{BIT_WIDTHS[value_type]}"),
            f"i{BIT_WIDTHS[value_type]}",
            value_type,
        )
        for name, value_type in typed_parameters
    }
    value = fold_expression(
        request, MLIR_OPS, lambda node: arguments.get(node) or builder.add_constant(node), builder.add_call
    )
    bits = builder.add_cast(
        "bitcast", builder.add_cast("truncf", value, builder.dtype, result), result, f"i{BIT_WIDTHS[result]}"
    )
    returned = builder.add_cast("extui", bits, f"i{BIT_WIDTHS[result]}", get_word_type(result))
    signature = ", ".join(f"%{name}: {get_word_type(value_type)}" for name, value_type in typed_parameters)
    lines = "\n".join([*builder.lines, f"return {returned} : {get_word_type(result)}"])
    function = f"func.func @{FUNCTION_NAME}({signature}) -> {get_word_type(result)} {{\n{lines}\n}}"
    module = f"gpu.module @kernels {{\n{function}\n}}"

    if request["libdevice"] is None:
        raise FileNotFoundError("MLIR links libdevice, and none was found; run `ulpscope doctor`, or give --libdevice")
    # LLVM's default PTX version is the architecture's oldest, which before sm_100 lacks some 16-bit instructions.
    features = "+ptx80" if request["arch"] <= 90 else ""
    # The default pipeline cannot link a chosen libdevice, so it only decides whether MLIR compiles the op.
    options = f"cubin-chip=sm_{request['arch']} cubin-features={features} cubin-format=llvm"
    default_pipeline = run_passes(module, [f"--gpu-lower-to-nvvm-pipeline={options}"])
    if "failed to legalize" in default_pipeline.stderr:
        raise classify_compile_error(request, RuntimeError(default_pipeline.stderr))
    target = f"chip=sm_{request['arch']} features={features} O=3 l={{{request['libdevice']}}}"
    passes = ["--convert-gpu-to-nvvm", "--reconcile-unrealized-casts", "--gpu-module-to-binary=format=isa"]
    lowered = run_passes(module, [f"--nvvm-attach-target={target}", *passes])
    if lowered.returncode != 0:
        raise classify_compile_error(request, RuntimeError(lowered.stderr))
    escaped = re.findall(r'assembly = "((?:[^"\\]|\\.)*)"', lowered.stdout)[0]
    ptx = re.sub(r"\\([0-9A-F]{2})", lambda match: chr(int(match[1], 16)), escaped)
    return {"source": "; ".join(builder.op_names), "function": ptx.rstrip("\0")}


if __name__ == "__main__":
    serve_requests(initialize_tool, compile_kernel)
