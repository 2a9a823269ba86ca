"""Turns the `function` arguments of one command into the binary's paths, and into servers for the callables."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._frameworks import FRAMEWORKS
from ._inference import get_package_names, infer_framework
from ._options import Options, format_options
from ._server import ArrayServer, CallableServer, TritonServer
from .frontends.live import IpcMapping

Function: TypeAlias = Callable[..., Any] | str | os.PathLike[str]


@dataclass
class Kernel:
    path_name: str
    # Identifies the function in messages.
    label: str
    arguments: list[str] = field(default_factory=list)
    # The options of `python -m ulpscope` that recreate the path. None for a callable that cannot be imported.
    eval_arguments: list[str] | None = None
    server: CallableServer | None = None
    # Whether it is a path of the binary, such as `fast` or `triton`.
    is_builtin: bool = False


@dataclass
class KernelSet:
    kernels: list[Kernel]
    # The options that select the device, the kernels and their paths.
    arguments: list[str]
    servers: list[CallableServer]


def parse_device(device: object) -> tuple[str | None, int]:
    """Returns the device type, or None for the default, and the GPU's index."""
    if device is None:
        return None, 0
    match = re.fullmatch(r"(cpu|emulator)|cuda(?::(\d+))?", str(device))
    if match is None:
        raise ValueError(f'device must be "cpu", "cuda", "cuda:N" or "emulator"; got {device!r}')
    return match[1] or "cuda", int(match[2] or 0)


def find_import_location(function: object) -> str | None:
    """Returns `FILE:NAME` or `MODULE:NAME`, if another process can import `function`."""
    module_name, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
    module = sys.modules.get(str(module_name))
    # Importing the main module would run the script again.
    if module_name == "__main__" or getattr(module, name, None) is not function:
        return None
    is_framework = str(module_name).partition(".")[0] in FRAMEWORKS
    return f"{module_name if is_framework else getattr(module, '__file__', module_name)}:{name}"


def select_option(value: str | tuple[str | None, ...] | None, function_index: int) -> str | None:
    return value[function_index] if isinstance(value, tuple) else value


def create_array_server(
    function: Callable[..., Any], framework_name: str | None, options: Options, mapping: IpcMapping
) -> ArrayServer:
    framework_name = framework_name or infer_framework(function, options.get("dtype"))
    if framework_name not in FRAMEWORKS:
        raise ValueError(f"framework must be one of {', '.join(FRAMEWORKS)}; got {framework_name!r}")
    framework = FRAMEWORKS[framework_name]()
    device_type = parse_device(options.get("device"))[0] or framework.get_default_device()
    # The emulator runs no arrays, but the other function of a diff can be a kernel.
    device_type = "cpu" if device_type == "emulator" else device_type
    if device_type not in framework.device_types:
        supported = " or ".join(framework.device_types)
        raise ValueError(f"a callable on {framework_name} arrays runs on {supported}, not on device={device_type!r}")
    return ArrayServer(function, framework, mapping if device_type == "cuda" else None)


def create_kernel(index: int, name: str, function: Function, options: Options, mapping: IpcMapping) -> Kernel:
    """`index` is the position of `function` among the command's functions."""
    signature, flags = select_option(options.get("signature"), index), options.get("kernel_flags") or ()
    if isinstance(flags, str):
        raise TypeError(f"kernel_flags must be a list of strings; got {flags!r}")
    arguments = format_options({"signature": None if signature is None else f"{name}={signature}"})
    arguments += [f"--kernel-flag={flag}" for flag in flags]
    if isinstance(function, (str, os.PathLike)):
        text = os.fspath(function)
        if re.fullmatch(r"[\w+-]+", text):
            if arguments:
                raise ValueError(f"signature and kernel_flags do not apply to the built-in path {text}")
            return Kernel(text, text, eval_arguments=[], is_builtin=True)
        arguments.append(f"--kernel={name}={text}")
        return Kernel(name, text, arguments, arguments)
    if not callable(function):
        raise TypeError(f"the function must be a callable, a kernel string or a path; got {type(function).__name__}")
    server: CallableServer
    if "triton" in get_package_names(type(function)):
        server, eval_options = TritonServer(function), {"signature": signature}
    else:
        server = create_array_server(function, select_option(options.get("framework"), index), options, mapping)
        arguments, eval_options = [], {"framework": server.framework.name}
    location = find_import_location(function)
    eval_arguments = None if location is None else format_options({"function": location, **eval_options})
    arguments.append(f"--kernel={name}={server.kernel_definition}")
    return Kernel(name, server.function_name, arguments, eval_arguments, server)


@contextlib.contextmanager
def open_kernels(functions: Mapping[str, Function], options: Options) -> Iterator[KernelSet]:
    """`functions` is keyed by the path name that each gets, unless it is the name of a built-in path."""
    device_type, device_index = parse_device(options.get("device"))
    mapping, kernels = IpcMapping(device_index), []
    with contextlib.ExitStack() as stack:
        stack.callback(release_mapping, mapping)
        for index, (name, function) in enumerate(functions.items()):
            kernels.append(kernel := create_kernel(index, name, function, options, mapping))
            if kernel.server is not None:
                stack.callback(kernel.server.close)
        servers = [kernel.server for kernel in kernels if kernel.server is not None]
        array_servers = [server for server in servers if isinstance(server, ArrayServer)]
        if device_type == "cpu" and not array_servers and any(kernel.path_name != "host" for kernel in kernels):
            raise ValueError('device="cpu" is for callables on arrays; a GPU kernel runs on the CPU with "emulator"')
        if len(array_servers) == len(kernels) and (options.get("signature") or options.get("kernel_flags")):
            raise ValueError("signature and kernel_flags are for compiled kernels, not for callables on arrays")
        needs_gpu = device_type == "cuda" or any(server.mapping is not None for server in array_servers)
        device = device_index if needs_gpu else "emulator" if device_type == "emulator" else None
        arguments = format_options({"device": device, "paths": ",".join(kernel.path_name for kernel in kernels)})
        yield KernelSet(kernels, [*arguments, *(word for kernel in kernels for word in kernel.arguments)], servers)


def release_mapping(mapping: IpcMapping) -> None:
    # After a CUDA fault every driver call fails, and that error would hide the callable's.
    with contextlib.suppress(RuntimeError):
        mapping.unmap_allocation()
