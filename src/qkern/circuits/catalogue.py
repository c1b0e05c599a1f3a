"""The built-in feature maps. Studies, commands, reports and model files all find them here."""

from collections.abc import Callable
from typing import NamedTuple


class NamedMap(NamedTuple):
    kind: type
    title: str
    citation: str | None


BUILT_IN_MAPS: list[type] = []
NAMED_MAPS: dict[str, NamedMap] = {}


def built_in[Kind: type](
    name: str | None = None, *, title: str | None = None, citation: str | None = None
) -> Callable[[Kind], Kind]:
    """Let model files hold a class of maps. With a name, a study can also be asked for it."""

    def register(kind: Kind) -> Kind:
        BUILT_IN_MAPS.append(kind)
        if name is not None:
            NAMED_MAPS[name] = NamedMap(kind, title or name, citation)
        return kind

    return register
