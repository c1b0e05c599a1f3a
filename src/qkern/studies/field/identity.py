"""Digests of what objects hold, which are equal from one run of a script to the next.

An object is taken apart as `pickle` would, except that the user's functions and classes count by
their code and by everything that it names. An installed package's count by name, with its source.
"""

import copyreg
import dis
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from inspect import getattr_static
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from qkern.circuits.assembly import as_feature_map, is_qiskit_circuit

_PLAIN = (type(None), bool, int, float, complex, str)
#: These count by their version, and their objects pickle alike in every run. Those of other
#: packages may hold random ids or seeds, as Qiskit's parameters and PennyLane's devices do.
_FAMILIAR = {"numpy", "pandas", "qkern", "scipy", "sklearn", *sys.stdlib_module_names}
#: Python keeps these in a class for itself, and adds some of them only when they are first needed.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__"),
}
_INSTALLED: list[str | Path] = [
    Path(__file__).parents[2],
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
]


class Content:
    """The ``digest`` of some values. Unless it ``is_whole``, some of them count by class alone."""

    def __init__(self, *values: Any):
        self.is_whole, self.is_familiar = True, True
        self._seen: dict[int, tuple[Any, str]] = {}  # Holding an object keeps its id its own.
        self.digest = self._digest(values)[:16]
        self._seen.clear()

    def _digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if type(value) is bytes:
            return sha256(value).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            try:
                parts = [self._digest(part) for part in self._parts(value)]
            except Exception:  # An object that cannot be taken apart raises whatever it likes.
                self.is_whole, parts = False, []
            if isinstance(value, set | frozenset):
                parts.sort()
            described = repr([type(value).__name__, parts])
            self._seen[id(value)] = value, sha256(described.encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple, set, frozenset):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, cached_property):
            return [value.func]
        if is_qiskit_circuit(value):
            return [as_feature_map(value)]
        return self._instance(value)

    def _instance(self, value: Any) -> list[Any]:
        if package := _installed_package(type(value).__module__):
            # A cache, a compiler or a static method may wrap the user's function.
            wrapped = value.__wrapped__ if getattr_static(value, "__wrapped__", None) else None
            is_opaque = package.__name__ not in _FAMILIAR and not hasattr(value, "get_params")
            self.is_whole &= not is_opaque
            if is_opaque or wrapped:
                return [type(value), wrapped]
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _module(self, module: ModuleType) -> list[Any]:
        package = _installed_package(module.__name__)
        if package and package.__name__ in _FAMILIAR:
            return [module.__name__, getattr(package, "__version__", None)]
        self.is_familiar = False
        if package and package is not module:
            return [module.__name__, package]
        files = [
            file
            for folder in vars(module).get("__path__", ())
            for file in Path(folder).rglob("*.py")
        ]
        if not files and vars(module).get("__file__"):
            files = [Path(str(module.__file__))]
        return [module.__name__, *(file.read_bytes() for file in sorted(files))]

    def _definition(self, value: Any) -> list[Any]:
        name, package = value.__qualname__, _installed_package(value.__module__)
        if package and "<" not in name:  # A nested definition may hold the user's data.
            return [value.__module__, name, package]
        self.is_familiar &= package is not None
        if isinstance(value, type):
            members = sorted(vars(value).keys() - _BOOKKEEPING)
            return [name, value.__bases__, [(key, vars(value)[key]) for key in members]]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        named = [package] if package else list(_named(value.__code__, value.__globals__))
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, named]


def _named(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The globals that some code reads, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
            yield from _with_members(namespace[step.argval], set(code.co_names))
        elif step.opname == "IMPORT_NAME":
            level, names = (earlier.argval for earlier in steps[place - 2 : place])
            with suppress(ImportError):  # The code may well do without it.
                module = __import__(step.argval, namespace, None, names, level)
                yield from _with_members(module, set(code.co_names))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _named(inner, namespace)


def _with_members(value: Any, names: set[str]) -> Iterator[Any]:
    """A value and, if it is a module of the user's, those of its members that are named."""
    yield value
    if isinstance(value, ModuleType) and not _installed_package(value.__name__):
        for name in sorted(names & vars(value).keys()):
            yield from _with_members(vars(value)[name], names - {name})


def _installed_package(module: str | None) -> ModuleType | None:
    """The package at the top of a module's name, or None if the module is the user's own."""
    package = sys.modules.get(str(module).partition(".")[0])
    if package is None or package.__name__ == "__main__":
        return None
    if package.__name__ in sys.builtin_module_names:
        return package
    file = Path(vars(package).get("__file__") or "")
    return package if any(file.is_relative_to(folder) for folder in _INSTALLED) else None
