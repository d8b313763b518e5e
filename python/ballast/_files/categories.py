"""One list of a column's values, alike on every rank and however the rows are divided."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass
class Categories:
    values: set[Any] = field(default_factory=set)
    # The dictionaries that the batches came with. Two are enough to know that they differ.
    declared: list[list[Any]] = field(default_factory=list)

    def add(self, array: Any) -> None:
        if pa.types.is_dictionary(array.type):
            listed = array.dictionary.drop_null().unique().to_pylist()
            self.merge(Categories(set(listed), [listed] if listed else []))
        else:
            self.values.update(array.unique().drop_null().to_pylist())

    def merge(self, other: "Categories") -> "Categories":
        self.values |= other.values
        self.declared += [listed for listed in other.declared if listed not in self.declared]
        del self.declared[2:]
        return self

    def in_order(self, key: Any = None) -> list[Any]:
        """As declared, if that is the same everywhere, and otherwise sorted."""
        return self.declared[0] if len(self.declared) == 1 else sorted(self.values, key=key)
