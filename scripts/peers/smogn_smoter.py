"""Times the package smogn on /X and /y of a file. It needs NumPy 1."""

import json
import sys
import time

import h5py
import numpy as np
import pandas as pd
import smogn

with h5py.File(sys.argv[1]) as file:
    frame = pd.DataFrame(np.c_[file["y"], file["X"]]).rename(columns=str)
start = time.perf_counter()
grown = smogn.smoter(frame, "0")
seconds = time.perf_counter() - start
made = len(
    grown.merge(frame.drop_duplicates(), how="left", indicator=True).query("_merge != 'both'")
)
print(json.dumps({"seconds": seconds, "made": made}))
