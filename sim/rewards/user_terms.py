"""A user's own reward terms, from a Python file that they name on the command line and nowhere else."""

import hashlib
import inspect
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Self

from ..errors import InputError
from .terms import TERMS, Terms

MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class TermsFile:
    """The file's contents travel with it, so a worker needs no shared disk."""

    name: str
    source: bytes

    @classmethod
    def read(cls, path: str | Path) -> Self:
        path = Path(path)
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large for a file of reward terms (the limit is {MAX_BYTES:,} bytes).")
        return cls(path.name, path.read_bytes())

    @property
    def identity(self) -> dict[str, str]:
        """What runs and policies record of it."""
        return {"name": self.name, "sha256": hashlib.sha256(self.source).hexdigest()}

    def load(self) -> Terms:
        """Run the file. Its terms are the functions that it defines, except those whose names start with `_`."""
        module = f"raydrive_terms_{self.identity['sha256']}"
        names = vars(sys.modules.setdefault(module, ModuleType(module)))  # A dataclass looks its module up there.
        try:
            exec(compile(self.source, self.name, "exec"), names)
        except Exception as error:
            raise InputError(f"{self.name} failed to load: {type(error).__name__}: {error}") from error
        functions = {name: item for name, item in names.items() if inspect.isfunction(item)}
        terms = {name: item for name, item in functions.items() if item.__module__ == module and name[0] != "_"}
        if not terms:
            raise InputError(
                f"{self.name} defines no reward term. A term is a function such as `def calm(facts): ...`."
            )
        for name in terms.keys() & TERMS.keys():
            raise InputError(f"{self.name} defines {name!r}, which is a built-in term. Give yours another name.")
        return terms
