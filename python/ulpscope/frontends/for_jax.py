"""The JAX frontend: runs ops under jax.jit."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from .codegen import DTYPE_NAMES, create_call_templates, list_operand_types
from .live import DeviceSpan, LiveFrontend
from .protocol import CompileRequest, serve_requests

TEMPLATES = {
    **create_call_templates(
        "jnp.",
        "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sqrt "
        "cbrt hypot pow powi=pow abs absi=abs floor ceil trunc rint fmod rcp=reciprocal select=where min=fmin "
        "max=fmax",
    ),
    **create_call_templates("jax.lax.", "rsqrt erf erfc lgamma round"),
    **create_call_templates("jax.scipy.special.", "tgamma=gamma"),
    **create_call_templates("jax.nn.", "sigmoid silu softplus logsigmoid=log_sigmoid gelu_tanh=gelu"),
    "gelu": "jax.nn.gelu({0}, approximate=False)",
}


def initialize_tool() -> str:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_PLATFORMS", "cuda")
    import jax

    return str(jax.__version__)


def wrap_span(span: DeviceSpan, _: str) -> Any:
    import jax.numpy as jnp

    return jnp.asarray(span)


def prepare_function(function: Callable[..., Any], request: CompileRequest) -> Callable[..., Any]:
    import jax

    jax.config.update("jax_enable_x64", "f64" in (*request["arguments"], request["result"]))
    types = [DTYPE_NAMES[value_type] for value_type in request["arguments"]]
    operand_types = [DTYPE_NAMES[value_type] for value_type in list_operand_types(request)]

    def call_with_casts(*arrays: Any) -> Any:
        arguments = map(jax.lax.bitcast_convert_type, arrays, types)
        value = function(*map(jax.lax.convert_element_type, arguments, operand_types))
        return value.astype(DTYPE_NAMES[request["dtype"]]).astype(DTYPE_NAMES[request["result"]])

    jitted: Callable[..., Any] = jax.jit(call_with_casts)
    return jitted


def get_result_buffer(result: Any) -> tuple[int, int]:
    return result.block_until_ready().unsafe_buffer_pointer(), result.nbytes


frontend = LiveFrontend(
    "import jax\nimport jax.numpy as jnp\nimport jax.scipy.special",
    TEMPLATES,
    wrap_span,
    prepare_function,
    get_result_buffer,
)

if __name__ == "__main__":
    serve_requests(initialize_tool, frontend.compile_kernel, frontend.run_function)
