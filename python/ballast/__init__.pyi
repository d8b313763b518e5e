# Made by scripts/make-manual.py, for editors and type checkers.
from typing import Any

from ballast._errors import BallastWarning as BallastWarning
from ballast._errors import UncorrectableError as UncorrectableError
from ballast._files import read as read
from ballast._model import Model as Model
from ballast._model import load as load
from ballast._program import import_ as import_
from ballast._program import inspect as inspect
from ballast._program import report as report
from ballast._program import verify as verify
from ballast._result import Result as Result

__version__: str

# fmt: off
def diagnose(
    X: Any, y: Any = None, X_target: Any = None, *, y_target: Any = None, group: Any = None,
    expect: Any = None, weight: Any = None, target_weight: Any = None, fold_by: Any = None,
    target_fold_by: Any = None, categorical: Any = None, continuous: Any = None,
    ignore_labels: str | None = None, learner: str | None = None, sample: int | None = None,
    missing: str | None = None, folds: int | None = None, seed: int | None = None,
    scale: str | None = None, memory: Any = None, scratch: str | None = None,
    penalty: float | None = None, layers: int | None = None, width: int | None = None,
    rate: float | None = None, trees: int | None = None, depth: int | None = None,
    leaf_size: int | None = None, epochs: int | None = None, pixels: int | None = None,
    n_jobs: int | None = None, comm: Any = None, progress: bool | None = None,
    dry_run: bool | None = None,
) -> Result:
    """What is wrong with a training set, and which job mends it."""
def weigh_covariate(
    X: Any, X_target: Any, *, weight: Any = None, target_weight: Any = None, fold_by: Any = None,
    target_fold_by: Any = None, categorical: Any = None, method: str | None = None,
    clip: float | str | None = None, power: float | None = None, balance: bool | None = None,
    no_normalize: bool | None = None, allow_poor_overlap: bool | None = None,
    keep_model: bool | None = None, missing: str | None = None, folds: int | None = None,
    replicas: int | None = None, seed: int | None = None, scale: str | None = None,
    recall: float | None = None, memory: Any = None, scratch: str | None = None,
    penalty: float | None = None, layers: int | None = None, width: int | None = None,
    rate: float | None = None, trees: int | None = None, depth: int | None = None,
    leaf_size: int | None = None, epochs: int | None = None, pixels: int | None = None,
    centres: int | None = None, k: int | None = None, estimator: str | None = None,
    code: int | str | None = None, gaussians: int | None = None, iterations: int | None = None,
    sampler: str | None = None, steps: int | None = None, moves: int | str | None = None,
    n_jobs: int | None = None, comm: Any = None, progress: bool | None = None,
    dry_run: bool | None = None,
) -> Result:
    """Weights that make the source's features stand for the target's."""
