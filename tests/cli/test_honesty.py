"""A few seeds of each cell of scripts/bench.py honesty, pooled so that no seed must be lucky."""

import numpy as np
import pytest
from real_rows import CONDITIONS

# isort: split
from benchmarks.honesty import COMMANDS, study


@pytest.mark.parametrize("command", COMMANDS)
def test_claims_and_intervals_over_all_conditions(command):
    alike, moved = (
        [
            study(COMMANDS[command], rows, shifted, range(i, i + 1))
            for i, rows in enumerate(CONDITIONS)
        ]
        for shifted in (False, True)
    )

    def total(cells, key):
        return sum(cell[key] for cell in cells)

    # At the stated rates, each of these fails less than once in 200 draws.
    assert total(alike, "claimed") <= 3
    assert total(moved, "claimed") >= len(CONDITIONS) - 2
    assert total(alike + moved, "covers") >= 2 * len(CONDITIONS) - 5
    assert np.median([cell["corrected"] for cell in moved]) == pytest.approx(0.95, abs=0.15)
