"""Formulas with gradients and bindings, as ops of the package and as the frameworks' frontends render them."""

import importlib
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pytest

from ulpscope import AccuracyError, assert_accuracy
from ulpscope.frontends.protocol import CompileRequest, Expression

# The derivative of a*b^3 by b, with a shared square. Its arguments follow.
GRADIENT: list[Expression] = ["grad", ["let", ["mul", "y", "y"], ["mul", ["mul", "x", "y"], "t0"]], "y"]
CASES: list[tuple[Expression, Callable[[Any, Any], Any]]] = [
    ([*GRADIENT, "x", "y"], lambda x, y: 3 * x * y**2),
    ([*GRADIENT, "x", "x"], lambda x, y: 3 * x**3),
    (["add", [*GRADIENT, "y", 2.0], "x"], lambda x, y: 12 * y + x),
    (["grad", [*GRADIENT, "x", "y"], "y", "x", "y"], lambda x, y: 6 * x * y),
    (["grad", "y", "x", "x", "y"], lambda x, y: 0 * x),
    (["let", ["exp", "x"], ["select", ["lt", "t0", 1.0], 0.0, "t0"]], lambda x, y: np.exp(x) * (x >= 0)),
    (["grad", ["tanh_grad", "x"], "x", "x"], lambda x, y: -2 * np.tanh(x) / np.cosh(x) ** 2),
    (["round_to_f16", ["div", "x", "y"]], lambda x, y: (x / y).astype(np.float16)),
]


@pytest.mark.parametrize("framework", ["jax", pytest.param("torch", marks=pytest.mark.gpu)])
def test_frontend_differentiates_with_autograd(framework: str) -> None:
    frontend = importlib.import_module(f"ulpscope.frontends.for_{framework}").frontend
    module = importlib.import_module("jax.numpy" if framework == "jax" else framework)
    x, y = np.array([-1.5, 0.25, 2], np.float32), np.array([3, -7, 0.75], np.float32)
    # The request's function is not adapted to the GPU.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frontend, "prepare_function", lambda function, _: function)
        for expression, compute_expected in CASES:
            request = {"autograd_expression": expression, "formulas": {}, "arguments": ["f32"] * 2, "user": None}
            function = frontend.functions[frontend.compile_kernel(cast(CompileRequest, request))["live"]]
            actual = function(module.asarray(x), module.asarray(y))
            np.testing.assert_allclose(np.asarray(actual), compute_expected(x, y), rtol=1e-5, err_msg=str(expression))


def test_backward_pass_is_measured_against_the_exact_derivative() -> None:
    def compute_stably(x: np.ndarray) -> np.ndarray:
        return (np.cosh(x.astype(np.float64)) ** -2).astype(x.dtype)

    def compute_with_cancellation(x: np.ndarray) -> np.ndarray:
        return 1 - np.tanh(x) ** 2

    for op in ("tanh_grad", "let f(u) = tanh(u); grad(f(x))"):
        assert_accuracy(compute_stably, op, dtype="f16", input_range=(-8, 8), max_ulp=0.5)
        with pytest.raises(AccuracyError):
            assert_accuracy(compute_with_cancellation, op, dtype="f16", input_range=(-8, 8), max_ulp=100)
