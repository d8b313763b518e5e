"""python -m ballast convert, with the program's flags, messages and exit codes."""

import argparse
import errno
import json
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from ballast._errors import BallastWarning
from ballast._files import need
from ballast._files.team import join_launched, launched

_DESCRIPTION = """\
Convert Parquet, Arrow, .npy, Zarr or a flat ROOT tree to ballast's HDF5, and HDF5 to Parquet.
The features go to /X and the label to /y, and the way back restores the columns' types."""
_EXAMPLES = """\
examples:
  python -m ballast convert events.parquet --label fraud --exclude id -o events.h5
  python -m ballast convert X.npy --label y.npy -o table.h5
  python -m ballast convert balanced.h5 -o balanced.parquet
  mpirun python -m ballast convert 'run*.root:Events' -o events --shards 16"""
_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "; free some space, or write elsewhere"),
    errno.EFBIG: "; raise the file size limit (ulimit -f), or write elsewhere",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see python -m ballast convert --help")


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 100_000):
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 100000, not {text!r}")
    return int(text)


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        "python -m ballast",
        "%(prog)s convert IN... -o OUT [FLAGS]",
        _DESCRIPTION,
        _EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    lists: dict[str, Any] = {"metavar": "LIST", "action": "append", "default": []}
    add("command", choices=["convert"], help=argparse.SUPPRESS)
    add("inputs", nargs="+", metavar="IN", help="a file, a folder or a quoted glob")
    add("-o", "--output", required=True, metavar="OUT", help="where to write")
    add(
        "--label",
        metavar="NAME|INDEX|FILE.npy|none",
        help="the column of classes; default the last",
    )
    add("--exclude", **lists, help="columns to leave out, by name, pattern or index")
    add("--categorical", **lists, help="columns that are categories though they hold numbers")
    add(
        "--origins", action="store_true", help="add columns that say where resampled rows came from"
    )
    add("--force", action="store_true", help="replace an earlier output")
    add("--compress", action="store_true", help="compress HDF5 with gzip, and Parquet with zstd")
    add(
        "--shards", type=_count, metavar="N", help="make the output a folder of so many equal parts"
    )
    add("--json", action="store_true", help="print one JSON object on standard output")
    add("--quiet", action="store_true", help="show no progress")
    return parser.parse_intermixed_args(words)


def _run(words: Sequence[str]) -> None:
    team = join_launched()
    options = _parse(words)
    team.each(lambda: need("pyarrow", "convert"))
    from ballast._files.convert import convert

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", BallastWarning)
        try:
            summary = convert(options, team)
        except OSError as error:
            remedy = _REMEDIES.get(error.errno or 0, "")
            cause = error.strerror or error
            raise OSError(f"cannot write {options.output}: {cause}{remedy}") from None
    own = {str(each.message) for each in caught if each.category is BallastWarning}
    everyone = team.merged(lambda: own, lambda some, more: some | more)
    summary["warnings"] += sorted(everyone)
    if team.rank > 0:
        return
    for warning in summary["warnings"]:
        print(f"ballast: warning: {warning}", file=sys.stderr)
    if options.json:
        print(json.dumps(summary))
        return
    label = "no label" if summary.get("label") is None else f"the label {summary['label']!r}"
    what = f"features and {label}" if "features" in summary else "columns"
    count = summary.get("features", summary["columns"])
    print(f"Wrote {summary['rows']} rows with {count} {what} to {options.output}.")


def main(words: Sequence[str]) -> int:
    try:
        _run(words)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, ImportError, OSError, MemoryError) as error:
        if launched()[1] == 0:
            print(f"ballast: error: {str(error) or 'out of memory'}", file=sys.stderr, flush=True)
        return 2 if isinstance(error, (ValueError, ImportError)) else 1
    return 0


if __name__ == "__main__":
    # Leaving by an exception removes the unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    sys.exit(main(sys.argv[1:]))
