"""One table, saved in the forms that people's files take.

Each form takes (path, x, y), writes the table there, and returns the flags that read it. The
values are small integers, which every type holds, so each form must give the clean copy's results.
"""

import pickle

import h5py
import numpy as np
from support import save

NAMES = ["a", "b", "c", "d", "e", "f"]
FORMS = {}


def table(rows, seed, shift=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.15).astype(np.int32)
    x = rng.integers(0, 90, (rows, len(NAMES))) + shift + 12 * y[:, None]
    return x.astype(np.float64), y


def form(write):
    FORMS[write.__name__] = write
    return write


def plain(path, x, y, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=x, **storage)
        file["y"] = y
    return []


def records(x, y, types=("<f4", ">f8", "<i2", ">u4", "<f2", "u1"), order=slice(None)):
    fields = [*zip(NAMES, types, strict=True), ("note", "S5"), ("kind", ">i2")][order]
    rows = np.zeros(len(y), np.dtype(fields, align=True))
    for name, column in zip(NAMES, x.T, strict=True):
        rows[name] = column
    rows["kind"], rows["note"] = y, b"hello"
    return rows


for kind in [">f2", ">f8", "i1", ">i2", "<u8", "g"]:
    FORMS[f"type {kind}"] = lambda path, x, y, kind=kind: plain(path, x.astype(kind), y)

for name, storage in {
    "gzip": {"compression": "gzip", "chunks": (100, 6)},
    "all filters": {"compression": "gzip", "shuffle": True, "fletcher32": True, "chunks": (77, 4)},
    "shuffled gzip": {"compression": "gzip", "shuffle": True, "chunks": (128, 4)},
    "lzf": {"compression": "lzf", "shuffle": True},
    "column chunks": {"compression": "gzip", "chunks": (5000, 1), "maxshape": (None, 6)},
}.items():
    FORMS[name] = lambda path, x, y, storage=storage: plain(path, x, y, **storage)

for name, recode in {
    "whole floats": lambda y: y.astype(">f4")[:, None],
    "booleans": lambda y: y.astype(bool),
    "enum": lambda y: (3 + 4 * y).astype(h5py.enum_dtype({"noise": 3, "hit": 7}, "i2")),
    "fixed strings": lambda y: np.array([b"no  ", b"yes"])[y],
    "variable strings": lambda y: np.array(["bon", "éclat"], h5py.string_dtype())[y],
    "numbers as strings": lambda y: np.array([b"9", b"10"])[y],
    "one-hot": lambda y: np.eye(2, dtype="u1")[y],
}.items():
    FORMS[f"labels: {name}"] = lambda path, x, y, recode=recode: plain(path, x, recode(y))


@form
def odd_precision(path, x, y):
    with h5py.File(path, "w") as file:
        twelve_bits = h5py.h5t.STD_U16LE.copy()
        twelve_bits.set_precision(12)
        twelve_bits.set_offset(3)
        h5py.h5d.create(file.id, b"X", twelve_bits, h5py.h5s.create_simple(x.shape))
        file["X"][...], file["y"] = x, y
    return []


@form
def unwritten_chunks(path, x, y):
    """A chunk that holds only the fill value need not exist."""
    with h5py.File(path, "w") as file:
        storage = {"chunks": (1, 1), "compression": "gzip", "fillvalue": x[-1, 0]}
        column = file.create_dataset("first", (len(y), 1), "f4", **storage)
        column[:-1] = x[:-1, :1]
        file["rest"], file["y"] = x[:, 1:], y
    return ["--features", "/first,/rest"]


@form
def images(path, x, y):
    return plain(path, x.reshape(-1, 3, 2, 1), y, chunks=(50, 2, 1, 1), compression="gzip")


@form
def compound(path, x, y):
    with h5py.File(path, "w") as file:
        file.create_dataset("events", data=records(x, y), compression="lzf")
    return ["--features", "/events", "--label", "/events:kind"]


@form
def nested_compound(path, x, y):
    point = [("u", "f4"), ("v", ">f8")]
    fields = [("p", point), ("text", h5py.string_dtype()), ("q", "i2", (3,)), ("r", "f8")]
    rows = np.zeros(len(y), fields)
    rows["p"]["u"], rows["p"]["v"], rows["q"], rows["r"] = x[:, 0], x[:, 1], x[:, 2:5], x[:, 5]
    rows["text"] = np.array(["a", "b"], object)[y]
    save(path, t=rows)
    return ["--features", "/t:p,q,r", "--label", "/t:text"]


@form
def dataset_per_column(path, x, y):
    columns = {f"g/c{5 * i}": column for i, column in enumerate(x.T)}
    others = {"g/y": y, "g/id": np.arange(len(y)), "g/bins": [1, 2], "g/version": 3}
    save(path, **columns, **others, **{"g/text": np.full(len(y), b"t"), "g/sub/z": y})
    return ["--features", "/g/*", "--label", "/g/y", "--exclude", "id,/g/bins"]


@form
def ranges_and_joins(path, x, y):
    save(path, left=np.c_[y, x[:, :3], -x[:, 0], x[:, 3]], right=x[:, 4:].astype("i4"))
    return ["--features", "/left:1-3,5, /right", "--label", "/left:0"]


