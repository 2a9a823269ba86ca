"""The TileLang frontend: emits CUDA source, and compiles it with TileLang's own compiler and flags."""

from __future__ import annotations

from typing import Any

from .codegen import (
    DTYPE_NAMES,
    create_call_templates,
    get_parameter_names,
    import_source,
    list_operand_types,
    render_expression,
)
from .protocol import CompileReply, CompileRequest, UnavailableError, classify_compile_error, serve_requests
from .tvm_common import TVM_TEMPLATES, configure_wheel_paths, convert_to_device_function, extract_expression

INTRINSICS = create_call_templates("T.__", "exp exp10 log log2 log10 sin cos tan")

SOURCE_TEMPLATE = """
import tilelang.language as T

@T.prim_func
def kernel({tensors}):
    with T.Kernel(1, threads=1):
        out[0] = T.cast((lambda {names}: {expression})({loads}), "{result}")
"""


def initialize_tool() -> str:
    configure_wheel_paths()
    import tilelang

    return str(tilelang.__version__)


def compile_to_ptx(source: str, target: Any, config: dict[str, bool]) -> tuple[str, list[str]]:
    """Returns the PTX and the options from TileLang's compile callback, which selects the compiler and flags."""
    from tilelang.cache.cuda_binary_cache import CUDABinaryCache
    from tilelang.cuda import backend

    compiler = backend._cuda_compiler_module(pass_config=config)
    compile_cuda, recorded_options = compiler.compile_cuda, []

    def compile_and_record(code: str, _: str, arch: Any, options: list[str], verbose: bool) -> Any:
        recorded_options.extend(options)
        return compile_cuda(code, "ptx", arch, options=options, verbose=verbose)

    # TileLang's cache would store the PTX as a cubin.
    CUDABinaryCache.load = CUDABinaryCache.save = lambda *_: None
    compiler.compile_cuda = compile_and_record
    try:
        return bytes(backend.tilelang_callback_cuda_compile(source, target, config)).decode().rstrip(
            "\0"
        ), recorded_options
    finally:
        compiler.compile_cuda = compile_cuda


def compile_kernel(request: CompileRequest) -> CompileReply:
    import tilelang
    from tilelang import tvm

    dtype, names, uses_intrinsics = (
        DTYPE_NAMES[request["dtype"]],
        get_parameter_names(request),
        request["path"] == "tilelang-intrinsic",
    )
    templates = {**TVM_TEMPLATES, **(INTRINSICS if uses_intrinsics else {}), "rcp": f"(T.cast(1, '{dtype}') / {{0}})"}
    templates |= {"fma": "T.fma({all})", "round": "T.round({0}, rounding_mode='ties-away-from-zero')"}
    expression = render_expression(request, templates, f"T.{dtype}({{}})")
    if uses_intrinsics and "T.__" not in expression:
        raise UnavailableError(f"it has no explicit fast {request['op']}")
    types = zip([*names, "out"], [*request["arguments"], request["result"]], strict=True)
    program = SOURCE_TEMPLATE.format(
        tensors=", ".join(f'{name}: T.Tensor((1,), "{DTYPE_NAMES[value_type]}")' for name, value_type in types),
        names=", ".join(names),
        expression=expression,
        loads=", ".join(
            f"{name}[0]" if operand_type == argument_type else f'T.cast({name}[0], "{DTYPE_NAMES[operand_type]}")'
            for name, argument_type, operand_type in zip(
                names, request["arguments"], list_operand_types(request), strict=True
            )
        ),
        result=DTYPE_NAMES[request["result"]],
    )
    config = {tilelang.PassConfigKey.TL_ENABLE_FAST_MATH: request["path"] == "tilelang-fast"}
    target = tvm.target.Target({"kind": "cuda", "arch": f"sm_{request['arch']}"})
    try:
        with tvm.transform.PassContext(opt_level=3, config=config), target:
            source = tilelang.lower(import_source(program, request).kernel, target=target).kernel_source
        ptx, recorded_options = compile_to_ptx(convert_to_device_function(source, request), target, config)
    except Exception as error:
        raise classify_compile_error(request, error) from None
    return {
        "source": extract_expression(source),
        "flags": [flag for flag in recorded_options if "fast_math" in flag],
        "function": ptx,
    }


if __name__ == "__main__":
    serve_requests(initialize_tool, compile_kernel)
