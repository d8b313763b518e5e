"""Each resampler against imbalanced-learn where it is exact, and else against its definition."""

import numpy as np
import pytest
from imblearn import over_sampling, under_sampling
from scipy import ndimage, stats
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from support import load, save, summary

SHARES = {2: [0.85, 0.15], 5: [0.2, 0.4, 0.08, 0.17, 0.15]}


class Output:
    def __init__(self, folder, methods, x, y, *flags, **more):
        source, path = save(folder / "in.h5", X=x, y=y, **more), folder / "out.h5"
        flags = flags if "--scale" in flags else (*flags, "--scale", "none")
        self.summary = summary("resample", methods, "-i", source, "-o", path, "--force", *flags)
        self.x, self.y = load(path, "X"), load(path, "y")
        self.origin, self.parent, self.partner, self.step = (
            load(path, f"ballast/{name}") for name in ("origin", "parent", "partner", "step")
        )
        self.new = self.origin > 0


def blobs(classes, rows=1200, spread=1.5):
    rng = np.random.default_rng(classes)
    y = rng.choice(classes, size=rows, p=SHARES[classes])
    return rng.normal(size=(rows, 5)) + spread * np.eye(5)[y], y


def nearest(distances, k, allowed=True):
    distances = np.where(allowed, distances, np.inf)
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :k]


def assert_partners_among(out, lists):
    assert (lists[out.parent[out.new]] == out.partner[out.new, None]).any(axis=1).all()


def foreign_neighbours(x, y, k):
    return (y[nearest(cdist(x, x), k)] != y[:, None]).sum(axis=1)


EXACT = {
    "tomek": under_sampling.TomekLinks(),
    "tomek:strategy=all": under_sampling.TomekLinks(sampling_strategy="all"),
    "enn": under_sampling.EditedNearestNeighbours(),
    "enn:kind=mode:k=4": under_sampling.EditedNearestNeighbours(kind_sel="mode", n_neighbors=4),
    "renn": under_sampling.RepeatedEditedNearestNeighbours(),
    "renn:kind=mode": under_sampling.RepeatedEditedNearestNeighbours(kind_sel="mode"),
    "allknn": under_sampling.AllKNN(),
    "allknn:k=6:allow-minority": under_sampling.AllKNN(n_neighbors=6, allow_minority=True),
    "ncr": under_sampling.NeighbourhoodCleaningRule(),
    "ncr:k=4:threshold=2.2": under_sampling.NeighbourhoodCleaningRule(
        n_neighbors=4, threshold_cleaning=2.2
    ),
    "nearmiss": under_sampling.NearMiss(version=1),
    "nearmiss:kind=2": under_sampling.NearMiss(version=2),
    "nearmiss:kind=3:pool-k=20": under_sampling.NearMiss(version=3, n_neighbors_ver3=20),
}


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("method", EXACT)
def test_keeps_the_rows_that_imbalanced_learn_keeps(tmp_path, method, classes):
    x, y = blobs(classes, spread=2.2)
    peer = EXACT[method]
    peer.fit_resample(x, y)
    assert len(peer.sample_indices_) < len(y)
    assert Output(tmp_path, method, x, y).parent.tolist() == sorted(peer.sample_indices_)


@pytest.mark.parametrize("cleaner", ["tomek", "enn"])
def test_a_cleaner_after_smote_sees_all_classes_and_new_rows(tmp_path, cleaner):
    x, y = blobs(5)
    grown = Output(tmp_path, "smote", x, y)
    peer = type(EXACT[cleaner])(sampling_strategy="all")
    peer.fit_resample(grown.x, grown.y)
    kept = np.sort(peer.sample_indices_)
    out = Output(tmp_path, f"smote,{cleaner}", x, y)
    for name in ("x", "y", "origin", "parent", "partner", "step"):
        assert np.array_equal(getattr(out, name), getattr(grown, name)[kept])


