#!/usr/bin/env python3
"""Run every command and method with two builds of ballast, and compare what they write.

A dataset, attribute or exit code that differs is a failure. Differences in texts (the JSON under
/ballast, pages, summaries and messages) are shown, but are not failures.
"""

import argparse
import difflib
import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from launch import MPIEXEC, environment

EXAMPLES = ["clustered", "isotropic", "mean", "spread", "mixture", "prior"]
LEARNERS = ["auto", "logistic", "squares", "mlp", "boost"]
COVARIATE_METHODS = [*LEARNERS, "ulsif", "kliep", "kmm", "knn", "energy --iterations 20"]
ENSEMBLES = ["easy", "cascade", "rusboost", "hard-negatives"]
ESTIMATORS = ["ade", "cd", "pcd", "score", "nce", "pseudo", "stein", "nonlocal", "flow"]
ESTIMATORS += ["ade --sampler langevin", "ade --sampler generalized"]
SAMPLERS = [
    *["over", "smote", "borderline", "borderline:kind=2", "adasyn", "svm-smote", "noise"],
    *["kmeans-smote:threshold=0.1", "energy:iterations=20", "under", "under:replace=true"],
    *["nearmiss", "nearmiss:kind=2", "nearmiss:kind=3", "centroids", "centroids:voting=hard"],
    *["iht", "hard-negatives", "tomek", "enn", "enn:kind=mode", "renn", "allknn", "ncr", "oss"],
    *["cnn", "match:on=0-1", "dedup:radius=1", "smote,tomek", "under:strategy=0.5,smote,enn"],
]

RARE = "-i ../in/rare.h5"
IMAGES = "-i ../in/images.h5"
HOLES = "-i ../in/holes.h5"
SHIFT = "-i ../in/mean/source --target ../in/mean/target"
PRIOR = "-i ../in/prior/source --target ../in/prior/target"
FORMS = [
    "-i ../in/records.h5 --features /events --label /events:kind",
    "-i ../in/frame.h5 --features /fixed --label /fixed:y",
    "-i ../in/frame.h5 --features /table --label /table:y",
    "-i ../in/cells.h5ad --label /obs/y",
    "-i ../in/grid.nc --features /X --label /y",
]
REPORT = "; report out -o page.html"
VERIFY = "; verify out --rerun"
APPLY = f"; predict -m out {RARE} -o predicted; evaluate -m out {RARE} -o figures"