@form
def label_among_named_columns(path, x, y):
    with h5py.File(path, "w") as file:
        file["X"] = np.c_[x[:, :2], y, x[:, 2:], np.arange(len(y))]
        file["X"].attrs["feature_names"] = [*NAMES[:2], "a, or: b", *NAMES[2:], "id"]
    return ["--label", r"/X:a\, or\: b", "--exclude", "6"]


@form
def links(path, x, y):
    save(path.with_suffix(".data"), values=x)
    save(path, X=h5py.ExternalLink(path.stem + ".data", "/values"), y=h5py.SoftLink("/z"), z=y)
    return []


def virtual(path, x, y, pieces=3):
    layout = h5py.VirtualLayout(x.shape, x.dtype)
    for i, rows in enumerate(np.array_split(np.arange(len(x)), pieces)):
        source = path.with_suffix(f".{i}")
        plain(source, x[rows], y[rows], compression="gzip")
        layout[rows[0] : rows[-1] + 1] = h5py.VirtualSource(source.name, "X", x[rows].shape)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("X", layout)
        file["y"] = y
    return []


form(virtual)


@form
def uneven_shards_of_mixed_types(path, x, y):
    path.mkdir()
    cuts = [0, 0, 1, 300, 300, 301, len(y)]
    types = ["f8", "u1", ">i2", "f4", "<f2", "f4"]
    texts = ["S1", "S3", "S9", "S1", h5py.string_dtype(), h5py.string_dtype("utf-8", 4)]
    for i, (kind, text) in enumerate(zip(types, texts, strict=True)):
        rows = slice(cuts[i], cuts[i + 1])
        labels = np.array(["no", "yes"], object)[y[rows]].astype(text)
        plain(path / f"part{4 * i}.h5", x[rows].astype(kind), labels)
    save(path / "part1.h5")
    save(path / "part2.h5", X=np.zeros(0))
    for stray in [".part3.h5", "part3.h5.tmp", "README", "_SUCCESS"]:
        (path / stray).write_text("not a shard")
    return []


@form
def compound_shards_that_differ(path, x, y):
    path.mkdir()
    save(path / "1.h5", t=records(x[:400], y[:400]))
    save(path / "2.h5", t=records(x[400:], y[400:], ["f8"] * 6, slice(None, None, -1)))
    return ["--features", "/t", "--label", "/t:kind"]


@form
def pandas_fixed(path, x, y):
    with h5py.File(path, "w") as file:
        frame = file.create_group("df")
        frame.attrs["pandas_type"] = np.bytes_("frame")
        frame["axis0"] = np.array([*NAMES, "y"], "S")
        frame["axis1"] = np.arange(len(y))
        frame["block0_items"], frame["block0_values"] = np.array(NAMES[1::2], "S"), x[:, 1::2]
        frame["block1_items"] = np.array([*NAMES[::2], "y"], "S")
        frame["block1_values"] = np.c_[x[:, ::2], y].astype("i8")
    return ["--features", "/df", "--label", "/df:y"]


@form
def pandas_table(path, x, y):
    fields = [("index", "i8"), ("values_block_0", "f8", (6,)), ("values_block_1", "i4", (1,))]
    rows = np.zeros(len(y), fields)
    rows["index"], rows["values_block_0"], rows["values_block_1"] = range(len(y)), x, y[:, None]
    with h5py.File(path, "w") as file:
        file["df/table"] = rows
        file["df"].attrs["pandas_type"] = np.bytes_("frame_table")
        for i, names in enumerate([NAMES, ["clé €"]]):
            file["df/table"].attrs[f"values_block_{i}_kind"] = np.bytes_(pickle.dumps(names, 0))
        file["df/table"].attrs.update(index_kind=b"integer", values_block_1_meta=b"category")
        categories = np.array([(0, b"no"), (1, b"yes")], [("index", "i8"), ("values", "S3")])
        file["df/meta/values_block_1/meta/table"] = categories
    return ["--features", "/df:a,b,c,d,e,f", "--label", "/df:clé €"]


@form
def anndata(path, x, y):
    with h5py.File(path, "w") as file:
        file["X"], file["var/gene"] = x[:, ::-1].astype("f4"), NAMES[::-1]
        file["var"].attrs["_index"] = "gene"
        file["obs/kind/codes"], file["obs/kind/categories"] = y.astype("i1"), ["T", "B"]
    return ["--features", "/X:a,b,c,d,e,f", "--label", "/obs/kind"]


@form
def netcdf_packed(path, x, y):
    with h5py.File(path, "w") as file:
        file["v"], file["y"] = ((x - 40) * 4).astype("i2"), y
        file["v"].attrs.update(scale_factor=0.25, add_offset=40.0, _FillValue=np.int16(-999))
        file["row"], file["feature"] = np.arange(len(y)), NAMES
        for axis, name in enumerate(["row", "feature"]):
            file[name].make_scale(name)
            file["v"].dims[axis].attach_scale(file[name])
    return ["--features", "/v:a,b,c,d,e,f"]