def test_smote_draws_seeds_partners_and_steps_uniformly(tmp_path):
    x, y = blobs(2)
    x *= [1, 1000, 0.001, 5, 1]
    out = Output(tmp_path, "smote:strategy=1=20000", x, y, "--scale", "standard")
    lists = nearest(cdist(x / x.std(0), x / x.std(0)), 5, y[:, None] == y)
    assert_partners_among(out, lists)
    parent, partner, step = out.parent[out.new], out.partner[out.new], out.step[out.new]
    assert np.array_equal(out.x[out.new], x[parent] + step[:, None] * (x[partner] - x[parent]))
    places = (lists[parent] == partner[:, None]).sum(axis=0)
    for tally in (np.bincount(parent, minlength=len(y))[y == 1], places):
        assert 0.001 < stats.chisquare(tally).pvalue < 0.999
    assert stats.kstest(step, "uniform").pvalue > 0.001


@pytest.mark.parametrize("replace", [False, True])
def test_under_favours_no_part_of_the_table(tmp_path, replace):
    y = (np.arange(40_000) >= 30_000).astype(int)
    out = Output(tmp_path, f"under:replace={str(replace).lower()}", y[:, None], y)
    drawn = out.parent[out.y == 0]
    assert len(drawn) == 10_000
    assert stats.kstest(drawn / 30_000, "uniform").pvalue > 0.001
    distinct = 30_000 * (1 - np.exp(-1 / 3)) if replace else 10_000
    assert len(set(drawn)) == (~out.new[out.y == 0]).sum() == pytest.approx(distinct, rel=0.015)


@pytest.mark.parametrize("kind", [1, 2])
def test_borderline_seeds_are_the_rows_in_danger(tmp_path, kind):
    x, y = blobs(2)
    peer = over_sampling.BorderlineSMOTE(random_state=0)
    peer.fit_resample(x, y)
    out = Output(tmp_path, "borderline:strategy=1=4000", x, y, "--kind", kind)
    assert set(out.parent[out.new]) == set(peer.in_danger_indices[1])
    assert_partners_among(out, nearest(cdist(x, x), 5, kind == 2 or y[:, None] == y))
    foreign = out.new & (y[out.partner] == 0)
    assert foreign.any() == (kind == 2)
    assert out.step[foreign].max(initial=0) < 0.5 < out.step.max()


def test_adasyn_shares_follow_the_foreign_neighbours(tmp_path):
    x, y = blobs(5)
    out = Output(tmp_path, "adasyn", x, y)
    assert_partners_among(out, nearest(cdist(x, x), 5, y[:, None] == y))
    weight, made = foreign_neighbours(x, y, 5), np.bincount(out.parent[out.new], minlength=len(y))
    for label in range(5):
        own = y == label
        due = ((y == 1).sum() - own.sum()) * weight[own] / weight[own].sum()
        extra = made[own] - np.floor(due)
        assert set(extra) <= {0, 1}
        assert (due % 1)[extra == 1].min(initial=1) >= (due % 1)[extra == 0].max()


def test_svm_smote_seeds_lie_inside_the_margin(tmp_path):
    x, y = blobs(2, spread=2.2)
    z = (x - x.mean(0)) / x.std(0)
    score = LinearSVC(tol=1e-10, intercept_scaling=100, dual=False).fit(z, y).decision_function(z)
    foreign = foreign_neighbours(x, y, 10)
    support = (y == 1) & (score <= 1) & (foreign < 10)
    out = Output(tmp_path, "svm-smote:strategy=1=8000", x, y)
    assert set(out.parent[out.step > 0]) == set(np.flatnonzero(support & (foreign >= 5)))
    assert set(out.parent[out.step < 0]) == set(np.flatnonzero(support & (foreign < 5)))
    assert -0.5 <= out.step.min() < -0.49
    assert_partners_among(out, nearest(cdist(x, x), 5, y[:, None] == y))


def test_kmeans_smote_fills_the_sparse_clusters_that_the_class_holds(tmp_path):
    rng = np.random.default_rng(0)
    cluster = np.repeat([0, 1, 2, 2], [20, 40, 10, 1000])
    y = (np.arange(len(cluster)) < 70).astype(int)
    x = rng.normal(size=(len(y), 2)) + 1000 * cluster[:, None]
    out = Output(tmp_path, "kmeans-smote", x, y, "--clusters", 3)
    assert np.array_equal(cluster[out.parent[out.new]], cluster[out.partner[out.new]])
    weight = np.array([
        pdist(x[cluster == c]).mean() ** (0.16 * (np.log(q) / np.log(1.6)) ** 1.8) / q
        for c, q in enumerate([20, 40])
    ])  # fmt: skip
    made = np.bincount(cluster[out.parent[out.new]])
    assert made == pytest.approx(930 * weight / weight.sum(), abs=1)


