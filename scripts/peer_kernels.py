"""Peers get the vector instructions that ballast uses, so BALLAST_ISA=avx2 holds for both.

Import this before any of them. Left alone, the OpenBLAS in faiss takes a CPU newer than itself
for one of twenty years ago, which would flatter ballast.
"""

import os
import re
import subprocess

from launch import PROGRAM, environment

_version = subprocess.check_output([PROGRAM, "--version"], env=environment(), text=True)
KERNELS: str = re.findall(r"\((\w+) kernels\)", _version)[0]

if KERNELS in ("amx", "avx512vnni", "avx512"):
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
elif KERNELS in ("avx2", "avxvnni"):
    os.environ.update(
        OPENBLAS_CORETYPE="Haswell",
        FAISS_OPT_LEVEL="avx2",
        FAISS_SIMD_LEVEL="AVX2",
        ONEDNN_MAX_CPU_ISA="AVX2",
        ATEN_CPU_CAPABILITY="avx2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
    )
