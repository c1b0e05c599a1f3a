"""Reading a result's records back from JSON."""

from dataclasses import is_dataclass
from enum import EnumType
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints


def from_json(kind: Any, value: Any) -> Any:
    """Undo `dataclasses.asdict` and JSON, as a type says. In a union, the other member is None."""
    origin, members = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return from_json(members[0], value)
    if origin is list:
        return [from_json(members[0], item) for item in value]
    if origin is dict:
        return {name: from_json(members[1], item) for name, item in value.items()}
    if origin is tuple or isinstance(kind, EnumType):
        return kind(value)
    if isinstance(kind, type) and is_dataclass(kind):
        kinds = get_type_hints(kind)
        return kind(**{name: from_json(kinds[name], item) for name, item in value.items()})
    return value
