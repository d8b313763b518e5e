"""Many files as one table, of which any rank can read any stretch of rows."""

import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from ballast._files import cells, readers
from ballast._files.hdf5_reader import ORIGINS, Hdf5
from ballast._files.listing import File, list_files
from ballast._files.team import Team

_READERS = {
    "Parquet": readers.Parquet,
    "Arrow": readers.Arrow,
    "NumPy": readers.NumPy,
    "ROOT": readers.Root,
    "HDF5": Hdf5,
    "Zarr": readers.Zarr,
}
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def is_plain_integer(text: str) -> bool:
    """Whether the text can be had back from the number, as 7 can and 007 cannot."""
    return bool(_PLAIN_INTEGER.fullmatch(text))


@contextmanager
def _opened(file: File) -> Iterator[readers.Reader]:
    try:
        with _READERS[file.format](file) as reader:
            yield reader
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = " ".join(str(error).split())
        remedy = "" if "; " in cause else "; write it again, or leave it out"
        raise ValueError(f"cannot read {file.path} as {file.format}: {cause}{remedy}") from None


@dataclass(frozen=True)
class Source:
    file: File
    schema: Any
    rows: int

    @property
    def names(self) -> list[str]:
        return [*self.schema.names, *(k for k, _ in self.file.keys if k not in self.schema.names)]

    def batches(self, schema: Any, rows: range) -> Iterator[Any]:
        stored, keys = set(self.schema.names), dict(self.file.keys)
        names = [name for name in schema.names if name in stored] or self.schema.names[:1]
        count = 0
        with _opened(self.file) as reader:
            for batch in reader.batches(names, rows):
                columns = (
                    batch[name] if name in stored else pa.repeat(keys[name], len(batch))
                    for name in schema.names
                )
                yield pa.record_batch(list(map(_cast, columns, schema.types)), schema=schema)
                count += len(batch)
            if count != len(rows):
                raise ValueError("it has fewer rows than it says")


def _cast(array: Any, type: Any) -> Any:
    return array if array.type == type else array.cast(type)


def describe(file: File) -> Source:
    with _opened(file) as reader:
        names = reader.schema.names
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"it has two columns named {twice!r}; rename one")
        return Source(file, reader.schema, reader.count())


def _common_field(name: str, sources: Sequence[Source]) -> Any:
    fields: dict[Any, str] = {}
    values = []
    for source in sources:
        if source.schema.get_field_index(name) >= 0:
            field = source.schema.field(name)
            fields.setdefault(field.with_type(cells.without_views(field.type)), source.file.path)
        elif name in (keys := dict(source.file.keys)):
            values.append(keys[name])
        else:
            other = next(each for each in sources if name in each.names)
            raise ValueError(
                f"{source.file.path} lacks the column {name!r} of {other.file.path}; "
                + (
                    "files are joined by rows, so name a file of labels with --label"
                    if source.file.format == "NumPy"
                    else "leave out that column or that file"
                )
            )
    if not fields:
        whole = all(value is None or is_plain_integer(value) for value in values)
        return pa.field(name, pa.int64() if whole else pa.string())
    # Some files may have a dictionary where others have the values themselves.
    for choice in (
        list(fields),
        [field.with_type(cells.plain_type(field.type)) for field in fields],
    ):
        try:
            schemas = [pa.schema([field]) for field in choice]
            return pa.unify_schemas(schemas, promote_options="permissive")[0]
        except pa.ArrowException:
            continue
    found = " and ".join(f"{field.type} in {path}" for field, path in fields.items())
    raise ValueError(f"the column {name!r} is {found}; give it one type, or leave it out")


@dataclass(frozen=True)
class Dataset:
    sources: Sequence[Source]
    # The columns of all files, until `select` has chosen some and found their schema.
    names: Sequence[str]
    paths: Sequence[str]
    schema: Any = None
    # A file with one further column, for all the rows.
    beside: Source | None = None

    @property
    def rows(self) -> int:
        return sum(source.rows for source in self.sources)

    def select(self, names: Sequence[str]) -> "Dataset":
        fields = [_common_field(name, self.sources) for name in names]
        return replace(self, names=names, schema=pa.schema(fields, self.sources[0].schema.metadata))

    def with_column(self, name: str, source: Source) -> "Dataset":
        schema = self.schema.append(source.schema[0].with_name(name))
        return replace(self, names=schema.names, schema=schema, beside=source)

    def batches(self, rows: range, names: Sequence[str] | None = None) -> Iterator[Any]:
        """With `names`, no further columns need be read, but the batches may have some."""
        wanted = set(self.names if names is None else names)
        own = list(self.schema)[: -1 if self.beside else None]
        schema = pa.schema([field for field in own if field.name in wanted] or own[:1])
        first, row = 0, rows.start
        for source in self.sources:
            stretch = readers.overlap(rows, first, source.rows)
            for batch in source.batches(schema, stretch) if stretch else ():
                if self.beside:
                    more = self.beside.batches(self.beside.schema, range(row, row + len(batch)))
                    column = pa.concat_arrays([each[0] for each in more])
                    batch = batch.append_column(self.schema[-1], column)
                row += len(batch)
                yield batch
            first += source.rows


def open_dataset(specs: Sequence[str], team: Team, origins: bool = False) -> Dataset:
    """`origins` keeps the columns that say where each resampled row came from."""
    files = team.first(lambda: list_files(specs))
    sources = team.merged(
        lambda: [describe(files[i]) for i in team.share(len(files))], operator.add
    )
    # An empty file need not have the others' columns, but it is an input all the same.
    filled = [source for source in sources if source.rows] or sources[:1]
    records = not origins and filled[0].file.format == "HDF5"
    names = [
        name
        for name in dict.fromkeys(name for source in filled for name in source.names)
        if not re.fullmatch(r"__index_level_\d+__", name)
        and not (records and name.startswith(ORIGINS))
    ]
    return Dataset(filled, names, [file.path for file in files])
