"""The rules of docs/architecture.md that a search of the sources can check."""

import graphlib
import re

import pytest
from launch import ROOT

SOURCES = {path: path.read_text() for path in (ROOT / "src").rglob("*.[ch]")}


def folder(path):
    return path.relative_to(ROOT / "src").parts[0]


def folders_with(pattern):
    return {folder(path) for path, text in SOURCES.items() if re.search(pattern, text)}


def included(text):
    return re.findall(r'#include "(.*)\.h"', text)


def test_includes_point_downwards():
    table = (ROOT / "docs" / "architecture.md").read_text().split("\n## ")[1]
    rows = [re.findall(r"`(\w+)`", row) for row in re.findall(r"^\| (`.*?) \|", table, re.M)]
    depth = {name: level for level, names in enumerate(rows) for name in names} | {"ballast": 99}
    for path, text in SOURCES.items():
        for name in included(text):
            assert depth[name.split("/")[0]] >= depth[folder(path)], f"{path} includes {name}"


def test_includes_within_io_point_downwards():
    height = {"hdf5": 0, "read": 1, "write": 2, "csv": 3, "verify": 4, "checkpoint": 4, "jobs": 5}
    for path, text in SOURCES.items():
        if folder(path) == "io":
            for name in re.findall(r'#include "io/(\w+)/', text):
                assert height[name] <= height[path.parent.name], f"{path} includes {name}"


@pytest.mark.parametrize("unit", [lambda name: name, lambda name: name.split("/")[0]])
def test_no_file_or_folder_includes_itself_by_way_of_others(unit):
    order = graphlib.TopologicalSorter()
    for path, text in SOURCES.items():
        own = unit(str(path.relative_to(ROOT / "src").with_suffix("")))
        order.add(own, *{unit(name) for name in included(text)} - {own})
    order.prepare()


def test_the_program_includes_public_headers_only():
    for path, text in SOURCES.items():
        if folder(path) == "cli":
            assert {name.split("/")[0] for name in included(text)} <= {"cli", "ballast"}, path


def test_only_the_program_spells_flags():
    flag = r'"[^"\n]*(?<![\w-])--[a-z]'
    assert folders_with(flag) == {"cli"}


def test_each_dependency_stays_in_its_folder():
    assert folders_with(r"<hdf5\.h>") == {"io"}
    assert folders_with(r"\bMPI_[A-Z][a-z_]+\(") == {"comm", "cli"}
    assert folders_with(r"immintrin|arm_neon") == {"kernel"}
    assert folders_with(r"\b(exit|abort|MPI_Abort|printf|puts)\(|\bstd(out|err)\b") == {"cli"}


def test_code_that_reads_a_table_by_its_type_knows_of_bytes():
    """Other code uses bl_value, bl_table_rows, bl_table_floats or bl_cells_of."""
    by_type = r"type [!=]= BALLAST_FLOAT32|(float|double) \*\)\s*[\w.>-]*table(->|\.)values"
    unaware = {
        f"{folder(path)}/{path.name}"
        for path, text in SOURCES.items()
        if re.search(by_type, text) and not re.search("bl_holds_bytes|BALLAST_UINT8", text)
    }
    assert unaware <= {"weigh/basis.c", "weigh/reach.c"}  # their rows are standardised float64


def test_nothing_rounds_by_rank_count_or_cpu():
    assert not folders_with(r"MPI_(DOUBLE|FLOAT),\s*MPI_SUM")
    code = {
        path: re.sub(r'/\*.*?\*/|"[^"\n]*"', "", text, flags=re.S) for path, text in SOURCES.items()
    }
    libm = (
        r"(?<![\w.>])(exp|expm1|exp2|log|log1p|log2|log10|pow|sin|cos|tanh|erfc?|lgamma|cbrt)f?\("
    )
    assert not [
        p
        for p, text in code.items()
        if re.search(libm, text) and folder(p) not in ("cli", "report")
    ]
