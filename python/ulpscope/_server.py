"""Serves the binary's requests for a callable in this process. docs/compilers.md specifies the protocol."""

from __future__ import annotations

import json
import socket
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._errors import UlpscopeError
from ._frameworks import Framework
from .frontends import for_triton
from .frontends.codegen import BIT_WIDTHS, DTYPE_NAMES
from .frontends.live import IpcMapping
from .frontends.protocol import CallRequest, CompileReply, CompileRequest, Dtype, RunRequest


def format_type(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


def get_function_name(function: object) -> str:
    if hasattr(function, "func"):
        return get_function_name(function.func)
    # A builtin's qualified name starts with an internal class, as in `_VariableFunctionsClass.exp`.
    return str(getattr(function, "__name__", type(function).__name__))


class CallableServer:
    """Owns a socket pair. The binary inherits `binary_socket`."""

    def __init__(self, function: Callable[..., Any], tool_name: str) -> None:
        self.function, self.function_name = function, get_function_name(function)
        self.socket, self.binary_socket = socket.socketpair()
        # Overrides socket.setdefaulttimeout.
        self.socket.setblocking(True)
        self.binary_socket.setblocking(True)
        self.reader = self.socket.makefile("rb")
        # The text after `NAME=` in `--kernel`.
        self.kernel_definition = f"{tool_name}:&{self.binary_socket.fileno()}"

    def close(self) -> None:
        for resource in (self.reader, self.socket, self.binary_socket):
            resource.close()

    def handle_request(self, request: Any) -> tuple[Mapping[str, object], bytes]:
        """Returns the reply, and the payload that follows it."""
        raise NotImplementedError

    def serve_request(self) -> bool:
        """Replies to one request. Returns False if the binary has closed the socket, and reports the cause itself."""
        try:
            line = self.reader.readline()
            if not line:
                return False
            reply, payload = self.handle_request(json.loads(line))
            self.socket.sendall(json.dumps(reply).encode() + b"\n" + payload, socket.MSG_NOSIGNAL)
        except ConnectionError:
            return False
        return True


class TritonServer(CallableServer):
    """Compiles a `@triton.jit` function. The binary launches the kernel, on a GPU or on the emulator."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(for_triton.unwrap_function(function), "triton")

    def handle_request(self, request: Any) -> tuple[Mapping[str, object], bytes]:
        if request["do"] == "hello":
            return {"version": for_triton.initialize_tool()}, b""
        return self.compile_kernel(request), b""

    def compile_kernel(self, request: CompileRequest) -> CompileReply:
        request["user"] = {"callable": self.function}
        try:
            return {**for_triton.compile_kernel(request), "source": self.function_name}
        except Exception as error:
            raise UlpscopeError(f"cannot compile {self.function_name}: {error}") from None


class ArrayServer(CallableServer):
    """Calls a function on a framework's arrays. It runs on the CPU if `mapping` is None."""

    def __init__(self, function: Callable[..., Any], framework: Framework, mapping: IpcMapping | None) -> None:
        super().__init__(function, "cpu" if mapping is None else framework.name)
        self.framework, self.mapping = framework, mapping
        self.result_dtype: Dtype = "f32"

    def handle_request(self, request: Any) -> tuple[Mapping[str, object], bytes]:
        version = str(self.framework.module.__version__)
        if request["do"] == "hello":
            return {"version": version}, b""
        if request["do"] == "describe":
            return CompileReply(source=self.function_name, tools={self.framework.name: version}), b""
        if request["do"] == "compile":
            self.result_dtype = request["result"]
            return CompileReply(source=self.function_name, live=self.function_name), b""
        if request["do"] == "call":
            return {}, self.run_on_cpu(request)
        self.run_on_gpu(request)
        return {}, b""

    def run_on_cpu(self, request: CallRequest) -> bytes:
        arrays = []
        for dtype in request["arguments"]:
            buffer = bytearray(request["count"] * BIT_WIDTHS[dtype] // 8)
            if self.reader.readinto(buffer) != len(buffer):
                raise ConnectionResetError
            arrays.append(self.framework.wrap_bytes(buffer, dtype))
        return self.framework.read_bytes(self.call_function(arrays, request["result"]))

    def run_on_gpu(self, request: RunRequest) -> None:
        assert self.mapping is not None
        framework, dtypes = self.framework, [dtype for _, dtype in request["inputs"]]

        # A callable or a traceback can keep its arguments after the allocation is unmapped, so they are copies.
        def call_on_copies(*views: Any) -> Any:
            return self.call_function(list(map(framework.copy_view, views, dtypes)), self.result_dtype)

        function = None if request["live"] is None else call_on_copies
        try:
            self.mapping.run_function(
                request, function, framework.frontend.wrap_span, framework.frontend.get_result_buffer
            )
            return
        except UlpscopeError as error:
            message, cause = str(error), error.__cause__
        except Exception as error:
            message, cause = f"{self.function_name} failed on the GPU: {type(error).__name__}: {error}", None
        # A new exception omits the frames that hold views of the allocation, whose arguments pytest would print.
        raise UlpscopeError(message) from cause

    def call_function(self, arrays: Sequence[Any], result_dtype: Dtype) -> Any:
        """Returns the function's result as a contiguous array, after validating its type, shape, dtype and device."""
        framework, name = self.framework, self.function_name
        shape, device = tuple(arrays[0].shape), framework.get_device(arrays[0])
        with framework.suppress_float_warnings():
            try:
                result = self.function(*arrays)
            except Exception as error:
                raise UlpscopeError(
                    f"{name} raised {type(error).__name__}: {error}\nIt was called with {len(arrays)} {framework.name} "
                    f"array(s) of shape {shape} on {device}; `framework` and `device` select other arrays."
                ) from error
        if not isinstance(result, framework.array_type):
            remedy = (
                "an in-place function must return its argument" if result is None else "`framework` selects the type"
            )
            raise UlpscopeError(f"{name} returned {format_type(result)}, not a {framework.name} array; {remedy}")
        if tuple(result.shape) != shape:
            raise UlpscopeError(f"{name} returned shape {tuple(result.shape)}; expected {shape}, one output per input")
        if result.dtype != framework.get_dtype(result_dtype):
            raise UlpscopeError(
                f"{name} returned dtype {result.dtype}; expected {DTYPE_NAMES[result_dtype]}. "
                "Cast the result, or give a narrower result type as `out_dtype`"
            )
        if framework.get_device(result) != device:
            raise UlpscopeError(f"{name} returned an array on {framework.get_device(result)}; expected {device}")
        return framework.make_contiguous(result)
