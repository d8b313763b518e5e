"""ballast.sklearn beside imbalanced-learn and ballast's own functions.

It is one file because importing scikit-learn takes as long as many of the tests together.
"""

import inspect
import pickle
import re
import subprocess
import sys
import tracemalloc
import warnings
from collections import Counter
from pathlib import Path

import ballast
import ballast.sklearn as bs
import numpy as np
import pandas as pd
import pytest
from ballast.sklearn import _estimator
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from imblearn.utils.estimator_checks import parametrize_with_checks as their_checks
from imblearn.utils.testing import all_estimators
from numpy.testing import assert_allclose, assert_array_equal
from pages import run_page
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::ballast.BallastWarning")

THEIRS = dict(all_estimators())
SHARED = sorted(THEIRS.keys() & bs.__all__)

X, y = make_classification(
    300, 5, n_informative=4, n_redundant=0, n_classes=3, weights=[0.3, 0.1, 0.6], random_state=0
)
# Columns of unlike spreads show whether they were standardised.
X *= [1, 5, 0.2, 1, 3]
TEXT = np.array(["b", "c, d", "a"])[y]


@pytest.mark.parametrize("name", SHARED)
def test_parameters_are_imbalanced_learns(name):
    ours, theirs = (inspect.signature(k).parameters for k in (getattr(bs, name), THEIRS[name]))
    assert {key: ours[key].default for key in theirs} == {k: p.default for k, p in theirs.items()}
    positional = [[k for k, p in s.items() if p.kind != p.KEYWORD_ONLY] for s in (ours, theirs)]
    assert positional[0] == positional[1]


@pytest.mark.parametrize("strategy", ["auto", "all", "majority", "not majority", [0, 1]])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("TomekLinks", {}),
        ("EditedNearestNeighbours", {}),
        ("EditedNearestNeighbours", {"kind_sel": "mode", "n_neighbors": NearestNeighbors()}),
        ("RepeatedEditedNearestNeighbours", {}),
        ("RepeatedEditedNearestNeighbours", {"max_iter": 2, "n_neighbors": 5}),
        ("AllKNN", {"n_neighbors": 4}),
        ("AllKNN", {"allow_minority": True, "kind_sel": "mode"}),
        ("NeighbourhoodCleaningRule", {}),
        ("NeighbourhoodCleaningRule", {"threshold_cleaning": 4, "n_neighbors": NearestNeighbors()}),
    ],
)
def test_cleaners_keep_the_same_rows(name, parameters, strategy):
    if strategy == "majority" and name in ("RepeatedEditedNearestNeighbours", "AllKNN"):
        # imbalanced-learn picks the largest class anew in each pass, and ballast only once.
        ours = getattr(bs, name)(sampling_strategy=strategy, **parameters).fit(X, y)
        theirs = THEIRS[name](sampling_strategy=[2], **parameters)
        assert len(ours.sample_indices_) == len(theirs.fit_resample(X, y)[1])
    else:
        same_rows(name, sampling_strategy=strategy, **parameters)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_nearmiss_keeps_the_same_rows(version):
    counts = {0: 15, 2: 20}
    k = NearestNeighbors(n_neighbors=4)
    same_rows("NearMiss", sampling_strategy=counts, version=version, n_neighbors=k)


def same_rows(name, **parameters):
    ours, theirs = getattr(bs, name)(**parameters), THEIRS[name](**parameters)
    X_new, y_new = ours.fit_resample(X, y)
    theirs.fit_resample(X, y)
    assert_array_equal(ours.sample_indices_, np.sort(theirs.sample_indices_))
    assert_array_equal(X_new, X[ours.sample_indices_])
    assert_array_equal(y_new, y[ours.sample_indices_])
    assert ours.sampling_strategy_ == theirs.sampling_strategy_


WORDS = ["auto", "all", "not minority", "not majority"]


