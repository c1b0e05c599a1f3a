"""Folders of results, each of which belongs to one job and is never mixed with another's."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import filelock

from qkern.errors import InputError
from qkern.files import PARTIAL, replacing

#: Everything that a job's results depend on, by name.
Identity = dict[str, Any]
#: The value of a part whose content cannot be read. It matches nothing, not even itself.
UNKNOWN = "unknown content"

_LOCK = ".qkern-lock"


@dataclass(frozen=True)
class Folder:
    job: ClassVar[str]
    path: Path

    @classmethod
    def named_after(cls, name: str, identity: Identity) -> Self:
        """Find the first of NAME-JOB, NAME-JOB-2 and so on that is free for this job."""
        folder, number = cls(Path(f"{name}-{cls.job}")), 1
        while folder._obstacle(identity):
            number += 1
            folder = cls(Path(f"{name}-{cls.job}-{number}"))
        return folder

    @contextmanager
    def claimed(self, identity: Identity) -> Iterator[None]:
        """Hold the folder for one run. It must be new, empty or this job's own."""
        self._refuse_obstacle(identity)
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError(f"Another qkern is running in {self.path}.") from error
        with lock:
            self._refuse_obstacle(identity)
            for leftover in self.path.glob(f".*{PARTIAL}"):
                leftover.unlink()
            self.write_json(self._claim.name, identity)
            try:
                yield
            finally:
                if self.contents() == {self._claim.name}:
                    # Nothing was done, so a corrected command may have the folder.
                    self._claim.unlink()
                    if is_new:
                        shutil.rmtree(self.path, ignore_errors=True)

    def contents(self) -> set[str]:
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else set()
        return {name for name in names if name != _LOCK and not name.endswith(PARTIAL)}

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        with replacing(self.path / name) as partial:
            partial.write_text(json.dumps(content, indent=2) + "\n")

    @property
    def _claim(self) -> Path:
        return self.path / f"{self.job}.json"

    def _obstacle(self, identity: Identity) -> str | None:
        """Say why this job cannot have the folder, or return None if it can."""
        if self.path.exists() and not self.path.is_dir():
            return "is a file"
        if not self.contents():
            return None
        try:
            claim = json.loads(self._claim.read_bytes())
            differing = [name for name in identity | claim if claim.get(name) != identity.get(name)]
        except OSError, TypeError, ValueError:
            return "holds other files"
        if differing:
            return f"holds another {self.job}, which differs in {', '.join(differing)}"
        if unknown := [name for name, part in identity.items() if part == UNKNOWN]:
            return (
                f"holds a {self.job} that may differ in {', '.join(unknown)}. qkern cannot tell "
                "whether your code has changed, since it can neither read all of its objects nor "
                "get the same answers twice"
            )
        return None

    def _refuse_obstacle(self, identity: Identity) -> None:
        if obstacle := self._obstacle(identity):
            raise InputError(f"{self.path} {obstacle}. It is left as it is: choose another folder.")
