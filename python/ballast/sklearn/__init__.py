"""Estimators in scikit-learn's style, with imbalanced-learn's class and parameter names.

A parameter that ballast cannot honour raises ValueError when the estimator is fitted.
"""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("ballast.sklearn needs scikit-learn: pip install scikit-learn") from error

from ballast.sklearn._classifiers import Classifier, EasyEnsembleClassifier, RUSBoostClassifier
from ballast.sklearn._cleaners import (
    AllKNN,
    CondensedNearestNeighbour,
    EditedNearestNeighbours,
    NeighbourhoodCleaningRule,
    OneSidedSelection,
    RepeatedEditedNearestNeighbours,
    TomekLinks,
)
from ballast.sklearn._combined import SMOTEENN, SMOTETomek
from ballast.sklearn._over import (
    ADASYN,
    SMOTE,
    SMOTEN,
    SMOTENC,
    SVMSMOTE,
    BorderlineSMOTE,
    KMeansSMOTE,
    RandomOverSampler,
)
from ballast.sklearn._under import (
    ClusterCentroids,
    InstanceHardnessThreshold,
    NearMiss,
    RandomUnderSampler,
)
from ballast.sklearn._weights import CovariateWeights, LabelWeights

__all__ = [
    "ADASYN",
    "SMOTE",
    "SMOTEENN",
    "SMOTEN",
    "SMOTENC",
    "SVMSMOTE",
    "AllKNN",
    "BorderlineSMOTE",
    "Classifier",
    "ClusterCentroids",
    "CondensedNearestNeighbour",
    "CovariateWeights",
    "EasyEnsembleClassifier",
    "EditedNearestNeighbours",
    "InstanceHardnessThreshold",
    "KMeansSMOTE",
    "LabelWeights",
    "NearMiss",
    "NeighbourhoodCleaningRule",
    "OneSidedSelection",
    "RUSBoostClassifier",
    "RandomOverSampler",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "SMOTETomek",
    "TomekLinks",
]

# Pickles then name this module, and outlive a change to the files behind it.
for _name in __all__:
    globals()[_name].__module__ = __name__
