"""A user's own reward terms: functions, or a Python file that they name in the call and nowhere else."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from types import CodeType, ModuleType
from typing import Self

from ..arrays import Reduced
from ..errors import InputError
from .terms import TERMS, Term, Terms

MAX_BYTES = 1_000_000

TermsSource = Terms | Sequence[Term] | Term | str | Path | None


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
        return _LoadedTerms(self, _not_built_in(terms, self.name))


class _LoadedTerms(dict[str, Term]):
    """A file's functions cannot be imported by name, so a copy runs the file's text again."""

    def __init__(self, file: TermsFile, terms: Terms) -> None:
        super().__init__(terms)
        self._file = file

    def __reduce__(self) -> Reduced:
        return self._file.load, ()


@dataclass(frozen=True)
class TermFunctions:
    """Terms that were given as functions, as from a notebook."""

    terms: Terms

    @property
    def identity(self) -> dict[str, str]:
        """The hash is of their compiled code, which does not depend on the cell or the line that they stand in."""
        codes = [(name, _gist(getattr(term, "__code__", None))) for name, term in sorted(self.terms.items())]
        digest = hashlib.sha256(repr(codes).encode()).hexdigest()
        return {"name": ", ".join(sorted(self.terms)), "sha256": digest, "given_as": "functions"}

    def load(self) -> Terms:
        return self.terms


def _gist(item: object) -> object:
    if isinstance(item, CodeType):
        return item.co_code, item.co_names, [_gist(constant) for constant in item.co_consts]
    return sorted(map(repr, item)) if isinstance(item, frozenset) else item


def find_terms(source: TermsSource) -> TermsFile | TermFunctions | None:
    """From a file's path, a function, a list of functions, or a dict of them by name. No file is run yet."""
    if not source:
        return None
    if isinstance(source, str | PathLike):
        return TermsFile.read(source)
    if isinstance(source, Mapping) and all(map(callable, source.values())):
        return TermFunctions(source)
    functions = source if isinstance(source, Sequence) else [source]
    named = {term.__name__: term for term in functions if inspect.isfunction(term) and term.__name__.isidentifier()}
    if len(named) < len(functions):
        raise InputError(
            "`terms` must be the path of a Python file, functions with different names, or a dict of functions by name."
        )
    return TermFunctions(_not_built_in(named, "`terms`"))


def load_terms(source: TermsSource) -> Terms | None:
    return found.load() if (found := find_terms(source)) else None


def _not_built_in(terms: Terms, origin: str) -> Terms:
    for name in terms.keys() & TERMS.keys():
        raise InputError(f"{origin} defines {name!r}, which is a built-in term. Give yours another name.")
    return terms


def describe(error: BaseException, file: str) -> str:
    """The end of a sentence about a failure: the last line of `file` that it came through, and what it was."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    place = f" at line {lines[-1]}" if lines else ""
    text = f"{place}: {type(error).__name__}: {error}".rstrip(": .") + "."
    if isinstance(error, ImportError):
        return f"{text} A file of terms must stand alone: it can import installed packages, but no file beside it."
    return text