@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        *(("SMOTE", s) for s in [*WORDS, "minority", {"c, d": 70}, lambda y: {y[0]: 200}]),
        *(("RandomUnderSampler", s) for s in [*WORDS, "majority", {"a": 9, "c, d": 0}]),
    ],
)
def test_strategies_give_the_same_counts(name, strategy):
    same_counts(name, strategy, X, TEXT)


@pytest.mark.parametrize("name", ["RandomOverSampler", "RandomUnderSampler"])
@pytest.mark.parametrize("ratio", [1, 1.0, 0.5, 1 / 3, 2 / 3, 1 / 7])
def test_ratios_give_the_same_counts(name, ratio):
    same_counts(name, ratio, X, np.arange(300) < 30)


def same_counts(name, strategy, X, y):
    ours, theirs = (k(sampling_strategy=strategy) for k in (getattr(bs, name), THEIRS[name]))
    assert Counter(ours.fit_resample(X, y)[1]) == Counter(theirs.fit_resample(X, y)[1])
    assert ours.sampling_strategy_ == theirs.sampling_strategy_


@pytest.mark.parametrize(
    ("sampler", "chain"),
    [
        (bs.RandomOverSampler(), "over"),
        (bs.RandomOverSampler(shrinkage={0: 0.5, 1: 0.5}), "noise:shrinkage=0.5"),
        (bs.RandomUnderSampler(replacement=True), "under:replace=true"),
        (bs.SMOTE(k_neighbors=NearestNeighbors(n_neighbors=4), n_jobs=3), "smote:k=3"),
        (bs.BorderlineSMOTE(m_neighbors=7, kind="borderline-2"), "borderline:danger-k=7:kind=2"),
        (bs.ADASYN(n_neighbors=3), "adasyn:k=3"),
        (bs.SVMSMOTE(k_neighbors=3, out_step=0.2), "svm-smote:k=3:out-step=0.2"),
        (
            bs.KMeansSMOTE(kmeans_estimator=KMeans(5), cluster_balance_threshold=0.1),
            "kmeans-smote:clusters=5:threshold=0.1",
        ),
        (bs.KMeansSMOTE(kmeans_estimator=1), "kmeans-smote:clusters=1:threshold=0"),
        (bs.ClusterCentroids(estimator=KMeans(n_init=1, random_state=7)), "centroids"),
        (bs.ClusterCentroids(voting="hard"), "centroids:voting=hard"),
        (bs.InstanceHardnessThreshold(cv=2), "iht:folds=2"),
        (bs.OneSidedSelection(n_seeds_S=9), "oss:seed-rows=9"),
        (bs.CondensedNearestNeighbour(n_neighbors=KNeighborsClassifier(3)), "cnn:k=3"),
        (bs.SMOTETomek(sampling_strategy="minority"), "smote:strategy=minority,tomek"),
        (bs.SMOTEENN(), "smote,enn"),
        (
            bs.SMOTEENN(
                smote=THEIRS["SMOTE"](k_neighbors=2),
                enn=bs.EditedNearestNeighbours(sampling_strategy=[0, 2], kind_sel="mode"),
            ),
            "smote:k=2,enn:kind=mode:strategy=0,2",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_sampler_is_the_librarys_method(sampler, chain):
    sampler = pickle.loads(pickle.dumps(clone(sampler).set_params(random_state=7)))
    X_new, y_new = sampler.fit_resample(X, y)
    expected = ballast.resample(chain, X, y, seed=7, scale="none")
    assert_array_equal(X_new, expected.X)
    assert_array_equal(y_new, expected.y)
    assert pickle.loads(pickle.dumps(sampler)).summary_ == expected.summary


def test_random_states():
    def draw(state, **more):
        return bs.SMOTETomek(random_state=state, **more).fit_resample(X, y)[0][-1].tolist()

    shared = np.random.RandomState(1)
    assert draw(np.random.RandomState(1)) == draw(shared) != draw(shared)
    np.random.seed(1)
    assert draw(np.random.RandomState(1)) == draw(None) != draw(None)
    inner = bs.SMOTE(random_state=1)
    assert draw(1) == draw(None, smote=inner) != draw(2, smote=inner) != draw(2)


@pytest.mark.parametrize(
    ("estimator", "parameter", "value"),
    [
        (bs.SMOTE(), "k_neighbors", NearestNeighbors(p=1)),
        (bs.SMOTE(), "k_neighbors", NearestNeighbors(metric="cosine")),
        (bs.SMOTE(), "k_neighbors", None),
        (bs.SMOTE(), "k_neighbors", 200),
        (bs.SMOTE(), "sampling_strategy", [1]),
        (bs.SMOTE(), "sampling_strategy", 1.5),
        (bs.SMOTE(), "sampling_strategy", {7: 500}),
        (bs.SMOTE(), "random_state", -1),
        (bs.SMOTE(), "n_jobs", 0),
        (bs.TomekLinks(), "sampling_strategy", 1),
        (bs.SMOTENC([0]), "categorical_encoder", OneHotEncoder()),
        (bs.SMOTENC([0]), "categorical_features", "auto"),
        (bs.SMOTENC([0]), "categorical_features", [True, False]),
        (bs.SMOTENC([0]), "categorical_features", [9]),
        (bs.RandomOverSampler(), "shrinkage", {0: 1, 1: 2}),
        (bs.RandomOverSampler(), "shrinkage", {0: 1}),
        (bs.BorderlineSMOTE(), "kind", "borderline-3"),
        (bs.SVMSMOTE(), "svm_estimator", SVC()),
        (bs.KMeansSMOTE(), "density_exponent", 2),
        (bs.KMeansSMOTE(), "kmeans_estimator", MiniBatchKMeans()),
        (bs.ClusterCentroids(), "estimator", KMeans(n_init=5)),
        (bs.InstanceHardnessThreshold(), "estimator", LogisticRegression()),
        (bs.AllKNN(), "kind_sel", "most"),
        (bs.AllKNN(), "kind_sel", None),
        (bs.NeighbourhoodCleaningRule(), "edited_nearest_neighbours", bs.EditedNearestNeighbours()),
        (bs.OneSidedSelection(), "n_neighbors", KNeighborsClassifier(weights="distance")),
        (bs.SMOTEENN(), "enn", bs.TomekLinks()),
        (bs.SMOTEENN(smote=bs.SMOTE()), "sampling_strategy", "minority"),
        (bs.EasyEnsembleClassifier(), "estimator", LogisticRegression()),
        (bs.EasyEnsembleClassifier(), "warm_start", True),
        (bs.EasyEnsembleClassifier(), "replacement", True),
        (bs.RUSBoostClassifier(), "sampling_strategy", 0.5),
        (bs.RUSBoostClassifier(), "learning_rate", 0.5),
        (bs.RUSBoostClassifier(), "algorithm", "SAMME.R"),
        (bs.Classifier("logistic"), "trees", 5),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_parameter(estimator, parameter, value):
    with pytest.raises(ValueError, match=parameter):
        clone(estimator).set_params(**{parameter: value}).fit(X, y)


def frame():
    rows = pd.DataFrame(X[:, :2], columns=["u", "v"], index=range(1000, 1300))
    return rows.assign(w=pd.Categorical(np.where(X[:, 2] > 0, "up", "down")))


@pytest.mark.parametrize("marked", ["auto", ["w"], [2], [-1], np.array([False, False, True])])
def test_forms_of_categorical_features(marked):
    sampler = bs.SMOTENC(marked, random_state=0)
    made = sampler.fit_resample(frame(), y)[0]
    assert made.equals(ballast.resample("smote", frame(), y, scale="none").X)
    assert list(sampler.get_feature_names_out()) == ["u", "v", "w"]


@pytest.mark.parametrize("name", ["RandomUnderSampler", "RandomOverSampler", "TomekLinks"])
def test_frames_are_indexed_alike(name):
    rows = frame()[["u", "v"]] if name == "TomekLinks" else frame()
    labels = pd.Series(TEXT, rows.index, name="kind")
    sampler = getattr(bs, name)()
    made, made_labels = sampler.fit_resample(rows, labels)
    assert made.index.equals(made_labels.index) and made.dtypes.equals(rows.dtypes)
    assert_array_equal(made_labels, TEXT[sampler.sample_indices_])
    assert (
        made.index.min() // 1000 == THEIRS[name]().fit_resample(rows, labels)[0].index.min() // 1000
    )


def test_random_draws_leave_sparse_rows_sparse():
    wide = sparse.eye_array(300, 10**9, format="csr")
    sampler = bs.RandomOverSampler()
    assert_array_equal(sampler.fit_resample(wide, y)[0].indices, sampler.sample_indices_)


def test_smote_copies_no_features():
    wide = np.tile(X.astype(np.float32), 200)
    bs.SMOTE().fit_resample(wide, y)
    tracemalloc.start()
    made = bs.SMOTE().fit_resample(wide, y)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * made.nbytes


def test_a_search_warns_once(monkeypatch):
    monkeypatch.setattr(_estimator, "_shown", set())
    pipeline = make_pipeline(bs.NearMiss(version=3, n_neighbors_ver3=1), bs.Classifier("logistic"))
    search = GridSearchCV(pipeline, {"nearmiss__n_neighbors": [2, 3]}, cv=2, error_score="raise")
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        search.fit(X, y == 1)
    pooled = [str(each.message) for each in shown if "pooled" in str(each.message)]
    assert len(pooled) == 1 and "n_neighbors_ver3" in pooled[0]
    assert search.best_estimator_[0].summary_["warnings"]


def test_a_sampler_serves_in_balanced_bagging():
    bagging = BalancedBaggingClassifier(n_estimators=2, sampler=bs.SMOTE(), random_state=0)
    assert bagging.fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize(
    ("classifier", "options"),
    [
        (
            bs.EasyEnsembleClassifier(3, "logistic"),
            {"ensemble": "easy", "learner": "logistic", "members": 3},
        ),
        (bs.RUSBoostClassifier(n_estimators=5), {"ensemble": "rusboost", "members": 5}),
        (
            bs.Classifier("boost", trees=3, class_weight={"a": 4}),
            {"learner": "boost", "trees": 3, "cost": {"a": 4}},
        ),
        (
            bs.Classifier("squares", class_weight="balanced"),
            {"learner": "squares", "class_weight": "balanced"},
        ),
    ],
)
def test_a_classifier_is_the_librarys_model(classifier, options):
    classifier.set_params(random_state=3).fit(frame(), TEXT)
    model = ballast.train(frame(), TEXT, seed=3, **options)
    assert_array_equal(classifier.predict_proba(frame()), model.predict_proba(frame()))
    assert_array_equal(classifier.predict(frame()), model.predict(frame()))


def test_classes_are_sorted_whatever_the_order_of_categories():
    labels = pd.Series(pd.Categorical(TEXT, ["c, d", "a", "b"]))
    fits = [bs.Classifier("logistic", random_state=0).fit(X, each) for each in (labels, TEXT)]
    assert list(fits[0].classes_) == ["a", "b", "c, d"]
    assert_allclose(fits[0].predict_proba(X), fits[1].predict_proba(X), atol=0.05)


def test_covariate_weights():
    target = X + [0.5, 0, 0, 0, 0]
    fitted = bs.CovariateWeights("logistic", clip=None, random_state=2).fit(X, X_target=target)
    expected = ballast.weigh_covariate(X, target, method="logistic", clip="none", seed=2)
    assert_array_equal(fitted.weights_, expected.weight)
    assert np.corrcoef(fitted.predict_weights(X), fitted.weights_)[0, 1] > 0.9
    with pytest.raises(ValueError, match="cannot weigh new rows"):
        bs.CovariateWeights("knn", k=3).fit(X, X_target=target).predict_weights(X)
    with pytest.raises(ValueError, match="X_target"):
        bs.CovariateWeights().fit(X)


def test_label_weights():
    target = X[(y != 2) | (np.arange(300) % 3 == 0)]
    fitted = bs.LabelWeights("bbse", random_state=2).fit(X, TEXT, X_target=target)
    expected = ballast.weigh_label(X, TEXT, target, method="bbse", seed=2)
    assert_array_equal(fitted.weights_, expected.weight)
    assert_allclose(fitted.weights_, [fitted.class_weight_[label] for label in TEXT])
    assert fitted.target_shares_["a"] < 0.5


def test_imports():
    code = "import sys, ballast; ballast.resample; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    # Read rather than run, since a second import of scikit-learn takes seconds.
    for file in Path(ballast.__file__).parent.rglob("*.py"):
        assert not re.search(r"(from|import) imblearn", file.read_text())


def test_the_guide():
    run_page("docs/guides/python-from-other-tools.md")


SETTINGS = {
    "SMOTENC": {"categorical_features": [0]},
    # Some checks draw rows without any clusters.
    "KMeansSMOTE": {"kmeans_estimator": 3, "cluster_balance_threshold": 0.1},
    # Otherwise sparse rows are treated differently from dense ones, by design.
    "ClusterCentroids": {"voting": "soft"},
    # The default learner would take longer than all the other checks together.
    "InstanceHardnessThreshold": {"estimator": "logistic"},
}
BASES = {
    "over-sampling": BaseOverSampler,
    "under-sampling": BaseUnderSampler,
    "clean-sampling": BaseCleaningSampler,
}


def samplers():
    for name in bs.__all__:
        kind = getattr(bs, name)
        if not hasattr(kind, "fit_resample"):
            continue
        # The checks judge the counts only of samplers that descend from these bases.
        if name not in ("SMOTEENN", "SMOTETomek"):
            BASES[kind._sampling_type].register(kind)
        sampler = kind(**SETTINGS.get(name, {}))
        yield sampler.set_params(random_state=0) if hasattr(kind, "random_state") else sampler


def towards_own_rows(kind):
    """The checks call fit(X, y), so these subclasses supply a target: the rows themselves."""

    def fit(self, X, y=None, sample_weight=None):
        return kind.fit(self, X, y, sample_weight, X_target=X, target_weight=sample_weight)

    return type(f"Own{kind.__name__}", (kind,), {"fit": fit, "__module__": __name__})


OwnCovariateWeights = towards_own_rows(bs.CovariateWeights)
OwnLabelWeights = towards_own_rows(bs.LabelWeights)

CLASSIFIERS = [
    bs.Classifier("logistic"),
    bs.EasyEnsembleClassifier(n_estimators=2, trees=10),
    bs.RUSBoostClassifier(n_estimators=10),
]
WEIGHTS = [OwnCovariateWeights("logistic", folds=2), OwnLabelWeights("rlls", folds=2)]


def exceptions(estimator):
    """The samplers have none."""
    worded = "it raises ValueError as it should, but the check wants other words"
    listed = {"check_all_zero_sample_weights_error": worded}
    if isinstance(estimator, bs.CovariateWeights):
        listed["check_fit2d_1sample"] = worded
    if hasattr(estimator, "predict"):
        drawn = "rows are held out and drawn by position, so a weight of 2 is not quite two rows"
        listed["check_sample_weight_equivalence_on_dense_data"] = drawn
        listed["check_sample_weight_equivalence_on_sparse_data"] = drawn
    return listed


@their_checks([*samplers(), *CLASSIFIERS])
def test_imbalanced_learns_checks(estimator, check):
    check(estimator)


@parametrize_with_checks([*CLASSIFIERS, *WEIGHTS], expected_failed_checks=exceptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
