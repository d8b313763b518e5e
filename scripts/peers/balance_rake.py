"""Times Meta's balance on the rows of a file, whose /w gives the margins. Prints JSON."""

import json
import logging
import sys
import time

import h5py
import numpy as np
import pandas as pd
from balance.weighting_methods.rake import rake

logging.disable(logging.WARNING)
with h5py.File(sys.argv[1]) as file:
    codes, wanted = np.asarray(file["X"]), np.asarray(file["w"])
frame = pd.DataFrame({f"c{j}": column.astype(str) for j, column in enumerate(codes.T)})
start = time.perf_counter()
found = rake(
    frame,
    pd.Series(np.ones(len(frame))),
    frame,
    pd.Series(wanted),
    transformations=None,
    convergence_rate=1e-8,
    rate_tolerance=0,
)
seconds = time.perf_counter() - start
weight = np.asarray(found["weight"], float)
error = np.abs(weight / weight.mean() / (wanted / wanted.mean()) - 1).max()
print(json.dumps({"seconds": seconds, "error": error}))