def test_mixed_columns_vote_among_the_true_neighbours(tmp_path):
    x, y = blobs(2)
    x[:, 3:] = np.floor(x[:, 3:])
    mismatch = np.median(x[y == 1, :3].std(axis=0)) ** 2
    squared = cdist(x[:, :3], x[:, :3], "sqeuclidean")
    lists = nearest(squared + mismatch * (x[:, None, 3:] != x[:, 3:]).sum(2), 5, y[:, None] == y)
    out = Output(tmp_path, "smote", x, y, "--categorical", "3,4")
    assert_partners_among(out, lists)
    ballots = x[lists[out.parent[out.new]], 3:]
    best = (ballots[:, :, None] == ballots[:, None]).sum(axis=2).max(axis=1)
    assert np.array_equal((ballots == out.x[out.new, None, 3:]).sum(axis=1), best)


@pytest.mark.parametrize("classes", [2, 5])
def test_categories_alone_use_the_value_difference_metric(tmp_path, classes):
    x, y = blobs(classes, rows=500)
    x = np.floor(1.5 * x).astype(int)
    distances = np.zeros((len(y), len(y)))
    for column in x.T:
        same = column[:, None] == column
        shares = same @ np.eye(classes)[y] / same.sum(axis=1, keepdims=True)
        distances += cdist(shares, shares, "cityblock") ** 2
    lists = nearest(distances.round(12), 5, y[:, None] == y)
    out = Output(tmp_path, "smote", x, y, "--categorical", "0,1,2,3,4")
    voters = np.column_stack([np.arange(len(y)), lists])[out.parent[out.new]]
    assert np.array_equal(out.x[out.new], stats.mode(x[voters], axis=1).mode)
    assert (out.origin[out.new] == 3).all()


def test_noise_has_silvermans_width_and_spares_categories(tmp_path):
    x, y = blobs(2)
    x = np.column_stack([x[:, :4] * [1, 10, 100, 0.1], np.floor(x[:, 4])])
    out = Output(tmp_path, "noise:shrinkage=2:strategy=1=20000", x, y, "--categorical", 4)
    noise = (out.x - x[out.parent])[out.new]
    width = 2 * x[y == 1, :4].std(axis=0) * (4 / (7 * len(y))) ** (1 / 9)
    assert np.cov((noise[:, :4] / width).T) == pytest.approx(np.eye(4), abs=0.04)
    assert not noise[:, 4].any()


@pytest.mark.parametrize(("classes", "k"), [(2, 1), (5, 3)])
def test_cnn_classifies_every_row_that_it_drops(tmp_path, classes, k):
    x, y = blobs(classes, spread=3)
    kept = np.isin(np.arange(len(y)), Output(tmp_path, "cnn", x, y, "-k", k).parent)
    minority = np.bincount(y).argmin()
    assert kept[y == minority].all()
    for label in set(y) - {minority}:
        store = kept & np.isin(y, [label, minority])
        model = KNeighborsClassifier(k).fit(x[store], y[store])
        assert (model.predict(x[~kept & (y == label)]) == label).all()
        assert kept[y == label].mean() < 0.5


def test_oss_is_one_round_of_condensing_and_then_tomek(tmp_path):
    x, y = blobs(2, rows=300)
    kept = Output(tmp_path, "oss", x, y).parent
    distances = cdist(x, x)
    to_minority = distances[:, y == 1].min(axis=1)

    def from_seed(seed):
        rows = np.flatnonzero((distances[seed] > to_minority) | (np.arange(len(y)) == seed))
        other = rows[nearest(distances[np.ix_(rows, rows)], 1)[:, 0]]
        linked = (other[np.searchsorted(rows, other)] == rows) & (y[other] != y[rows])
        return rows[~linked | (y[rows] == 1)]

    assert any(np.array_equal(from_seed(seed), kept) for seed in np.flatnonzero(y == 0))


def test_centroids_are_as_tight_as_scikit_learns(tmp_path):
    x, y = blobs(2)
    rows = np.flatnonzero(y == 0)
    out = Output(tmp_path, "centroids", x, y)
    distances = cdist(out.x[out.new], x[rows], "sqeuclidean")
    peer = KMeans(int(y.sum()), n_init=1, random_state=0).fit(x[rows])
    assert distances.min(axis=0).sum() < 1.15 * peer.inertia_
    assert ((out.x - x[out.parent])[out.new] ** 2).sum(1) == pytest.approx(distances.min(axis=1))
    hard = Output(tmp_path, "centroids:voting=hard", x, y)
    assert not hard.new.any()
    assert set(out.parent) <= set(hard.parent)