# A job is commands that run in turn in an empty folder. Those that start with ! must fail.
JOBS = [
    *(f"generate {name} --rows 600 --cols 4 --shards 2 -o out" for name in EXAMPLES),
    *(f"resample {sampler} {RARE} -o out" for sampler in SAMPLERS),
    f"resample weighted {RARE} --weight /w --rows 300 -o out",
    f"train --learner conv --epochs 2 {IMAGES} -o out",
    *(f"resample {sampler} {IMAGES} -o out" for sampler in ["augment", "iht", "under,smote"]),
    f"train {IMAGES} --learner mlp -o out; predict -m out {IMAGES} -o predicted",
    f"diagnose {IMAGES} --target ../in/images.h5 --learner logistic -o out",
    f"resample smote {RARE} --shards 3 --compress -o out{REPORT}{VERIFY}",
    f"resample smote -k 3 {RARE} --split /fold=0 --carry /w --shuffle --seed 7 -o out",
    f"resample smote {RARE} --categorical 3 --exclude 0 --scale none --strategy 1=300 -o out",
    f"resample iht {RARE} --fold-by /site --time /t --folds 3 --learner logistic -o out",
    "resample over -i ../in/clustered --shards 2 --no-shuffle -o out",
    *(f"resample smote {HOLES} --missing {way} -o out" for way in ["drop", "impute"]),
    *(f"resample smote {form} -o out; verify out" for form in FORMS),
    *(f"weigh covariate {SHIFT} --method {method} -o out" for method in COVARIATE_METHODS),
    f"weigh covariate {SHIFT} --method logistic --per-shard --compress -o out{REPORT}{VERIFY}",
    f"weigh covariate {SHIFT} --method boost --clip 3 --no-normalize --save-model model -o out"
    "; predict -m model -i ../in/mean/source -o predicted",
    f"weigh covariate {HOLES} --target ../in/rare.h5 --weight /w --fold-by /site -o out",
    *(f"weigh label {PRIOR} --method {method} -o out" for method in ["em", "bbse", "rlls"]),
    f"weigh label {PRIOR} --method bbse --hard --learner boost --folds 2 -o out{REPORT}",
    f"weigh label {RARE} --target ../in/holes.h5 --predictions /p -o out",
    f"weigh class {RARE} --weight /w -o out{REPORT}{VERIFY}",
    f"weigh class {RARE} --scheme effective --beta 0.99 --cost 1=3 -o out",
    "weigh class -i ../in/clustered --class-shares 1=0.3 --per-shard -o out",
    f"weigh volume {RARE} --group /site --temperature 2 -o out{REPORT}",
    f"weigh volume {RARE} {HOLES} --shares 3,1 -o out",
    *(f"train {RARE} --learner {name} -o out{APPLY}" for name in LEARNERS),
    *(
        f"train {RARE} --learner {name} --class 0 -o out{APPLY}"
        for name in ["isolation", "one-class"]
    ),
    *(f"train {RARE} --ensemble {name} --members 3 -o out{APPLY}" for name in ENSEMBLES),
    *(
        f"train {RARE} --learner energy --estimator {name} --iterations 20 -o out"
        "; sample -m out --rows 100 --refine 2 -o drawn"
        for name in ESTIMATORS
    ),
    f"train {RARE} --learner energy --iterations 20 -o out; predict -m out {RARE} -o p{REPORT}",
    f"train {RARE} --learner boost --time /t --weight /w --categorical 3 -o out{REPORT}{VERIFY}",
    f"train {RARE} --learner logistic --fold-by /site --class-weight balanced -o out"
    f"; predict -m out {RARE} --class-shares original --cost 1=5 --per-shard -o predicted",
    *(
        f"train {HOLES} --learner logistic --missing {way} -o out; predict -m out {HOLES} -o p"
        for way in ["keep", "drop", "impute"]
    ),
    f"evaluate {RARE} --predictions /p --weight /w --threshold 0.4 -o out{REPORT}",
    f"diagnose {SHIFT} --expect /true_weight -o out{REPORT}",
    f"diagnose {PRIOR} --learner logistic -o out{REPORT}",
    f"diagnose {HOLES} --group /site --learner logistic",
    f"compare {RARE} --learner logistic --folds 2 --repeats 1 -o out{REPORT}",
    f"compare {RARE} --remedies none,smote+tomek --time /t --metric f1 --learner logistic",
    f"neighbors {RARE} -o out{VERIFY}",
    "neighbors -i ../in/mean/source --query ../in/mean/target -k 3 -o out",
    "neighbors -i ../in/large -o out",
    "resample smote,tomek -i ../in/large --checkpoint saved -o out",
    f"import ../in/table.csv -o out{REPORT}{VERIFY}; train -i out --learner boost -o model",
    "import ../in/table.csv ../in/table.csv --label town --exclude 0 --shards 2 --compress -o out",
    *(f"inspect {' '.join(form.split()[:2])}" for form in [RARE, "-i ../in/clustered", *FORMS]),
    *(
        f"{job} -o out --dry-run --ranks 4 --node-cores 2 --node-memory 8G"
        for job in [
            f"resample smote,enn {RARE}",
            f"weigh covariate {SHIFT}",
            f"weigh label {PRIOR}",
            f"weigh class {RARE}",
            f"train {RARE}",
            f"diagnose {SHIFT}",
            f"compare {RARE}",
            f"neighbors {RARE}",
        ]
    ),
    f"!resample smote {HOLES} -o out",
    f"!resample smote:k=0 {RARE} -o out",
    f"!resample tomek {RARE} --clusters 3 -o out",
    f"!train {RARE} --label /absent -o out",
    f"!weigh covariate {RARE} --target ../in/images.h5 -o out",
]

Facts = dict[str, dict[str, str]]  # "data" and "texts", each by where it was found


