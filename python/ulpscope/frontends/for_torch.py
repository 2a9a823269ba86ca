"""The PyTorch frontend: runs ops eagerly or under torch.compile."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .codegen import DTYPE_NAMES, FLOAT_TYPE_NAMES, create_call_templates, create_rounding_templates, list_operand_types
from .live import DeviceSpan, LiveFrontend, add_autograd_templates
from .protocol import CompileRequest, UnavailableError, serve_requests

TEMPLATES = {
    **create_call_templates(
        "torch.",
        "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sqrt "
        "rsqrt hypot pow powi=pow erf erfc lgamma abs absi=abs floor ceil trunc rint=round fmod sigmoid "
        "rcp=reciprocal",
    ),
    **create_call_templates(
        "torch.special.",
        "erfinv erfcx normcdf=ndtr normcdfinv=ndtri digamma logit sinc j0=bessel_j0 j1=bessel_j1 y0=bessel_y0 "
        "y1=bessel_y1 i0 i1",
    ),
    "trigamma": "torch.special.polygamma(1, {0})",
    "ldexp": "torch.ldexp({0}, torch.as_tensor({1}, device=x.device).int())",
    **{
        name: f"torch.{name}(*(torch.as_tensor(v, dtype=x.dtype, device=x.device) for v in ({{all}})))"
        for name in ("copysign", "nextafter", "fmin", "fmax", "logaddexp")
    },
    **create_call_templates("F.", "silu gelu softplus logsigmoid elu mish hardswish"),
    **create_rounding_templates(
        "({0}.to(torch.TYPE).to(x.dtype))", {**FLOAT_TYPE_NAMES, "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}
    ),
    "gelu_tanh": "F.gelu({0}, approximate='tanh')",
    # With two Python floats, `where` would return the default dtype.
    "select": "torch.where({0}, *(torch.as_tensor(v, dtype=x.dtype, device=x.device) for v in ({1}, {2})))",
    "min": "torch.fmin(*(torch.as_tensor(v, dtype=x.dtype, device=x.device) for v in ({all})))",
    "max": "torch.fmax(*(torch.as_tensor(v, dtype=x.dtype, device=x.device) for v in ({all})))",
}
IMPORTS = """
import torch
import torch.nn.functional as F

def broadcast(value, like):
    return torch.full_like(like, value) if isinstance(value, float) else value.expand_as(like)

def differentiate(function, value, like):
    result, pull_back = torch.func.vjp(lambda t: broadcast(function(t), like), broadcast(value, like))
    return pull_back(torch.ones_like(result))[0]
"""


def initialize_tool() -> str:
    # Inductor's compile workers would outlive a killed frontend.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import torch

    return str(torch.__version__)


def wrap_span(span: DeviceSpan, dtype: str) -> Any:
    import torch

    return torch.as_tensor(span, device="cuda").view(getattr(torch, DTYPE_NAMES[dtype]))


def prepare_function(function: Callable[..., Any], request: CompileRequest) -> Callable[..., Any]:
    import torch

    compiled = (
        torch.compile(function, dynamic=False, fullgraph=True) if request["path"] == "torch-compile" else function
    )
    if request["user"] is None:
        # As in training, the outermost backward pass records no graph. Otherwise silu's would not be its fused kernel.
        compiled = torch.no_grad()(compiled)
    dtype, result = (getattr(torch, DTYPE_NAMES[name]) for name in (request["dtype"], request["result"]))
    operand_types = [getattr(torch, DTYPE_NAMES[name]) for name in list_operand_types(request)]

    def call_with_casts(*tensors: Any) -> Any:
        operands = (tensor.to(operand_type) for tensor, operand_type in zip(tensors, operand_types, strict=True))
        try:
            return compiled(*operands).to(tensors[0].device, dtype).to(result).contiguous()
        except RuntimeError as error:
            # PyTorch reports a missing dtype only when the op runs.
            if request["user"] is None and "not implemented for" in str(error):
                raise UnavailableError(f"it refuses this op and type: {str(error).splitlines()[0]}") from None
            raise

    return call_with_casts


def get_result_buffer(result: Any) -> tuple[int, int]:
    import torch

    torch.cuda.synchronize()
    return result.data_ptr(), result.nbytes


frontend = LiveFrontend(IMPORTS, add_autograd_templates(TEMPLATES), wrap_span, prepare_function, get_result_buffer)
frontend.cast_template = "{0}.to(torch.TYPE)"

if __name__ == "__main__":
    serve_requests(initialize_tool, frontend.compile_kernel, frontend.run_function)
