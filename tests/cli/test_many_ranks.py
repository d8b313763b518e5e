"""Far more ranks than cores, as threads. `scripts/bench.py ranks` goes on to 1,024."""

import json
from pathlib import Path

import numpy as np
import pytest
from launch import PROGRAM
from support import run, save

ON_THREADS = Path(PROGRAM).parent / "tests" / "on-threads"
FEW, MANY, ROWS_ON_A_RANK = 16, 256, 256


def table(path, ranks, rare_share):
    """Sorted by class, so that a few ranks read all the rare rows."""
    rows = ranks * ROWS_ON_A_RANK
    y = (np.arange(rows) < rare_share * rows).astype("i4")
    x = np.random.default_rng(rows + y.sum()).normal(size=(rows, 3)) + y[:, None]
    return save(path, X=x.astype("f4"), y=y)


def on_threads(folder, words, ranks, threads):
    """The output's bytes and the statistics, for rows enough to fill that many ranks."""
    files = [f"input={table(folder / f'source{ranks}.h5', ranks, 0.1)}"]
    if words[0].startswith("weigh"):
        files += [f"target={table(folder / f'target{ranks}.h5', ranks, 0.3)}"]
    output = folder / f"{ranks}-on-{threads}.h5"
    lines = run(ON_THREADS, threads, *words, *files, f"output={output}").splitlines()
    return output.read_bytes(), json.loads(lines[-1])


@pytest.mark.parametrize(
    "words",
    [
        ("resample", "methods=smote,tomek"),
        ("resample", "methods=under", "shuffle=true"),
        ("weigh covariate", "method=logistic"),
        ("weigh label",),
    ],
    ids=" ".join,
)
def test_many_ranks_give_the_same_bytes_with_few_messages(tmp_path, words):
    alone, _ = on_threads(tmp_path, words, MANY, 1)
    shared, many = on_threads(tmp_path, words, MANY, MANY)
    _, few = on_threads(tmp_path, words, FEW, FEW)
    assert shared == alone
    assert many["ranks"] == MANY
    # Sorts and searches gain a tier on the way. Talking to every rank would make it 17 times.
    assert many["messages"] <= 2 * (MANY / FEW) ** 0.5 * few["messages"]
