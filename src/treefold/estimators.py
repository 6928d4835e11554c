"""What a tree estimates: the protocol, and the parts that new kinds of tree are made of."""

from treefold._basics.arrays import Array, Bools, Floats, Ints
from treefold.data.estimator import Estimator
from treefold.data.outcomes import estimating
from treefold.ensembles.refitting import Refitting
from treefold.estimation.averaging import averaged
from treefold.estimation.plain import Classes, Numbers
from treefold.model.ensembles import LittleBag
from treefold.model.summary import Estimated
from treefold.prediction.leafwise import leaf_means
from treefold.prediction.predict import predict_estimates
from treefold.recipes import Settings

__all__ = [
    "Array",
    "Bools",
    "Classes",
    "Estimated",
    "Estimator",
    "Floats",
    "Ints",
    "LittleBag",
    "Numbers",
    "Refitting",
    "Settings",
    "averaged",
    "estimating",
    "leaf_means",
    "predict_estimates",
]
