"""Runs a framework's functions on ulpscope's GPU buffers, which it maps through CUDA IPC."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .codegen import (
    BIT_WIDTHS,
    DTYPE_NAMES,
    create_cast_template,
    format_source,
    get_parameter_names,
    import_source,
    render_expression,
)
from .protocol import CompileReply, CompileRequest, RunRequest


class IpcMemoryHandle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


class DeviceSpan:
    """Device memory with the CUDA Array Interface. bfloat16 and the small formats are exposed as integers."""

    def __init__(self, address: int, count: int, dtype: str) -> None:
        byte_count = BIT_WIDTHS[dtype] // 8
        typestr = "|u1" if byte_count == 1 else {"bf16": "<i2", "i32": "<i4"}.get(dtype, f"<f{byte_count}")
        self.__cuda_array_interface__ = {"shape": (count,), "typestr": typestr, "data": (address, False), "version": 3}


@functools.cache
def load_driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call_driver(name: str, *arguments: Any) -> None:
    status = getattr(load_driver(), name)(*arguments)
    if status != 0:
        raise RuntimeError(f"{name} returned CUDA error {status}")


@functools.cache
def retain_primary_context(device_index: int) -> ctypes.c_void_p:
    device, context = ctypes.c_int(), ctypes.c_void_p()
    call_driver("cuInit", 0)
    call_driver("cuDeviceGet", ctypes.byref(device), device_index)
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    return context


@contextlib.contextmanager
def enter_primary_context(device_index: int) -> Iterator[None]:
    """Makes the device's primary context current, and then restores the thread's previous context if it had one."""
    context, previous_context = retain_primary_context(device_index), ctypes.c_void_p()
    call_driver("cuCtxGetCurrent", ctypes.byref(previous_context))
    call_driver("cuCtxSetCurrent", context)
    try:
        yield
    finally:
        # A framework that initialized in the block assumes from then on that the thread has a context.
        if previous_context.value not in (None, context.value):
            call_driver("cuCtxSetCurrent", previous_context)


def copy_on_device(destination: int, source: int, byte_count: int) -> None:
    """Enqueues the copy on the default stream."""
    call_driver("cuMemcpyDtoD_v2", ctypes.c_uint64(destination), ctypes.c_uint64(source), ctypes.c_size_t(byte_count))


@dataclass
class IpcMapping:
    """The mapping in this process of the allocation that ulpscope last named."""

    device_index: int = 0
    handle: str | None = None
    address: int = 0

    def map_allocation(self, handle: str) -> int:
        """Returns the address of the allocation with the hex-encoded IPC `handle`."""
        if handle != self.handle:
            self.unmap_allocation()
            address, ipc_handle = ctypes.c_uint64(), IpcMemoryHandle.from_buffer_copy(bytes.fromhex(handle))
            call_driver("cuIpcOpenMemHandle_v2", ctypes.byref(address), ipc_handle, 1)
            self.handle, self.address = handle, address.value
        return self.address

    def unmap_allocation(self) -> None:
        if self.handle is not None:
            self.handle = None
            with enter_primary_context(self.device_index):
                call_driver("cuIpcCloseMemHandle", ctypes.c_uint64(self.address))

    def run_function(
        self,
        request: RunRequest,
        function: Callable[..., Any] | None,
        wrap_span: Callable[[DeviceSpan, str], Any],
        get_result_buffer: Callable[[Any], tuple[int, int]],
    ) -> None:
        """Serves `request`, and waits for the GPU. `LiveFrontend` documents the two callbacks."""
        with enter_primary_context(self.device_index):
            base_address, count, inputs = self.map_allocation(request["handle"]), request["count"], request["inputs"]
            tensors = [wrap_span(DeviceSpan(base_address + offset, count, dtype), dtype) for offset, dtype in inputs]
            restore_pairs = zip(inputs, request["restore"], strict=True) if request["restore"] else ()
            restore_copies = [
                (base_address + offset, base_address + source_offset, count * BIT_WIDTHS[dtype] // 8)
                for (offset, dtype), source_offset in restore_pairs
            ]
            for _ in range(request["repeats"]):
                for copy in restore_copies:
                    copy_on_device(*copy)
                if function is not None:
                    result = function(*tensors)
            if function is not None:
                address, byte_count = get_result_buffer(result)
                if byte_count != request["output_bytes"]:
                    raise ValueError(
                        f"the function must return one value for each input: {request['output_bytes']} bytes, "
                        f"not {byte_count}"
                    )
                if request["output"] is not None:
                    copy_on_device(base_address + request["output"], address, byte_count)
            call_driver("cuCtxSynchronize")


@dataclass
class LiveFrontend:
    """Handles compile and run requests for one framework."""

    imports: str
    templates: dict[str, str]
    # Returns a tensor of the given dtype on the span's memory.
    wrap_span: Callable[[DeviceSpan, str], Any]
    # Adapts the expression's function to the path and dtypes of the request.
    prepare_function: Callable[[Callable[..., Any], CompileRequest], Callable[..., Any]]
    # Waits for a result, and returns its address and its size in bytes.
    get_result_buffer: Callable[[Any], tuple[int, int]]
    # The template of the op `cast`, in which TYPE is the result's dtype.
    cast_template: str = "{0}.astype('TYPE')"
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    mapping: IpcMapping = field(default_factory=IpcMapping)

    def compile_kernel(self, request: CompileRequest) -> CompileReply:
        cast = create_cast_template(request, self.cast_template, DTYPE_NAMES[request["result"]])
        expression = render_expression(request, self.templates | cast)
        source = f"{self.imports}\ndef function({', '.join(get_parameter_names(request))}): return {expression}"
        key = str(len(self.functions))
        self.functions[key] = self.prepare_function(import_source(source, request).function, request)
        return {"source": format_source(request, expression), "live": key}

    def run_function(self, request: RunRequest) -> None:
        function = None if request["live"] is None else self.functions[request["live"]]
        self.mapping.run_function(request, function, self.wrap_span, self.get_result_buffer)
