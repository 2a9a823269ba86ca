"""Imports a user's Python file, as a module of its package if it is in one."""

from __future__ import annotations
import __future__

import ast
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from types import ModuleType


@dataclass
class UserModule:
    module: ModuleType
    source: bytes
    # What the import skipped, and why.
    note: str | None


USER_MODULES: dict[Path, UserModule] = {}


def create_module(file: Path, name: str | None = None) -> ModuleType:
    """Registers the module of `file`, and does not run it."""
    spec = importlib.util.spec_from_file_location(name or f"ulpscope_module_{len(sys.modules)}", file)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    parent_name, _, child_name = spec.name.rpartition(".")
    if parent_name:
        setattr(sys.modules[parent_name], child_name, module)
    return module


def import_file(file: Path, name: str | None = None) -> ModuleType:
    module = create_module(file, name)
    # Cached bytecode is validated by a timestamp in seconds, and can be stale.
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), module.__dict__)
    return module


def list_bound_names(node: ast.AST) -> Iterator[str]:
    """Yields the global names that a top-level statement can bind or modify."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store):
        yield from (child.id for child in ast.walk(node.value) if isinstance(child, ast.Name))
    else:
        for child in ast.iter_child_nodes(node):
            yield from list_bound_names(child)


def import_file_partially(file: Path, name: str | None) -> tuple[ModuleType, list[Exception]]:
    """Skips each top-level statement that fails. Its names are unbound, so a use of one is an error."""
    module, errors = create_module(file, name), []
    # `from __future__ import annotations` must apply to the statements that follow it.
    flags = 0
    for statement in ast.parse(file.read_bytes(), file).body:
        code = compile(ast.Module([statement], []), file, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        try:
            exec(code, module.__dict__)
        except Exception as error:
            errors.append(error)
            for bound_name in list_bound_names(statement):
                module.__dict__.pop(bound_name, None)
    return module, errors


def import_packages(directories: list[Path]) -> tuple[str, list[Exception]]:
    """Imports nested packages, from the outermost. Returns the name of the innermost, and the errors.

    A library's `__init__.py` often needs a GPU or a compiled extension, so a package that fails is left empty.
    """
    name, errors = "", []
    for directory in directories:
        initializer = directory / "__init__.py"
        name = f"{name}.{directory.name}" if name else directory.name
        if name in sys.modules and Path(sys.modules[name].__file__ or "").resolve() != initializer.resolve():
            # A directory such as `triton` must not replace the imported package of that name.
            name = f"ulpscope_package_{len(sys.modules)}"
        try:
            if name not in sys.modules:
                import_file(initializer, name)
        except Exception as error:
            errors.append(error)
            create_module(initializer, name)
    return name, errors


def load_user_module(file: Path, allows_partial_import: bool = False) -> UserModule:
    """Imports `file` again only if it has changed."""
    source = file.read_bytes()
    if file in USER_MODULES and USER_MODULES[file].source == source:
        return USER_MODULES[file]
    directories = list(takewhile(lambda directory: (directory / "__init__.py").is_file(), file.parents))[::-1]
    sys.path.insert(len(sys.path) if directories else 0, str(file.parent))
    sys.path.extend(str(directory.parent) for directory in directories[:1])
    package_name, package_errors = import_packages(directories)
    name = f"{package_name}.{file.stem}" if directories else None
    errors: list[Exception] = []
    if name is not None and name in sys.modules and file not in USER_MODULES and not package_errors:
        module = sys.modules[name]
    elif allows_partial_import:
        module, errors = import_file_partially(file, name)
    else:
        module = import_file(file, name)
    skipped = [f"{len(errors)} top-level statement(s) of {file.name}"] if errors else []
    skipped += [f"{len(package_errors)} __init__.py file(s)"] if package_errors else []
    causes = [f"{type(error).__name__}: {error}".splitlines()[0] for error in errors + package_errors]
    note = f"the import skipped {' and '.join(skipped)} ({causes[0]})" if causes else None
    USER_MODULES[file] = UserModule(module, source, note)
    return USER_MODULES[file]
