"""The Triton frontend: compiles an expression to a kernel and a device function, or compiles a user's kernel."""

from __future__ import annotations

import re
from typing import Any

from .codegen import (
    BIT_WIDTHS,
    DTYPE_NAMES,
    FLOAT_TYPE_NAMES,
    create_call_templates,
    create_cast_template,
    create_rounding_templates,
    format_source,
    get_parameter_names,
    import_source,
    list_operand_types,
    render_expression,
)
from .jit_function import (
    JitReply,
    LaunchStep,
    describe_function,
    evaluate_argument,
    format_literal,
    get_step,
    load_function,
)
from .protocol import (
    FUNCTION_NAME,
    CompileRejectedError,
    CompileReply,
    CompileRequest,
    UnavailableError,
    classify_compile_error,
    serve_requests,
)

BLOCK_SIZE, WARP_COUNT, WARP_SIZE = 1024, 4, 32
# Triton's launcher specializes a kernel for pointers and integers that are multiples of this.
DIVISIBILITY = 16
COMMON_TEMPLATES = create_call_templates(
    "tl.", "select=where min=minimum max=maximum fmin=minimum fmax=maximum"
) | create_rounding_templates(
    "({0}.to(tl.TYPE).to(x.dtype))", {**FLOAT_TYPE_NAMES, "e4m3": "float8e4nv", "e5m2": "float8e5"}
)
LANGUAGE_TEMPLATES = create_call_templates(
    "tl.", "exp exp2 log log2 sin cos sqrt rsqrt erf floor ceil abs absi=abs fma sigmoid"
)
LIBDEVICE_TEMPLATES = create_call_templates(
    "libdevice.",
    "exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh "
    "sinpi cospi sqrt rsqrt cbrt hypot pow powi=pow erf erfc tgamma lgamma abs absi=abs floor ceil trunc round rint "
    "fmod fma erfinv erfcinv erfcx normcdf normcdfinv j0 j1 y0 y1 i0=cyl_bessel_i0 i1=cyl_bessel_i1 rcbrt rhypot "
    "remainder copysign nextafter fdim",
) | {"ldexp": "libdevice.ldexp({0}, tl.cast({1}, tl.int32))"}
TEMPLATES_BY_PATH = {
    "triton": {**COMMON_TEMPLATES, **LANGUAGE_TEMPLATES, "fmod": "({0} % {1})"},
    "triton-libdevice": {**COMMON_TEMPLATES, **LIBDEVICE_TEMPLATES},
}
POINTEE_TYPES = {
    "f16": "fp16",
    "bf16": "bf16",
    "f32": "fp32",
    "f64": "fp64",
    "i32": "i32",
    "e4m3": "fp8e4nv",
    "e5m2": "fp8e5",
}
HALF_TYPES = ("f16", "bf16")
TYPE_NAMES = DTYPE_NAMES | {"e4m3": "float8e4nv", "e5m2": "float8e5"}

SOURCE_TEMPLATE = """
import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def compute({names}):
    {assignments}return ({expression}).to(tl.{dtype}).to(tl.{result})

@triton.jit
def kernel({names}, out):
    at = tl.program_id(0) * {block} + tl.arange(0, {block})
    tl.store(out + at, compute({loads}))

@triton.jit(noinline=True)
def on_bits({names}):
    return compute({casts}).to(tl.uint{result_bits}, bitcast=True).to(tl.uint{result_word})

@triton.jit
def caller({names}, out):
    tl.store(out, on_bits({scalars}))
"""


def initialize_tool() -> str:
    import triton

    return str(triton.__version__)


def compile_specialization(
    function: Any,
    signature: dict[str, str],
    constants: dict[str, Any],
    divisible_names: set[str],
    arch: int,
    warp_count: int = WARP_COUNT,
) -> Any:
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    indices = (index for index, name in enumerate(function.arg_names) if name in divisible_names)
    attributes = {(index,): [["tt.divisibility", DIVISIBILITY]] for index in indices}
    source = ASTSource(function, signature, constants, attributes)
    return triton.compile(source, target=GPUTarget("cuda", arch, WARP_SIZE), options={"num_warps": warp_count})


