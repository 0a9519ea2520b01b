"""A user's own reward terms, from a Python file that they name on the command line and nowhere else."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Self

from ..arrays import Reduced
from ..errors import InputError
from .terms import TERMS, Term, Terms

MAX_BYTES = 1_000_000

TermsSource = Terms | str | Path | None


@dataclass(frozen=True)
class TermsFile:
    """The file's contents travel with it, so a worker needs no shared disk."""

    name: str
    source: bytes

    @classmethod
    def read(cls, path: str | Path) -> Self:
        if not isinstance(path, str | PathLike):
            raise InputError(
                "Here `terms` must be the path of a Python file, not a dict or a function, since workers are sent its "
                "text. Put the functions in a file, and give its path."
            )
        path = Path(path)
        if not path.is_file():
            raise InputError(f"There is no file {path}. Reward terms are functions in a Python file.")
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
        sys.modules[module] = ModuleType(module)  # A dataclass looks its module up there.
        names = vars(sys.modules[module])
        try:
            exec(compile(self.source, self.name, "exec"), names)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} failed to load{describe(error, self.name)}") from error
        functions = {name: item for name, item in names.items() if inspect.isfunction(item)}
        terms = {name: item for name, item in functions.items() if item.__module__ == module and name[0] != "_"}
        if not terms:
            raise InputError(
                f"{self.name} defines no reward term. A term is a function such as `def calm(facts): ...`."
            )
        for name in terms.keys() & TERMS.keys():
            raise InputError(f"{self.name} defines {name!r}, which is a built-in term. Give yours another name.")
        return _LoadedTerms(self, terms)


class _LoadedTerms(dict[str, Term]):
    """A file's functions cannot be imported by name, so a copy runs the file's text again."""

    def __init__(self, file: TermsFile, terms: Terms) -> None:
        super().__init__(terms)
        self._file = file

    def __reduce__(self) -> Reduced:
        return self._file.load, ()


def load_terms(source: TermsSource) -> Terms | None:
    """From a file's path, or from functions by name."""
    if isinstance(source, str | PathLike):
        return TermsFile.read(source).load()
    if source is None or (isinstance(source, Mapping) and all(map(callable, source.values()))):
        return source
    raise InputError("`terms` must be the path of a Python file, or a dict of functions by name.")


def describe(error: BaseException, file: str) -> str:
    """The end of a sentence about a failure: the last line of `file` that it came through, and what it was."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    place = f" at line {lines[-1]}" if lines else ""
    text = f"{place}: {type(error).__name__}: {error}".rstrip(": .") + "."
    if isinstance(error, ImportError):
        return f"{text} A file of terms must stand alone: it can import installed packages, but no file beside it."
    return text
