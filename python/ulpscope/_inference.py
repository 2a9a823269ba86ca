"""Infers the framework whose arrays a callable takes."""

from __future__ import annotations

import contextlib
import dis
import functools
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType

# NumPy is absent, because code for every framework uses it. A wrapper launches Triton kernels on PyTorch tensors.
FRAMEWORK_BY_PACKAGE = {
    "torch": "torch",
    "triton": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "cupy": "cupy",
    "cupyx": "cupy",
}
# The levels of references that are searched, of which the callable itself is the first.
MAX_REFERENCE_DEPTH = 4


def get_package_names(value: object) -> set[str]:
    """Returns the top-level packages that define `value`, its type and the base classes of that."""
    module_names = [value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)]
    module_names += [base.__module__ for base in type(value).__mro__]
    return {name.partition(".")[0] for name in module_names if isinstance(name, str)}


def list_global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "IMPORT_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from list_global_names(constant)


def list_references(value: object) -> list[object]:
    """Returns the objects that a call of `value` refers to directly."""
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if not isinstance(value, FunctionType):
        return [vars(base)["__call__"] for base in type(value).__mro__ if "__call__" in vars(base)][:1]
    # A stand-in module represents a name that the function imports itself.
    references = [value.__globals__.get(name, ModuleType(name)) for name in list_global_names(value.__code__)]
    for cell in value.__closure__ or ():
        # The cell of an unassigned variable is empty.
        with contextlib.suppress(ValueError):
            references.append(cell.cell_contents)
    return [*references, *(value.__defaults__ or ())]


def find_framework(values: list[object]) -> str | None:
    packages = {package for value in values for package in get_package_names(value)}
    frameworks = sorted({FRAMEWORK_BY_PACKAGE[package] for package in packages & FRAMEWORK_BY_PACKAGE.keys()})
    if len(frameworks) > 1:
        raise ValueError(f"the function refers to {' and '.join(frameworks)}; select its arrays with `framework`")
    return frameworks[0] if frameworks else None


def infer_framework(function: object, dtype: object) -> str:
    """Returns the nearest framework that `function` refers to, or else that of `dtype`, or else "numpy"."""
    values = [function]
    for _ in range(MAX_REFERENCE_DEPTH):
        if framework := find_framework(values):
            return framework
        # SciPy's functions refer to every framework that they can dispatch to.
        values = [value for value in values if not get_package_names(value) & {"numpy", "scipy"}]
        values = list({id(reference): reference for value in values for reference in list_references(value)}.values())
    return find_framework([dtype]) or "numpy"
