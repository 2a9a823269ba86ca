"""The CuPy frontend: runs ops as ufuncs."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from typing import Any

from .codegen import BIT_WIDTHS, DTYPE_NAMES, create_call_templates
from .live import DeviceSpan, LiveFrontend
from .protocol import CompileRequest, UnavailableError, serve_requests

TEMPLATES = {
    **create_call_templates(
        "cupy.",
        "exp exp2 expm1 log log2 log10 log1p sin cos tan asin=arcsin acos=arccos atan=arctan atan2=arctan2 sinh "
        "cosh tanh asinh=arcsinh acosh=arccosh atanh=arctanh sqrt cbrt hypot pow=power powi=power abs absi=abs "
        "floor ceil trunc rint fmod rcp=reciprocal min=fmin max=fmax",
    ),
    # With two Python floats, `where` would return f64 and widen the rest of the expression.
    "select": "cupy.where({0}, *(x.dtype.type(v) if isinstance(v, float) else v for v in ({1}, {2})))",
    **create_call_templates("cupyx.", "rsqrt"),
    **create_call_templates(
        "special.", "erf erfc exp10 tgamma=gamma lgamma=gammaln sigmoid=expit logsigmoid=log_expit"
    ),
}


def initialize_tool() -> str:
    import cupy

    return str(cupy.__version__)


def get_dtype(name: str) -> Any:
    import cupy

    if name != "bf16" and BIT_WIDTHS[name] > 8:
        return cupy.dtype(DTYPE_NAMES[name])
    if int(cupy.__version__.split(".")[0]) < 14 or importlib.util.find_spec("ml_dtypes") is None:
        raise UnavailableError(f"it needs version 14 or later, and the package ml_dtypes, for {name}")
    return cupy.dtype(getattr(importlib.import_module("ml_dtypes"), DTYPE_NAMES[name]))


def wrap_span(span: DeviceSpan, dtype: str) -> Any:
    import cupy

    return cupy.asarray(span).view(get_dtype(dtype))


def prepare_function(function: Callable[..., Any], request: CompileRequest) -> Callable[..., Any]:
    dtype, result = get_dtype(request["dtype"]), get_dtype(request["result"])
    return lambda *arrays: function(*arrays).astype(dtype, copy=False).astype(result, order="C", copy=False)


def get_result_buffer(result: Any) -> tuple[int, int]:
    result.device.synchronize()
    return result.data.ptr, result.nbytes


frontend = LiveFrontend(
    "import cupy\nimport cupyx\nfrom cupyx.scipy import special",
    TEMPLATES,
    wrap_span,
    prepare_function,
    get_result_buffer,
)

if __name__ == "__main__":
    serve_requests(initialize_tool, frontend.compile_kernel, frontend.run_function)