def write_library_files(folder: Path, x: Any, y: Any) -> None:
    # These are slow to load, and kept inputs do without them.
    import anndata
    import netCDF4
    import pandas
    import scipy.sparse

    frame = pandas.DataFrame(x, columns=list("abcd")).assign(y=y)
    frame.to_hdf(folder / "frame.h5", key="fixed")
    labelled = frame.assign(y=pandas.Categorical.from_codes(y, ["no", "yes"]))
    labelled.to_hdf(folder / "frame.h5", key="table", format="table")
    cells = anndata.AnnData(scipy.sparse.csr_matrix(np.maximum(x, 0)))
    cells.obs["y"] = labelled["y"].array
    anndata.settings.allow_write_nullable_strings = True
    cells.write_h5ad(folder / "cells.h5ad")
    with netCDF4.Dataset(folder / "grid.nc", "w") as grid:
        grid.createDimension("row", len(y))
        grid.createDimension("column", x.shape[1])
        grid.createVariable("X", "f4", ("row", "column"))[:] = x
        grid.createVariable("y", "i4", ("row",))[:] = y
    days = pandas.date_range("2020-01-01", periods=len(y))
    towns = np.array(["Oslo", "Lima, Peru", "Pune"])[np.arange(len(y)) % 3]
    labelled.assign(day=days, town=towns)[["a", "b", "day", "town", "y"]].to_csv(
        folder / "table.csv"
    )


