"""The conversion that `python -m ballast convert` does."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ballast._files import cells, choices, need
from ballast._files.dataset import Dataset, open_dataset
from ballast._files.layout import Layout
from ballast._files.listing import PART_NAME, format_by_name
from ballast._files.publish import publishing
from ballast._files.survey import Column, survey
from ballast._files.team import Team, divide
from ballast._progress import Meter

_ENDINGS = {"HDF5": ".h5", "Parquet": ".parquet"}


def _format_for(output: str, dataset: Dataset) -> str:
    opposite = "Parquet" if dataset.sources[0].file.format == "HDF5" else "HDF5"
    chosen = format_by_name(output) or opposite
    if chosen not in _ENDINGS or output.lower().endswith((".csv", ".tsv")):
        raise ValueError(f"convert writes HDF5 or Parquet, so end {output} in .h5 or .parquet")
    return chosen


def _warnings(columns: Sequence[Column], label: str | None) -> Iterator[str]:
    for column in columns:
        if column.name == label and column.nulls:
            yield f"some rows have no value for the label {label!r}"
        if column.rounded and pa.types.is_decimal(column.leaf):
            yield f"{column.name!r} has decimals with more digits than float64, and is rounded"
        elif column.rounded and pa.types.is_integer(column.leaf) and column.name != label:
            yield (
                f"{column.name!r} has whole numbers beyond 2^53, which are kept but count as "
                "rounded features; if they only name the rows, give later jobs --exclude"
            )


class _Conversion:
    def __init__(self, options: Namespace, team: Team) -> None:
        self.options, self.team = options, team
        self.meter = Meter(False if options.quiet or team.rank else None)
        self.summary: dict[str, Any] = {"command": "convert", "warnings": []}

    def _batches(
        self, phase: str, dataset: Dataset, rows: range, names: Any = None
    ) -> Iterator[Any]:
        done = rows.start
        for batch in dataset.batches(rows, names):
            yield batch
            done += len(batch)
            self.meter.show(phase, min(1, done * self.team.size / dataset.rows))

    def _parts(self, made: Path, kind: str) -> list[Path]:
        if not self.options.shards:
            return [made]
        self.team.first(made.mkdir)
        return [made / (PART_NAME.format(p) + _ENDINGS[kind]) for p in range(self.options.shards)]

    def to_hdf5(self, whole: Dataset, made: Path) -> None:
        self.team.each(lambda: need("h5py", "writing HDF5"))
        from ballast._files.hdf5_writer import write_hdf5, write_index

        options, team, rows = self.options, self.team, whole.rows
        if not rows:
            raise ValueError(f"there are no rows in {', '.join(options.inputs)}")
        dataset, label = team.each(lambda: choices.with_label(whole, options))
        categorical = choices.listed(options.categorical, whole.names, "--categorical")
        columns = survey(
            dataset.schema,
            label,
            lambda names: self._batches("surveying", dataset, team.share(rows), names),
            team,
        )
        layout = Layout(dataset.schema, columns, label, categorical)
        parts = self._parts(made, "HDF5")
        write_hdf5(
            parts,
            layout,
            rows,
            lambda own: self._batches("writing", dataset, own),
            options.compress,
            team,
        )
        if options.shards:
            team.first(lambda: write_index(parts, layout, rows))
        self.summary |= {
            "columns": len(columns),
            "features": sum(column.width for column in layout.features),
            "label": label,
            "warnings": list(_warnings(columns, label)),
        }

    def to_parquet(self, whole: Dataset, made: Path) -> None:
        """Each file is written by one rank, so that its bytes do not depend on their number."""
        if self.options.label or self.options.categorical:
            raise ValueError("Parquet has no place for --label or --categorical; leave them out")
        dataset = choices.without_excluded(whole, self.options)
        for field in dataset.schema:
            if field.type == cells.FOREIGN:
                raise ValueError(f"Parquet cannot hold {field.name!r}; add it to --exclude")
        parts = self._parts(made, "Parquet")
        compression = "zstd" if self.options.compress else "snappy"

        def write() -> None:
            for number in range(self.team.rank, len(parts), self.team.size):
                rows = divide(dataset.rows, len(parts), number)
                with (
                    parts[number].open("wb") as file,
                    pq.ParquetWriter(file, dataset.schema, compression=compression) as writer,
                ):
                    for batch in self._batches("writing", dataset, rows):
                        writer.write_batch(batch)

        self.team.each(write)
        self.summary["columns"] = len(dataset.names)


def convert(options: Namespace, team: Team) -> dict[str, Any]:
    dataset = open_dataset(options.inputs, team, options.origins)
    kind = _format_for(options.output, dataset)
    inputs = [*dataset.paths]
    if options.label not in (None, *dataset.names) and Path(options.label).is_file():
        inputs.append(options.label)
    job = _Conversion(options, team)
    try:
        with publishing(Path(options.output), inputs, options.force, team) as made:
            (job.to_hdf5 if kind == "HDF5" else job.to_parquet)(dataset, made)
    finally:
        job.meter.clear()
    return job.summary | {"output": options.output, "format": kind, "rows": dataset.rows}