@pytest.mark.parametrize("classes", [2, 5])
def test_iht_keeps_easy_rows_and_hard_negatives_hard_ones(tmp_path, classes):
    x, y = blobs(classes)
    odds = np.exp(1.5 * x[:, :classes]) * SHARES[classes]
    own = odds[np.arange(len(y)), y] / odds.sum(axis=1)
    majority = np.bincount(y).argmax()
    low, high = np.quantile(own[y == majority], [0.25, 0.7])
    easy, hard = (Output(tmp_path, method, x, y) for method in ("iht", "hard-negatives"))
    assert np.median(own[easy.parent[easy.y == majority]]) > high
    assert np.median(own[hard.parent[hard.y == majority]]) < low


def test_weighted_draws_in_proportion(tmp_path):
    weight = np.tile([0, 0.01, 0.3, 1, 7.7], 4000)
    x, y = np.arange(len(weight))[:, None], np.arange(len(weight)) % 2
    out = Output(tmp_path, "weighted", x, y, "--weight", "/w", "--rows", 50_000, w=weight)
    times, due = np.bincount(out.parent), 50_000 * weight / weight.sum()
    assert times.sum() == 50_000
    assert np.abs(times - due).max() < 2
    groups = due.reshape(-1, 5).sum(axis=0)
    spread = 4 * np.sqrt(np.minimum(groups, 2000))
    assert (np.abs(times.reshape(-1, 5).sum(axis=0) - groups) <= spread).all()


def augmented(folder, transform, images):
    y = (np.arange(len(images)) < 5).astype(int)
    out = Output(folder, "augment:strategy=1=205", images, y, "--transforms", transform)
    assert out.x.dtype == images.dtype
    assert (out.origin[out.new] == 3).all()
    return zip(out.x[out.new], images[out.parent[out.new]], strict=True)


def test_augment_flips_and_shifts(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(12, 8, 16, 3), dtype=np.uint8)
    seen = set()
    for made, parent in augmented(tmp_path, "flip,crop", images):
        padded = np.pad(parent, [(1, 1), (2, 2), (0, 0)], mode="edge")
        (match,) = (
            (down, across, way)
            for down, across, way in np.ndindex(3, 5, 2)
            if np.array_equal(
                padded[down : down + 8, across : across + 16][:, :: 1 - 2 * way], made
            )
        )
        seen.add(match)
    assert len(seen) >= 28


def test_augment_rotates_bilinearly(tmp_path):
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[-4:5, -5:6]
    images = np.stack([np.broadcast_to(z, (12, 9, 11)) for z in (rows, columns)], axis=-1)
    images = np.concatenate([images, rng.random((12, 9, 11, 1))], axis=-1)
    angles = []
    for made, parent in augmented(tmp_path, "rotate", images):
        angles.append(np.degrees(np.arctan2(made[4, 6, 0], made[4, 6, 1])))
        turned = ndimage.rotate(parent, angles[-1], reshape=False, order=1, mode="nearest")
        assert np.allclose(made, turned)
    assert -15 <= min(angles) < -14 < 14 < max(angles) <= 15


def test_augment_treats_leading_channels_as_trailing_ones(tmp_path):
    images = np.random.default_rng(0).random((12, 8, 9, 3))
    every = "flip,crop,rotate,light"
    trailing = [made for made, _ in augmented(tmp_path, every, images)]
    leading = [made for made, _ in augmented(tmp_path, every, np.moveaxis(images, 3, 1))]
    assert np.array_equal(np.moveaxis(leading, 1, 3), trailing)


def test_augment_clamps_light_to_the_type(tmp_path):
    images = np.tile(np.arange(256, dtype=np.uint8).reshape(16, 16), (12, 1, 1))
    made = np.array([image.ravel() for image, _ in augmented(tmp_path, "light", images)], int)
    assert (np.diff(made) >= 0).all()
    assert (made[:, -2] == 255).any()
    assert (made[:, 1] == 0).any()
    assert made[:, 128].std() > 10
