"""The library's descriptions of its jobs, methods and options."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, takewhile
from typing import Any

from ballast._library import library

Type = enum.Enum(
    "Type",
    "SWITCH INTEGER REAL CHOICE METHOD CHAIN TEXT LIST PATH PATHS COLUMNS CONDITION",
    start=0,
)
Flag = enum.IntFlag("Flag", "SAME_RESULT OPERAND IN_MEMORY")
Trait = enum.IntFlag(
    "Trait",
    "NEEDS_TABLE NEEDS_TARGET NEEDS_MODEL NEEDS_LABELS NEEDS_WEIGHTS NEEDS_COMPLETE_ROWS "
    "NEEDS_IMAGES TAKES_TARGET TAKES_MODEL TAKES_GROUPS TAKES_TIMES TAKES_SPLIT TAKES_LABELS "
    "TAKES_WEIGHTS TAKES_FOLD_KEYS TAKES_NO_FEATURES TAKES_CONTINUOUS_LABELS "
    "NEEDS_CONTINUOUS_LABELS",
)


@dataclass(frozen=True)
class Option:
    name: str
    type: Type
    fallback: str | None
    help: str
    words: tuple[str, ...]
    methods: tuple["Method", ...]
    flags: Flag

    @property
    def keyword(self) -> str:
        """As in Python, where `class` cannot be one."""
        return "class_" if self.name == "class" else self.name.replace("-", "_")


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    traits: Trait
    options: tuple[Option, ...]

    def walk(self) -> Iterator[tuple["Method", Option]]:
        """Each option of the whole tree with the method that declares it; its own come first."""
        yield from ((self, option) for option in self.options)
        for option in self.options:
            for method in option.methods:
                yield from method.walk()


def _option(pointer: Any) -> Option:
    option = pointer.contents
    methods = takewhile(bool, (library.ballast_method_at(pointer, i) for i in count()))
    return Option(
        option.name.decode(),
        Type(option.type),
        option.fallback and option.fallback.decode(),
        option.help.decode(),
        tuple(option.words.decode().split("|")) if option.words else (),
        tuple(map(_method, methods)),
        Flag(option.flags),
    )


def _method(pointer: Any) -> Method:
    method = pointer.contents
    options = tuple(map(_option, takewhile(bool, method.options))) if method.options else ()
    return Method(method.name.decode(), method.summary.decode(), Trait(method.traits), options)


@cache
def jobs() -> dict[str, Method]:
    """By the names of their functions."""
    listed = map(_method, takewhile(bool, library.ballast_jobs()))
    return {job.name.replace(" ", "_"): job for job in listed}
