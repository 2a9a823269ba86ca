"""Converts between the binary's buffers and the arrays of NumPy, PyTorch, JAX and CuPy."""

from __future__ import annotations

import ctypes
import importlib
from typing import Any, ClassVar

from ._errors import UlpscopeError
from .frontends import for_cupy, for_jax, for_torch
from .frontends.codegen import DTYPE_NAMES
from .frontends.live import LiveFrontend


class Framework:
    """The default methods are for NumPy's interface."""

    name: ClassVar[str]
    array_type_name: ClassVar[str] = "ndarray"
    device_types: ClassVar[tuple[str, ...]] = ("cpu",)
    # Maps GPU memory to arrays, if `device_types` has "cuda".
    frontend: ClassVar[LiveFrontend]

    def __init__(self) -> None:
        try:
            self.module: Any = importlib.import_module(self.name)
        except ImportError as error:
            raise UlpscopeError(f"cannot import the framework {self.name}: {error}") from error
        self.array_type: Any = getattr(self.module, self.array_type_name)

    def get_default_device(self) -> str:
        return self.device_types[0]

    def get_dtype(self, dtype: str) -> Any:
        import ml_dtypes
        import numpy

        return numpy.dtype(getattr(ml_dtypes, DTYPE_NAMES[dtype], DTYPE_NAMES[dtype]))

    def get_device(self, array: Any) -> str:
        return str(getattr(array, "device", "cpu"))

    def suppress_float_warnings(self) -> Any:
        """Returns a context manager. A sweep includes inputs that overflow, or that are outside the op's domain."""
        import numpy

        return numpy.errstate(all="ignore")

    def wrap_bytes(self, buffer: bytearray, dtype: str) -> Any:
        """Returns a CPU array with the content of `buffer`."""
        import numpy

        return numpy.frombuffer(buffer, self.get_dtype(dtype))

    def read_bytes(self, array: Any) -> bytes:
        import numpy

        return bytes(numpy.asarray(array).tobytes())

    def copy_view(self, view: Any, dtype: str) -> Any:
        """Copies an array from `frontend.wrap_span` to memory that the framework owns."""
        return view.copy()

    def make_contiguous(self, array: Any) -> Any:
        return self.module.ascontiguousarray(array)


class NumpyFramework(Framework):
    name = "numpy"


class CupyFramework(Framework):
    name, device_types, frontend = "cupy", ("cuda",), for_cupy.frontend


class TorchFramework(Framework):
    name, array_type_name, device_types, frontend = "torch", "Tensor", ("cpu", "cuda"), for_torch.frontend

    def get_default_device(self) -> str:
        return "cuda" if self.module.cuda.is_available() else "cpu"

    def get_dtype(self, dtype: str) -> Any:
        if not hasattr(self.module, DTYPE_NAMES[dtype]):
            raise UlpscopeError(f"PyTorch {self.module.__version__} has no dtype for {dtype}")
        return getattr(self.module, DTYPE_NAMES[dtype])

    def wrap_bytes(self, buffer: bytearray, dtype: str) -> Any:
        return self.module.frombuffer(buffer, dtype=self.get_dtype(dtype)).clone()

    def read_bytes(self, array: Any) -> bytes:
        return ctypes.string_at(array.data_ptr(), array.nbytes)

    def copy_view(self, view: Any, dtype: str) -> Any:
        return view.clone()

    def make_contiguous(self, array: Any) -> Any:
        return array.detach().resolve_neg().contiguous()


class JaxFramework(Framework):
    name, array_type_name, device_types, frontend = "jax", "Array", ("cpu", "cuda"), for_jax.frontend

    def get_default_device(self) -> str:
        return "cuda" if self.module.default_backend() == "gpu" else "cpu"

    def get_dtype(self, dtype: str) -> Any:
        if dtype == "f64" and not self.module.config.jax_enable_x64:
            raise UlpscopeError('JAX would truncate f64 to f32; call jax.config.update("jax_enable_x64", True)')
        if dtype in ("e2m3", "e3m2", "e2m1"):
            raise UlpscopeError(f"JAX packs {dtype}, and ulpscope stores one value in each byte; use NumPy arrays")
        return super().get_dtype(dtype)

    def wrap_bytes(self, buffer: bytearray, dtype: str) -> Any:
        return self.module.device_put(super().wrap_bytes(buffer, dtype), self.module.devices("cpu")[0])

    def copy_view(self, view: Any, dtype: str) -> Any:
        return self.module.lax.bitcast_convert_type(view.copy(), self.get_dtype(dtype))

    def make_contiguous(self, array: Any) -> Any:
        return array


FRAMEWORKS: dict[str, type[Framework]] = {
    framework.name: framework for framework in (NumpyFramework, TorchFramework, JaxFramework, CupyFramework)
}
