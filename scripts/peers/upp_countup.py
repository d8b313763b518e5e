"""UPP's histogram and resampling stages, with countup: JETS.h5 ROWS_PER_CLASS FOLDER.

Prints their seconds, and a .npy file with the jets that they wrote.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np

CLASSES = ("light", "charm", "bottom")
BINS = {"pt": [[20, 250, 30], [250, 3000, 20]], "abs_eta": [[0, 2.5, 20]]}


def configuration(jets: Path, rows: int, folder: Path) -> dict[str, Any]:
    """All jets are one batch, which is how countup repeats the fewest."""
    with h5py.File(jets) as file:
        total, fields = len(file["jets"]), file["jets"].dtype.names
    classes = [
        {"name": name, "label": name, "cuts": [f"flavour == {code}"]}
        | {"colour": "black", "category": "jets"}
        for code, name in enumerate(CLASSES)
    ]
    (folder / "classes.yaml").write_text(json.dumps(classes))
    return {
        "global": {
            "base_dir": str(folder),
            "ntuple_dir": str(jets.parent),
            "class_config": "classes.yaml",
            "batch_size": total,
            "num_global_objects_estimate": rows,
            "num_global_objects_estimate_available": -1,
        },
        "variables": {"jets": {"inputs": list(BINS), "labels": list(fields[len(BINS) :])}},
        "global_cuts": {"train": []},
        "components": [
            {
                "region": {"name": "all", "cuts": []},
                "sample": {"name": "jets", "pattern": jets.name},
                "classes": list(CLASSES),
                "num_global_objects": rows,
            }
        ],
        "resampling": {
            "target": CLASSES[-1],
            "method": "countup",
            "sampling_fraction": "auto",
            "variables": {name: {"bins": bins} for name, bins in BINS.items()},
        },
    }


def main() -> None:
    jets, rows, folder = Path(sys.argv[1]).resolve(), int(sys.argv[2]), Path(sys.argv[3]).resolve()
    upp = importlib.import_module("upp.main")
    folder.mkdir(exist_ok=True)
    (folder / "upp.yaml").write_text(json.dumps(configuration(jets, rows, folder)))
    config = upp.PreprocessingConfig.from_file(folder / "upp.yaml", "train", skip_config_copy=True)
    start = time.perf_counter()
    upp.create_histograms(config)
    upp.Resampling(config).run()
    seconds = time.perf_counter() - start
    written = []
    for component in config.components:
        with h5py.File(component.out_path) as file:
            written.append(file["jets"][:])
    np.save(folder / "jets.npy", np.concatenate(written))
    print(json.dumps({"seconds": seconds, "jets": str(folder / "jets.npy")}))


if __name__ == "__main__":
    main()
