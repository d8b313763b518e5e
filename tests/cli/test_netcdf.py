"""netCDF-4 files mean what netCDF4 and xarray take them to mean, and both open the outputs."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from libraries import assert_sees, holes, labels, smote, words
from support import ballast, load, refused, summary

WIDE_TYPES = ["i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def write_variables(path, rng, rows, unlimited):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("row", None if unlimited else rows)
        file.createDimension("level", rows)
        file.title = "run"

        def add(name, kind, values, short=False, fill=None, **attributes):
            variable = file.createVariable(name, kind, "row", fill_value=fill, zlib=unlimited)
            variable.setncatts(attributes)
            variable.set_auto_maskandscale(False)
            count = rows - 7 * short
            variable[:count] = np.asarray(values)[:count].astype(variable.dtype)

        def small():
            return rng.integers(-12, 13, rows)

        add("x", "f8", rng.normal(size=rows))
        for kind in WIDE_TYPES:
            add(f"unwritten_{kind}", kind, abs(small()), short=True)
        add("byte", "i1", small())
        add("declared", "i4", small(), short=True, fill=-3)
        add("two_missing", "i2", small(), missing_value=np.array([-9, -8], "i2"))
        add("missing_and_unwritten", "f4", small(), short=True, missing_value=np.float32(5))
        add("range", "i2", small(), valid_range=np.array([-5, 9], "i2"), scale_factor=4.0)
        add("least", "f4", small(), valid_min=np.float32(-2.5))
        add("most", "i4", small(), valid_max=np.int32(7))
        add("unsigned_byte", "i1", 9 * small(), _Unsigned="true")
        add("unsigned", "i2", small(), fill=-1, _Unsigned="true")
        packing = {"scale_factor": 0.5 ** rng.integers(5), "add_offset": float(rng.integers(99))}
        add("packed", "i2", small(), fill=-12, **packing)
        add("either_type", rng.choice(["i2", "i4", "f4"]), small(), short=True)
        group = file.createGroup("about")
        group.createVariable("y", "i4", "row")[:rows] = labels(rng, rows)
        group.createVariable("height", "f4", "level")[:] = np.arange(rows)
        group.createVariable("gain", "f8")[...] = 2.5
        sky = group.createEnumType("u1", "sky_t", {"clear": 0, "cloudy": 3})
        group.createVariable("sky", sky, "row")[:rows] = 3 * rng.integers(2, size=rows, dtype="u1")


def read_variables(path):
    with netCDF4.Dataset(path) as file:
        return {n: np.ma.filled(v[:].astype(float), np.nan) for n, v in file.variables.items()}


@pytest.mark.parametrize("seed", range(2))
def test_variables_of_netcdf4_make_the_round_trip(seed, tmp_path):
    rng = np.random.default_rng(seed)
    paths = [tmp_path / f"part{i}.nc" for i in range(3)]
    for i, path in enumerate(paths):
        write_variables(path, rng, int(rng.integers(40, 200)), unlimited=(i + seed) % 2 == 0)
    shards = [read_variables(path) for path in paths]
    seen = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    assert_sees(tmp_path, tmp_path / "part*.nc", "/*", [seen], ranks=1 + seed)

    output = tmp_path / "out.nc"
    parent, kept = smote(tmp_path / "part*.nc", output, "--features", "/*", "--label", "/about/y")
    for name, values in read_variables(output).items():
        np.testing.assert_array_equal(values[kept], seen[name][parent[kept]], name)
        assert np.isnan(seen[name][parent])[np.isnan(values)].all(), name
        assert np.nanmin(seen[name]) <= np.nanmin(values), name
    with netCDF4.Dataset(output) as file, netCDF4.Dataset(paths[0]) as first:
        assert np.array_equal(file["about/height"][:], first["about/height"][:])
        assert (file.title, file["about/gain"][...], len(file["about/sky"])) == (
            "run",
            2.5,
            len(kept),
        )
        assert file["about/sky"].datatype.enum_dict == {"clear": 0, "cloudy": 3}


def dataset(rng, rows):
    step = np.timedelta64(1, rng.choice(["D", "h", "s"]))
    when = np.datetime64("2024-01-01", "ns") + rng.integers(0, 999, rows) * step
    when[holes(rng, rows)] = np.datetime64("NaT")
    matrix = rng.normal(size=(rows, 3))
    matrix[holes(rng, rows), 1] = np.nan
    variables = {
        "v": (("row", "feature"), matrix),
        "when": ("row", when),
        "wait": ("row", (rng.integers(1, 99, rows) * step).astype("m8[ns]")),
        "word": ("row", words(rng, rows)),
        "code": ("row", rng.choice([b"ab", b"cde"], rows)),
        "flag": ("row", rng.random(rows) < 0.5),
        "y": ("row", labels(rng, rows)),
        "gain": ("feature", [1.0, 2.0, 3.0]),
    }
    return xr.Dataset(variables, {"feature": ["a", "b", "c"], "row": rng.integers(0, 999, rows)})


@pytest.mark.parametrize("seed", range(2))
def test_datasets_of_xarray_make_the_round_trip(seed, tmp_path):
    rng = np.random.default_rng(seed)
    shards = [dataset(rng, int(rng.integers(40, 150))) for _ in range(3)]
    for i, shard in enumerate(shards):
        shard.to_netcdf(tmp_path / f"part{i}.nc", unlimited_dims=["row"] * (i == seed))
    whole = xr.concat(shards, "row", data_vars="minimal")
    names = ["when", "wait", "word", "code", "flag"]
    seen = [{name: whole[name].values} for name in names]
    seen[3] = {"code": whole["code"].values.astype("U").astype(object)}
    features = ",".join(f"/{name}" for name in ["v", *names])
    matrix = dict(zip("abc", whole["v"].values.T, strict=True))
    assert_sees(tmp_path, tmp_path / "part*.nc", features, [matrix, *seen])

    parent, kept = smote(tmp_path / "part*.nc", tmp_path / "out.nc", "--features", features)
    with xr.open_dataset(tmp_path / "out.nc", decode_timedelta=True) as output:
        xr.testing.assert_equal(output.isel(row=kept), whole.isel(row=parent[kept]))
        assert (np.nanmin(whole["when"].values) <= output["when"].values[~kept]).all()
    ballast("verify", tmp_path / "out.nc")


def test_rows_that_were_never_written_are_no_labels_and_no_shift(tmp_path):
    rng = np.random.default_rng(0)
    for name, written in {"a": 300, "b": 400}.items():
        with netCDF4.Dataset(tmp_path / f"{name}.nc", "w") as file:
            file.createDimension("row", 400)
            file.createVariable("X", "i4", "row")[:written] = np.arange(written) % 10
            file.createVariable("y", "i8", "row")[:written] = labels(rng, written)
    job = ["-i", "a.nc", "-o", "w.h5"]
    assert "row 300 of a.nc is missing" in refused("weigh", "class", *job, cwd=tmp_path)
    flags = ["--target", "b.nc", "--method", "logistic", "--missing", "drop"]
    assert summary("weigh", "covariate", *job, *flags, cwd=tmp_path)["ess"] > 295


@pytest.mark.parametrize(
    "attributes",
    [{"units": "degC"}, {"units": "days since 2000-01-01", "calendar": "noleap"}],
    ids=["temperature", "calendar"],
)
def test_units_that_cannot_be_converted_are_refused(attributes, tmp_path):
    for name, said in {"a": {"units": "days since 2000-01-01"}, "b": attributes}.items():
        xr.Dataset({"X": ("row", np.arange(9.0), said)}).to_netcdf(tmp_path / f"{name}.nc")
    others = ["b.nc"] if "calendar" in attributes else ["--query", "b.nc"]
    message = refused("neighbors", "-i", "a.nc", *others, "-o", "n.h5", cwd=tmp_path)
    assert all(
        word in message for word in ["'days since 2000-01-01'", "b.nc", *attributes.values()]
    )


def test_a_numeric_coordinate_names_the_columns(tmp_path):
    x = np.random.default_rng(0).normal(size=(50, 2)) + [0, 9]
    data = xr.Dataset({"X": (("row", "lev"), x), "y": ("row", np.arange(50) % 2)})
    data = data.assign_coords(lev=[1000, 0.1])
    data.to_netcdf(tmp_path / "a.nc")
    data.assign_coords(lev=data.lev.astype("f4")).isel(lev=[1, 0]).to_netcdf(tmp_path / "b.nc")
    job = ["neighbors", "-i", "a.nc", "-k", 1, "-o", "n.h5"]
    assert "lev=" in refused(*job, "-i", "b.nc", cwd=tmp_path)
    ballast(*job, "--query", "b.nc", cwd=tmp_path)
    assert not load(tmp_path / "n.h5", "distance").any()
