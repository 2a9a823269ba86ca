"""Converts the one-element CUDA kernel that TVM or TileLang emits to ulpscope's device function."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import site
from pathlib import Path

from .codegen import BIT_WIDTHS, FLOAT_TYPE_NAMES, create_call_templates, create_rounding_templates, get_parameter_names
from .protocol import FUNCTION_NAME, CompileRequest

# The names in TVM's tirx, and in TileLang's language. Their `round` breaks ties to even, unlike the catalog's.
TVM_TEMPLATES = create_call_templates(
    "T.",
    "exp exp2 exp10 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf sqrt "
    "rsqrt pow hypot fmod abs absi=abs floor ceil trunc rint=nearbyint sigmoid min max select=if_then_else "
    "fmin=min fmax=max copysign nextafter",
) | create_rounding_templates("({0}.astype('TYPE').astype(x.dtype))", FLOAT_TYPE_NAMES)


def configure_wheel_paths() -> None:
    """Points the tool at NVIDIA's wheels in its own environment, if the machine has no toolkit."""
    roots = [Path(packages, "nvidia") for packages in site.getsitepackages()]
    # CUDA 13's wheels share one directory, and CUDA 12's have one each.
    wheels = [wheel for pattern in ("cu1?", "cuda_runtime") for root in roots for wheel in root.glob(pattern)]
    if not wheels or shutil.which("nvcc") or Path("/usr/local/cuda").exists():
        return
    os.environ.setdefault("CUDA_PATH", str(wheels[0]))
    includes = [
        wheels[0] / "include/cccl",
        *(wheels[0].parent / name / "include" for name in ("cuda_cccl", "cuda_nvcc")),
    ]
    options = shlex.join(f"-I{directory}" for directory in includes if directory.is_dir())
    os.environ["TVM_CUDA_NVRTC_EXTRA_OPTS"] = f"{os.environ.get('TVM_CUDA_NVRTC_EXTRA_OPTS', '')} {options}"


def extract_expression(source: str) -> str:
    """Returns the expression that the kernel stores, such as `expf(x)`."""
    line = re.findall(r"out\w*\[0\] = (.*);", source)[-1]
    return str(re.sub(r"\b([xyz])(_ptr)?\[0\]", r"\1", line))


def convert_to_device_function(source: str, request: CompileRequest) -> str:
    """Makes the kernel an inline function, and calls it on one element in registers."""
    name, parameter_list = re.findall(r"__global__ void (?:__launch_bounds__\([^)]*\) )?(\w+)\(([^)]*)\)", source)[-1]
    inline = re.sub(
        r'extern "C" __global__ void (__launch_bounds__\([^)]*\) )?', "static __device__ __forceinline__ void ", source
    )
    types = dict(zip([*get_parameter_names(request), "out"], [*request["arguments"], request["result"]], strict=True))
    word_types = {
        key: "unsigned long long" if BIT_WIDTHS[value_type] == 64 else "unsigned" for key, value_type in types.items()
    }
    pointers = [
        (key, pointee) for pointee, key in re.findall(r"(?:const )?(\w+)\* __restrict__ (out|[xyz])", parameter_list)
    ]
    local_copies = "".join(
        f"{pointee} local_{key}; memcpy(&local_{key}, &{key}, sizeof local_{key});\n" for key, pointee in pointers
    )
    signature = ", ".join(f"{word_types[key]} {key}" for key in get_parameter_names(request))
    return f"""{inline}
extern "C" __device__ __noinline__ {word_types["out"]} {FUNCTION_NAME}({signature}) {{
{word_types["out"]} out = 0;
{local_copies}{name}({", ".join(f"&local_{key}" for key, _ in pointers)});
memcpy(&out, &local_out, sizeof local_out);
return out;
}}
extern "C" __global__ void ulpscope_caller({word_types["out"]}* out, {signature}) {{
*out = {FUNCTION_NAME}({", ".join(get_parameter_names(request))});
}}
"""