def write_inputs(program: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, example, rows in [
        ("mean", "mean", 600),
        ("prior", "prior", 1500),
        ("clustered", "clustered", 600),
        ("large", "clustered", 20000),
    ]:
        run(program, 1, folder, f"generate {example} --rows {rows} --cols 4 -o {name}")
    rng, rows = np.random.default_rng(0), 600
    y = (rng.random(rows) < 0.2).astype("i4")
    x = (rng.normal(size=(rows, 4)) + y[:, None]).astype("f4")
    x[:, 3] = rng.integers(0, 3, rows)
    columns = {
        "y": y,
        "w": rng.uniform(0.5, 2, rows),
        "p": 1 / (1 + np.exp(2 - x[:, :2].sum(axis=1))),
        "t": np.arange(rows),
        "site": rng.integers(0, 12, rows),
        "fold": (np.arange(rows) % 4 == 0).astype("i1"),
        "note": np.array(["a", "longer"], h5py.string_dtype())[y],
    }
    fields = np.dtype([*((name, "f4") for name in "abcd"), ("kind", "S3")])
    events = np.rec.fromarrays([*x.T, np.array([b"no", b"yes"])[y]], fields)
    files: dict[str, dict[str, Any]] = {
        "rare": {"X": x, **columns},
        "holes": {"X": np.where(rng.random(x.shape) < 0.02, np.nan, x), **columns},
        "images": {"X": rng.integers(0, 256, (rows, 6, 6, 3), "u1"), "y": y},
        "records": {"events": events},
    }
    for name, datasets in files.items():
        with h5py.File(folder / f"{name}.h5", "w") as file:
            for path, values in datasets.items():
                file.create_dataset(path, data=values, compression="gzip")
    write_library_files(folder, x, y)


def run(program: str, ranks: int, folder: Path, command: str) -> subprocess.CompletedProcess[str]:
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    return subprocess.run(
        [*launcher, program, *shlex.split(command)],
        cwd=folder,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        check=False,
    )


def without_times(text: str) -> str:
    text = re.sub(r"(?m)^ballast: .* after [.\d]+ s\b.*\n", "", text)  # progress
    text = re.sub(r"Process name: .*", "", text)  # Open MPI names the first rank to fail
    text = re.sub(r'(seconds": )[-+.e\d]+', r"\1_", text)
    return re.sub(r"(--time=)[-:\d]+|\b[.\d]+ (s|min)\b", r"\1_", text)


def as_bytes(file: Any, value: Any) -> bytes:
    """The stored bytes, with variable-length values and references followed."""
    if isinstance(value, h5py.Reference):
        return str(file[value].name if value else None).encode()
    if not isinstance(value, np.ndarray | np.generic):
        return repr(value).encode()
    array: Any = np.asarray(value)
    if array.dtype.names:
        return b"".join(as_bytes(file, array[name]) for name in array.dtype.names)
    if array.dtype.hasobject:
        return b"\0".join(as_bytes(file, each) for each in array.flat)
    return bytes(array.tobytes())


def fingerprint(file: Any, stored: Any, value: Any) -> str:
    digest = hashlib.sha256(as_bytes(file, value)).hexdigest()[:16]
    return f"{stored.dtype} {stored.shape} {digest}"


def contents(path: Path) -> Iterator[tuple[str, str, str]]:
    """The kind, place and value of each thing in an HDF5 file."""
    with h5py.File(path) as file:
        names = ["/"]
        file.visit(names.append)
        for item in (file[name] for name in names):
            for key, value in item.attrs.items():
                yield "data", f"{item.name}@{key}", fingerprint(file, item.attrs.get_id(key), value)
            if not isinstance(item, h5py.Dataset):
                yield "data", item.name, "group"
            elif item.parent.name.endswith("/ballast") and h5py.check_string_dtype(item.dtype):
                yield "texts", item.name, json.dumps(json.loads(item[()]), indent=1)
            else:
                yield "data", item.name, fingerprint(file, item, item[()])


def run_job(program: str, ranks: int, folder: Path, job: str) -> Facts:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    facts: Facts = {"data": {}, "texts": {}}
    for step, command in enumerate(job.lstrip("!").split("; "), 1):
        for flags in ["", " --json" + " --force" * (" -o " in command)]:
            done = run(program, ranks, folder, command + flags)
            place = f"step {step}{flags}"
            facts["data"][f"{place}: exit code"] = str(done.returncode)
            facts["texts"][f"{place}: standard output"] = without_times(done.stdout)
            facts["texts"][f"{place}: standard error"] = without_times(done.stderr)
            if bool(done.returncode) != job.startswith("!"):
                facts["data"]["unexpected"] = f"{command}: exit {done.returncode}: {done.stderr}"
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if path.suffix == ".html":
            facts["texts"][name] = path.read_text().replace("><", ">\n<")
        elif h5py.is_hdf5(path):
            for kind, place, value in contents(path):
                facts[kind][f"{name}:{place}"] = value
    return facts


def differences(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for place in sorted(old.keys() | new.keys()):
        before, after = (side.get(place, "(absent)").splitlines() for side in (old, new))
        changes = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
        lines = [f"\n      {line[:160]}" for line in changes if not line.startswith("@@")]
        if lines:
            yield place + "".join(lines[:8]) + "\n      ..." * (len(lines) > 8)


def compare(old: str, new: str, ranks: int, jobs: list[str], kept: Path, scratch: Path) -> bool:
    if not (kept / "in").exists():
        write_inputs(old, scratch / "made")
        shutil.move(scratch / "made", kept / "in")
    shutil.copytree(kept / "in", scratch / "in")
    build = hashlib.sha256(Path(old).read_bytes()).hexdigest()
    failed = reworded = 0
    for job in jobs:
        record = kept / (hashlib.sha256(f"{build} {ranks} {job}".encode()).hexdigest() + ".json")
        if not record.exists():
            record.write_text(json.dumps(run_job(old, ranks, scratch / "old", job)))
        before, after = json.loads(record.read_text()), run_job(new, ranks, scratch / "new", job)
        faults = [
            side["data"].pop("unexpected")
            for side in (before, after)
            if "unexpected" in side["data"]
        ]
        faults += differences(before["data"], after["data"])
        notes = list(differences(before["texts"], after["texts"]))
        if faults or notes:
            lines = [f"  DIFFERS {fault}" for fault in faults] + [
                f"  text {note}" for note in notes
            ]
            print(job, *lines, sep="\n", flush=True)
        failed += bool(faults)
        reworded += bool(notes)
    print(f"{len(jobs)} jobs: {failed} with other results, {reworded} with other texts")
    return not failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, metavar="OLD_PROGRAM")
    parser.add_argument("new", type=Path, metavar="NEW_PROGRAM")
    parser.add_argument("--ranks", type=int, default=1, metavar="N")
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="a regular expression for jobs"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="reuse the old results from there")
    args = parser.parse_args()
    jobs = [job for job in JOBS if re.search(args.only, job)]
    if not jobs:
        parser.error(f"no job matches {args.only}")
    with tempfile.TemporaryDirectory() as scratch:
        kept = args.keep or Path(scratch, "kept")
        kept.mkdir(parents=True, exist_ok=True)
        old, new = str(args.old.resolve()), str(args.new.resolve())
        sys.exit(not compare(old, new, args.ranks, jobs, kept, Path(scratch)))


if __name__ == "__main__":
    main()
