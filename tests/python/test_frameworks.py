"""Assertions on PyTorch, JAX and CuPy callables."""

import functools
import importlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from ulpscope import AccuracyError, UlpscopeError, assert_accuracy, assert_same_bits, load_run, measure_accuracy


@dataclass
class Target:
    # torch, jax.numpy or cupy.
    module: Any
    device: str

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype) if self.module.__name__ == "torch" else array.astype(dtype)


# PyTorch on the CPU has the marker too, because .ci/run does not install its several gigabytes.
GPU_TARGETS = ["torch:cpu", "torch:cuda", "jax.numpy:cuda", "cupy:cuda"]


@pytest.fixture(params=["jax.numpy:cpu", *(pytest.param(name, marks=pytest.mark.gpu) for name in GPU_TARGETS)])
def target(request: pytest.FixtureRequest) -> Target:
    module_name, device = request.param.split(":")
    return Target(importlib.import_module(module_name), device)


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_closure_is_measured_on_its_device(target: Target, dtype: str) -> None:
    module, cast = target.module, target.cast
    row = assert_accuracy(
        lambda x: cast(module.exp(cast(x, module.float32)), x.dtype),
        "exp",
        dtype=dtype,
        max_ulp_normal=0.51,
        device=target.device,
    )
    assert row.exhaustive
    assert row.device.startswith("CPU: ") == (target.device == "cpu")
    assert list(row["tools"]) == [module.__name__.partition(".")[0]]


def test_wrong_function_fails_with_a_working_eval_line(target: Target, run_eval_line: Callable[..., str]) -> None:
    with pytest.raises(AccuracyError, match=r"worst input: x = 2 ") as failure:
        assert_accuracy(target.module.square, "x", input_range=(2, 2), max_ulp=1, device=target.device)
    # Not every framework records the module that exports a function.
    assert re.search(r"function +4 |host +2 ", run_eval_line(str(failure.value)))


def test_arguments_keep_their_order(target: Target) -> None:
    module = target.module
    options: dict[str, Any] = {"input_range": (1, 100), "samples": 50000, "device": target.device}
    assert_accuracy(lambda x, y: module.subtract(x, y), "x-y", max_ulp=0.5, **options)
    assert_same_bits(module.add, lambda x, y: module.add(y, x), argument_count=2, **options)
    with pytest.raises(AccuracyError, match="differ"):
        assert_same_bits(module.subtract, lambda x, y: module.subtract(y, x), argument_count=2, **options)


def test_in_place_function_cannot_change_the_reference_inputs(target: Target) -> None:
    module, arguments = target.module, []

    def clear_in_place(x: Any) -> Any:
        arguments.append(x)
        x *= 0
        return module.abs(x)

    row = measure_accuracy(clear_in_place, "abs", input_range=(1, 2), inputs="bits", samples=9000, device=target.device)
    assert row.misrounded == 9000
    # An argument stays readable after the binary has exited.
    assert float(arguments[0][0]) <= 2


def test_invalid_result_is_an_error(target: Target) -> None:
    module = target.module
    measure_exp = functools.partial(measure_accuracy, op="exp", dtype="f16", device=target.device)
    with pytest.raises(UlpscopeError, match="returned shape"):
        measure_exp(lambda x: module.exp(x)[1:])
    with pytest.raises(UlpscopeError, match=r"returned dtype \S*int16; expected float16"):
        measure_exp(lambda x: x.view(module.int16))
    with pytest.raises(UlpscopeError, match="raised AttributeError") as failure:
        measure_exp(lambda x: module.undefined_function(x))
    assert isinstance(failure.value.__cause__, AttributeError)
    assert measure_exp(module.exp).inputs == 65536


def test_framework_is_inferred_from_references_and_from_the_dtype() -> None:
    import jax
    import jax.numpy as jnp

    class Activation:
        def __call__(self, x: Any) -> Any:
            return jnp.negative(x)

    functions: list[Any] = [jnp.negative, jax.jit(lambda x: -x), Activation(), functools.partial(jnp.multiply, -1)]
    for function, dtype in [*((function, "f32") for function in functions), (lambda x: -x, jnp.float32)]:
        row = assert_accuracy(function, "-x", dtype=dtype, input_range=(1, 1), max_ulp=0, device="cpu")
        assert list(row["tools"]) == ["jax"]
    with pytest.raises(UlpscopeError, match="not a numpy array; `framework`"):
        measure_accuracy(jnp.exp, "exp", framework="numpy")


def test_jax_f64_requires_x64() -> None:
    import jax

    with pytest.raises(UlpscopeError, match="jax_enable_x64"):
        measure_accuracy(jax.numpy.sqrt, "sqrt", dtype="f64", device="cpu")
    with jax.enable_x64(True):
        assert_accuracy(
            jax.numpy.sqrt, "sqrt", dtype="f64", samples=9000, max_ulp=0.5, input_range=(1, 9), device="cpu"
        )


@pytest.mark.gpu
def test_torch_module_runs_on_the_gpu_by_default() -> None:
    import torch

    module = torch.nn.PReLU(init=0.5, device="cuda", dtype=torch.bfloat16)
    with torch.cuda.stream(torch.cuda.Stream()):
        row = assert_accuracy(module, "select(x<0, x/2, x)", dtype=torch.bfloat16, input_range=(-9, 9), max_ulp=0.5)
    assert row.device == torch.cuda.get_device_name()
    assert_same_bits(torch.exp, "cuda:expf(x)")


@pytest.mark.gpu
@pytest.mark.parametrize(("module_name", "path_name"), [("torch", "torch"), ("jax.numpy", "jax"), ("cupy", "cupy")])
def test_all_f32_inputs_take_under_a_second(module_name: str, path_name: str) -> None:
    module, start_time = importlib.import_module(module_name), time.perf_counter()
    row = assert_accuracy(lambda x: module.exp(x), "exp", max_ulp_normal=2)
    print(f"{module_name}: sweep {row['sweep_seconds']:.3f} s, total {time.perf_counter() - start_time:.2f} s")
    assert (row.inputs, row.exhaustive) == (2**32, True)
    assert row["sweep_seconds"] < 1
    published_rows = load_run(Path(__file__).parents[2] / "reports/h100").rows
    (expected,) = (
        other for other in published_rows if (other.op, other.dtype, other.path) == ("exp", "f32", path_name)
    )
    assert row["output_hash"] == expected["output_hash"]
