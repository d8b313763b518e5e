"""A thousand calls leave the heap as it was."""

import contextlib
import ctypes
import gc
import json
import os
import pickle
import sys
import threading

import ballast
import numpy as np
from program import run


class Heap(ctypes.Structure):
    _fields_ = [
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("used", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    ]


MALLINFO = ctypes.CFUNCTYPE(Heap)(("mallinfo2", ctypes.CDLL(None)))


def footprint():
    """Bytes on the C heap, Python's blocks, and open files and threads."""
    gc.collect()
    sys._clear_type_cache()
    heap = MALLINFO()
    handles = len(os.listdir("/proc/self/fd")) + threading.active_count()
    return [heap.mapped + heap.used, sys.getallocatedblocks(), handles]


def five_calls(X, y, model):
    ballast.resample("smote,tomek", X, y, n_jobs=2).report()
    ballast.weigh_class(np.array(["a", "b"])[y]).weight.sum()
    pickle.loads(pickle.dumps(model)).predict(X)
    ballast.neighbors(X, k=2)
    with contextlib.suppress(ValueError):
        ballast.resample("smote", X, y, strategy="nonsense", n_jobs=2)


def growth():
    X = np.random.default_rng(2).normal(size=(120, 3))
    y = (X[:, 0] > 0.7).astype(int)
    model = ballast.train(X, y, learner="logistic")
    sizes = np.zeros((11, 3), np.int64)
    for size in sizes:
        for _ in range(20):
            five_calls(X, y, model)
        size[:] = footprint()
    return np.median(np.diff(sizes, axis=0), axis=0).tolist()


def test_nothing_leaks(monkeypatch):
    # The allocator would count what it caches as in use.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1")
    heap, blocks, handles = json.loads(run(sys.executable, __file__))
    # The least leak would take 32 bytes, or one block, in each of the 20 rounds.
    assert heap < 10 * 32 and blocks < 10 and handles == 0


if __name__ == "__main__":
    print(growth())
