"""The TVM frontend: emits CUDA source, and compiles it with TVM's own NVRTC options."""

from __future__ import annotations

from typing import Any

from .codegen import DTYPE_NAMES, get_parameter_names, render_expression
from .protocol import CompileReply, CompileRequest, classify_compile_error, serve_requests
from .tvm_common import TVM_TEMPLATES, configure_wheel_paths, convert_to_device_function, extract_expression

# The options of the last compile, as TVM passed them to NVRTC.
recorded_options: list[str] = []


def initialize_tool() -> str:
    configure_wheel_paths()
    import tvm
    from cuda.bindings import nvrtc

    compile_program = nvrtc.nvrtcCompileProgram
    # NVRTC's cache ignores floating-point options. Both the cache and the option are new in 12.9.
    cache_options = [b"--no-cache"] if tuple(nvrtc.nvrtcVersion()[1:]) >= (12, 9) else []

    def compile_and_record(program: Any, count: int, options: list[bytes]) -> Any:
        recorded_options[:] = [option.decode() for option in options]
        return compile_program(program, count + len(cache_options), [*options, *cache_options])

    nvrtc.nvrtcCompileProgram = compile_and_record
    return str(tvm.__version__)


def emit_cuda(request: CompileRequest, target: Any) -> str:
    import tvm
    from tvm import te, tirx

    dtype, names = DTYPE_NAMES[request["dtype"]], get_parameter_names(request)
    templates = {**TVM_TEMPLATES, "fma": "T.op.fma({all})", "rcp": f"(T.const(1, '{dtype}') / {{0}})"}
    expression = render_expression(request, templates, f"T.const({{}}, '{dtype}')")
    inputs = {
        name: te.placeholder((1,), DTYPE_NAMES[value_type], name)
        for name, value_type in zip(names, request["arguments"], strict=True)
    }

    def compute_element(i: Any) -> Any:
        value = eval(expression, {"T": tirx, **{name: tensor[i] for name, tensor in inputs.items()}})
        return value.astype(DTYPE_NAMES[request["result"]])

    try:
        schedule = tvm.s_tir.Schedule(
            te.create_prim_func([*inputs.values(), te.compute((1,), compute_element, name="out")])
        )
        schedule.bind(schedule.get_loops(schedule.get_sblock("out"))[0], "threadIdx.x")
        with tvm.transform.PassContext(config={"tirx.enable_fast_math": request["path"] == "tvm-fast"}):
            return str(tirx.build(schedule.mod, target=target).imports[0].inspect_source())
    except Exception as error:
        raise classify_compile_error(request, error) from None


def compile_kernel(request: CompileRequest) -> CompileReply:
    import tvm
    from tvm.support.nvcc import compile_cuda

    arch = f"sm_{request['arch']}"
    source = emit_cuda(request, tvm.target.Target({"kind": "cuda", "arch": arch}, host="llvm"))
    try:
        ptx = compile_cuda(
            convert_to_device_function(source, request), target_format="ptx", arch=arch, compiler="nvrtc"
        )
    except RuntimeError as error:
        if "error: " not in str(error):
            raise
        raise classify_compile_error(request, error) from None
    flags = [
        flag for flag in recorded_options if any(keyword in flag for keyword in ("fast_math", "ftz", "prec-", "fmad"))
    ]
    return {"source": extract_expression(source), "flags": flags, "function": bytes(ptx).decode().rstrip("\0")}


if __name__ == "__main__":
    serve_requests(initialize_tool, compile_kernel)