def compile_jit_function(function: Any, pointees: list[str], arch: int) -> Any:
    signature = {name: f"*{pointee}" for name, pointee in zip(function.arg_names, pointees, strict=True)}
    return compile_specialization(function, signature, {}, set(signature), arch)


def list_flags(kernel: Any) -> list[str]:
    # TRITON_DEFAULT_FP_FUSION=0 changes the code.
    return [] if kernel.metadata.enable_fp_fusion else ["enable_fp_fusion=False"]


def unwrap_function(wrapper: Any) -> Any:
    """Returns the `@triton.jit` function inside decorators such as `triton.autotune`."""
    from triton.runtime import JITFunction

    function = wrapper
    while function is not None and not isinstance(function, JITFunction):
        function = getattr(function, "fn", None) or getattr(function, "__wrapped__", None)
    if function is None:
        raise TypeError(f"{wrapper!r} is not a @triton.jit function")
    return function


def infer_scalar_type(value: Any) -> str:
    """Returns the type that Triton's launcher gives a Python scalar."""
    if isinstance(value, float):
        return "fp32"
    return "u1" if isinstance(value, bool) else "i32" if -(2**31) <= value < 2**31 else "i64"


def compile_user_kernel(request: CompileRequest, step: LaunchStep) -> JitReply:
    user_module, wrapper = load_function(request)
    function, arguments = unwrap_function(wrapper), dict(step["arguments"])
    signature: dict[str, str] = {}
    constants: dict[str, Any] = {}
    divisible_names: set[str] = set()
    launch_arguments: list[tuple[str, str | None]] = []
    for parameter in function.params:
        name, argument, literal = parameter.name, arguments.get(parameter.name), None
        if argument is not None and argument["kind"] == "buffer":
            signature[name], divisor = f"*{POINTEE_TYPES[argument['value']]}", DIVISIBILITY
        elif argument is not None and argument["kind"] == "multiple":
            signature[name], divisor = parameter.annotation_type or "i32", argument["value"]
        else:
            value = parameter.default if argument is None else evaluate_argument(name, argument["value"], user_module)
            if parameter.is_constexpr or value is None:
                signature[name], constants[name] = "constexpr", value
                continue
            value = float(value) if parameter.annotation_type.startswith(("fp", "bf")) else value
            literal = format_literal(name, value)
            signature[name] = parameter.annotation_type or infer_scalar_type(value)
            divisor = int(value) if signature[name].startswith("i") else 1
        if divisor % DIVISIBILITY == 0 and not parameter.do_not_specialize:
            divisible_names.add(name)
        launch_arguments.append((name, literal))
    warp_count = max((step["threads"] or WARP_COUNT * WARP_SIZE) // WARP_SIZE, 1)
    try:
        kernel = compile_specialization(function, signature, constants, divisible_names, request["arch"], warp_count)
    except Exception as error:
        raise classify_compile_error(request, error) from None
    return {
        "flags": list_flags(kernel),
        "code": {
            "ptx": kernel.asm["ptx"],
            "cubin": kernel.asm["cubin"].hex(),
            "shared_bytes": kernel.metadata.shared,
            "parameters": launch_arguments,
        },
    }


def format_conversion(request: CompileRequest, source_type: str) -> str:
    """Returns the arguments of `to` for the result, after `tl.`. Triton can round a float downcast toward zero."""
    result = request["result"]
    is_downcast = "i32" not in (source_type, result) and BIT_WIDTHS[result] < BIT_WIDTHS[source_type]
    option = ", fp_downcast_rounding='rtz'" if is_downcast and request["rounding"] == "toward-zero" else ""
    return TYPE_NAMES[result] + option


def compile_kernel(request: CompileRequest) -> CompileReply:
    step = get_step(request)
    if step is None:
        if request["path"] == "triton-libdevice" and request["op"] in ("div", "rcp"):
            raise UnavailableError(f"it has no plain {request['op']}, only forms such as {request['op']}_rn")
        # Triton converts a Python float to f32, except as an operand of arithmetic on a tensor.
        constant_template = "tl.full((), {}, tl.float64)" if request["dtype"] == "f64" else "{}"
        cast = create_cast_template(request, "{0}.to(tl.TYPE)", format_conversion(request, request["arguments"][0]))
        assignments: list[str] = []
        expression = render_expression(
            request, TEMPLATES_BY_PATH[request["path"]] | cast, constant_template, assignments
        )
        try:
            return compile_expression(request, expression, assignments="".join(assignments))
        except CompileRejectedError:
            if request["dtype"] not in HALF_TYPES:
                raise
        reply = compile_expression(request, expression, assignments="".join(assignments), widens_halves=True)
        return {**reply, "note": "through f32"}
    if step["step"] == "launch":
        return compile_user_kernel(request, step)
    user_module, wrapper = load_function(request)
    function = unwrap_function(wrapper)
    if step["step"] == "call":
        return compile_expression(request, f"user_function({step['arguments']})", function)
    constant_names = [parameter.name for parameter in function.params if parameter.is_constexpr]
    return describe_function(function.fn, constant_names, user_module.note)


def compile_expression(
    request: CompileRequest,
    expression: str,
    user_function: Any = None,
    assignments: str = "",
    widens_halves: bool = False,
) -> CompileReply:
    names, types, result = get_parameter_names(request), request["arguments"], request["result"]
    operand_types = ["f32" if widens_halves and name in HALF_TYPES else name for name in list_operand_types(request)]
    widenings = [
        "" if operand_type == value_type else f".to(tl.{TYPE_NAMES[operand_type]})"
        for operand_type, value_type in zip(operand_types, types, strict=True)
    ]
    casts = (
        f"{name}.to(tl.uint{BIT_WIDTHS[value_type]}).to(tl.{TYPE_NAMES[value_type]}, bitcast=True){widening}"
        for name, value_type, widening in zip(names, types, widenings, strict=True)
    )
    source = SOURCE_TEMPLATE.format(
        names=", ".join(names),
        assignments=assignments,
        expression=expression,
        dtype=TYPE_NAMES[request["dtype"]],
        result=format_conversion(request, request["dtype"]),
        block=BLOCK_SIZE,
        loads=", ".join(f"tl.load({name} + at){widening}" for name, widening in zip(names, widenings, strict=True)),
        casts=", ".join(casts),
        scalars=", ".join(f"tl.load({name})" for name in names),
        result_bits=BIT_WIDTHS[result],
        result_word=max(BIT_WIDTHS[result], 32),
    )
    module = import_source(source, request)
    if user_function is not None:
        module.__dict__["user_function"] = user_function
    try:
        kernel = compile_jit_function(
            module.kernel, [POINTEE_TYPES[value_type] for value_type in [*types, result]], request["arch"]
        )
    except Exception as error:
        raise classify_compile_error(request, error) from None
    reply: CompileReply = {
        "source": assignments + format_source(request, expression),
        "flags": list_flags(kernel),
        "entry": {
            "name": "kernel",
            "threads": WARP_SIZE * WARP_COUNT,
            "per_block": BLOCK_SIZE,
            "shared_bytes": kernel.metadata.shared,
            "cubin": kernel.asm["cubin"].hex(),
            "ptx": kernel.asm["ptx"],
        },
    }
    try:
        word_types = [f"u{max(BIT_WIDTHS[value_type], 32)}" for value_type in [*types, result]]
        ptx = compile_jit_function(module.caller, word_types, request["arch"]).asm["ptx"]
    except Exception:
        # A function that needs a whole block has no scalar form, so only its streaming is timed.
        return reply
    return {**reply, "function": re.sub(r"[\w$]*on_bits[\w$]*?(?=_param_\d|\b)", FUNCTION_NAME, ptx)}


if __name__ == "__main__":
    serve_requests(initialize_tool, compile_kernel)