def weigh_label(
    X: Any, y: Any, X_target: Any, *, weight: Any = None, target_weight: Any = None,
    fold_by: Any = None, target_fold_by: Any = None, categorical: Any = None,
    method: str | None = None, learner: str | None = None, predictions: bool | None = None,
    hard: bool | None = None, missing: str | None = None, folds: int | None = None,
    replicas: int | None = None, seed: int | None = None, memory: Any = None,
    scratch: str | None = None, penalty: float | None = None, layers: int | None = None,
    width: int | None = None, rate: float | None = None, trees: int | None = None,
    depth: int | None = None, leaf_size: int | None = None, epochs: int | None = None,
    pixels: int | None = None, n_jobs: int | None = None, comm: Any = None,
    progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Weights that move the source to the target's class shares."""
def weigh_class(
    y: Any, X: Any = None, *, weight: Any = None, fold_by: Any = None, categorical: Any = None,
    scheme: str | None = None, beta: float | None = None, cost: Any = None,
    class_shares: Any = None, missing: str | None = None, replicas: int | None = None,
    seed: int | None = None, n_jobs: int | None = None, comm: Any = None,
    progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Weights that balance the classes, or follow their costs or known shares."""
def weigh_volume(
    y: Any, X: Any = None, *, weight: Any = None, fold_by: Any = None, categorical: Any = None,
    shares: Any = None, temperature: float | None = None, missing: str | None = None,
    replicas: int | None = None, seed: int | None = None, n_jobs: int | None = None,
    comm: Any = None, progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Weights that keep a large source from drowning out small ones."""
def weigh_margins(
    X: Any, X_target: Any = None, *, weight: Any = None, target_weight: Any = None,
    fold_by: Any = None, target_fold_by: Any = None, categorical: Any = None, margins: Any = None,
    bounds: Any = None, missing: str | None = None, replicas: int | None = None,
    seed: int | None = None, memory: Any = None, scratch: str | None = None,
    n_jobs: int | None = None, comm: Any = None, progress: bool | None = None,
    dry_run: bool | None = None,
) -> Result:
    """Weights that meet known shares and means, as in raking a survey."""
def weigh_rare(
    y: Any, X: Any = None, *, weight: Any = None, fold_by: Any = None, categorical: Any = None,
    alpha: float | None = None, missing: str | None = None, replicas: int | None = None,
    seed: int | None = None, n_jobs: int | None = None, comm: Any = None,
    progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Weights that give the rare values of a continuous label more say."""
def compare(
    X: Any, y: Any, X_target: Any = None, *, weight: Any = None, target_weight: Any = None,
    fold_by: Any = None, target_fold_by: Any = None, time: Any = None, categorical: Any = None,
    continuous: Any = None, remedies: Any = None, metric: str | None = None,
    learner: str | None = None, method: Any = None, repeats: int | None = None,
    missing: str | None = None, folds: int | None = None, seed: int | None = None,
    scale: str | None = None, recall: float | None = None, penalty: float | None = None,
    layers: int | None = None, width: int | None = None, rate: float | None = None,
    trees: int | None = None, depth: int | None = None, leaf_size: int | None = None,
    epochs: int | None = None, pixels: int | None = None, n_jobs: int | None = None,
    comm: Any = None, progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Cross-validate the remedies for rare labels, and say which to use."""
def resample(
    methods: str, X: Any, y: Any = None, X_target: Any = None, *, weight: Any = None,
    target_weight: Any = None, fold_by: Any = None, target_fold_by: Any = None, time: Any = None,
    split: Any = None, categorical: Any = None, continuous: Any = None, strategy: Any = None,
    shuffle: bool | None = None, missing: str | None = None, seed: int | None = None,
    scale: str | None = None, recall: float | None = None, memory: Any = None,
    scratch: str | None = None, k: int | None = None, danger_k: int | None = None,
    kind: str | int | None = None, out_step: float | None = None, clusters: int | None = None,
    threshold: float | str | None = None, ratio: float | None = None, rarity: float | None = None,
    shrinkage: float | None = None, transforms: Any = None, estimator: str | None = None,
    code: int | str | None = None, gaussians: int | None = None, iterations: int | None = None,
    sampler: str | None = None, steps: int | None = None, moves: int | str | None = None,
    replace: bool | None = None, pool_k: int | None = None, voting: str | None = None,
    learner: str | None = None, folds: int | None = None, penalty: float | None = None,
    layers: int | None = None, width: int | None = None, rate: float | None = None,
    trees: int | None = None, depth: int | None = None, leaf_size: int | None = None,
    epochs: int | None = None, pixels: int | None = None, passes: int | None = None,
    allow_minority: bool | None = None, seed_rows: int | None = None, radius: float | None = None,
    on: Any = None, reference: Any = None, rows: int | str | None = None, pick: str | None = None,
    n_jobs: int | None = None, comm: Any = None, progress: bool | None = None,
    dry_run: bool | None = None,
) -> Result:
    """Rebalance the classes by adding, dropping or cleaning rows."""
def train(
    X: Any, y: Any = None, *, weight: Any = None, fold_by: Any = None, time: Any = None,
    categorical: Any = None, continuous: Any = None, learner: str | None = None,
    class_weight: str | None = None, cost: Any = None, ensemble: str | None = None,
    class_: Any = None, missing: str | None = None, seed: int | None = None, memory: Any = None,
    scratch: str | None = None, penalty: float | None = None, layers: int | None = None,
    width: int | None = None, rate: float | None = None, trees: int | None = None,
    depth: int | None = None, leaf_size: int | None = None, epochs: int | None = None,
    pixels: int | None = None, members: int | None = None, centres: int | None = None,
    nu: float | None = None, estimator: str | None = None, code: int | str | None = None,
    gaussians: int | None = None, iterations: int | None = None, sampler: str | None = None,
    steps: int | None = None, moves: int | str | None = None, n_jobs: int | None = None,
    comm: Any = None, progress: bool | None = None, dry_run: bool | None = None,
) -> Model:
    """Fit a classifier, a regression, an outlier model or a density."""
def predict(
    model: Any, X: Any, *, weight: Any = None, categorical: Any = None, missing: str | None = None,
    class_shares: Any = None, cost: Any = None, seed: int | None = None, n_jobs: int | None = None,
    comm: Any = None, progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Apply a model to rows."""
def evaluate(
    X: Any, y: Any = None, *, model: Any = None, weight: Any = None, categorical: Any = None,
    continuous: Any = None, threshold: float | None = None, class_: Any = None,
    hard: bool | None = None, missing: str | None = None, class_shares: Any = None,
    cost: Any = None, seed: int | None = None, n_jobs: int | None = None, comm: Any = None,
    progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """Exact metrics of a model, or of your own predictions."""
def sample(
    model: Any, *, rows: int | None = None, refine: int | None = None, seed: int | None = None,
    n_jobs: int | None = None, comm: Any = None, progress: bool | None = None,
) -> Result:
    """Draw new rows from an energy model."""
def neighbors(
    X: Any, X_target: Any = None, *, categorical: Any = None, k: int | None = None,
    recall: float | None = None, missing: str | None = None, seed: int | None = None,
    scale: str | None = None, n_jobs: int | None = None, comm: Any = None,
    progress: bool | None = None, dry_run: bool | None = None,
) -> Result:
    """The nearest rows of each row, or of each query."""
def generate(
    example: str, *, rows: int | None = None, cols: int | None = None, seed: int | None = None,
    n_jobs: int | None = None, comm: Any = None, progress: bool | None = None,
) -> Result:
    """Example data with a known answer."""
