"""The names under which the package's own things are saved; loading builds nothing else.

A name here never changes, wherever its class moves and whatever it comes to be called. Methods
are saved under their public names. docs/saving.md says how to change what is saved.
"""

from collections.abc import Callable
from typing import Any

from tsbss import simulate
from tsbss._core.containers.polars_frames import PolarsFrame
from tsbss._core.containers.xarray_objects import Axis, XarrayObject
from tsbss._core.layout import Layout, Part
from tsbss._core.sample import Sample
from tsbss._core.saving import NotSaved
from tsbss._core.summary import Summary, Table
from tsbss._core.summed import SourceMoments
from tsbss._inference.covariance import Covariance, Estimate
from tsbss._inference.dimension import DimensionEstimate
from tsbss._inference.dynamics import Dynamics
from tsbss._inference.forecast import Forecast
from tsbss._inference.garch import Garch
from tsbss._inference.grouping import Grouping
from tsbss._inference.hypothesis import HypothesisTest
from tsbss._inference.ladle import Ladle
from tsbss._inference.model_order import ModelOrder
from tsbss._inference.portmanteau import ColumnTests
from tsbss._inference.separability import Separability
from tsbss._inference.stability import Stability
from tsbss._methods.baselines.probabilistic import LeadingGaussianTies
from tsbss._methods.likelihood import entropy_rate_tie_pvalues
from tsbss._methods.robust import LocationAndShape
from tsbss._methods.weighted import alliance_tie_pvalues
from tsbss._numerics import functions
from tsbss._numerics.arma import Arma
from tsbss._numerics.contrasts import Clustering
from tsbss._numerics.drift import Drift
from tsbss._results.building_blocks import JointDiagonalization, Whitened
from tsbss._results.canonical import CanonicalDimension, CanonicalFit, PLSFit
from tsbss._results.complex_fit import ComplexFit
from tsbss._results.convolutive import ConvolutiveFit
from tsbss._results.fit import Fit
from tsbss._results.group import GroupFit
from tsbss._results.image import ImageFit
from tsbss._results.mixing_only import MixingFit
from tsbss._results.moment_fit import MomentFit
from tsbss._results.multiset import MultiFit
from tsbss._results.noisy import FactorFit
from tsbss._results.non_negative import NonNegativeFit
from tsbss._results.reference import ReferenceFit
from tsbss._results.separation import Components
from tsbss._results.spatial_filters import PowerFit
from tsbss._results.supervised import LaggedPredictors, SupervisedFit
from tsbss._results.tensor import TensorFit
from tsbss._results.time_varying import TimeVaryingFit
from tsbss._results.volatility_questions import Ordering
from tsbss._theory.averaged import Averaged, spectrogram_tie_pvalues
from tsbss._theory.changing_ties import BlockTies, SignTies
from tsbss._theory.errors import PairwiseError, SampledError, SkewedError
from tsbss._theory.fourth_order import GeneralizedFOBI, GeneralizedJADE, PrincipalVolatility
from tsbss._theory.independent import FastICATheory, gaussian_tie_pvalues
from tsbss._theory.kurtosis import FOBITheory, JADETheory, kurtosis_tie_pvalues
from tsbss._theory.second_order import SecondOrder
from tsbss._theory.variance import PrincipalAxes
from tsbss._theory.volatility import VolatilityTheory, volatility_tie_pvalues
from tsbss._theory.weighted import WeightedSecondOrder
from tsbss.study._design import Design, Step, md
from tsbss.study._result import Study

VERSION = 1
RELEASED = 1
"""The last version of the format that users may have files of."""

Migration = Callable[[str, dict[str, Any]], tuple[str, dict[str, Any]]]
MIGRATIONS: dict[int, Migration] = {}
"""From each older version to the next: a thing's name and fields, as they were and then became."""

CLASSES: dict[str, type] = {
    # Results
    "fit": Fit,
    "complex fit": ComplexFit,
    "factor fit": FactorFit,
    "non-negative fit": NonNegativeFit,
    "reference fit": ReferenceFit,
    "moment fit": MomentFit,
    "multi-set fit": MultiFit,
    "canonical fit": CanonicalFit,
    "PLS fit": PLSFit,
    "group fit": GroupFit,
    "power fit": PowerFit,
    "supervised fit": SupervisedFit,
    "lagged predictors": LaggedPredictors,
    "tensor fit": TensorFit,
    "image fit": ImageFit,
    "time-varying fit": TimeVaryingFit,
    "mixing fit": MixingFit,
    "convolutive fit": ConvolutiveFit,
    "joint diagonalization": JointDiagonalization,
    "whitened": Whitened,
    "location and shape": LocationAndShape,
    "covariance": Covariance,
    "hypothesis test": HypothesisTest,
    "column tests": ColumnTests,
    "dimension estimate": DimensionEstimate,
    "canonical dimension": CanonicalDimension,
    "ladle": Ladle,
    "model order": ModelOrder,
    "separability": Separability,
    "stability": Stability,
    "grouping": Grouping,
    "forecast": Forecast,
    "study": Study,
    "summary": Summary,
    "mixture": simulate.Mixture,
    "contaminated mixture": simulate.ContaminatedMixture,
    "drifting mixture": simulate.DriftingMixture,
    "image mixture": simulate.ImageMixture,
    "multi-set mixture": simulate.MultisetMixture,
    "room mixture": simulate.RoomMixture,
    "tensor mixture": simulate.TensorMixture,
    # Their parts
    "components": Components,
    "sample": Sample,
    "source moments": SourceMoments,
    "layout": Layout,
    "part": Part,
    "polars frame": PolarsFrame,
    "xarray object": XarrayObject,
    "xarray axis": Axis,
    "estimate": Estimate,
    "sampled error": SampledError,
    "pairwise error": PairwiseError,
    "skewed error": SkewedError,
    "volatility ordering": Ordering,
    "dynamics": Dynamics,
    "fitted ARMA": Arma,
    "fitted GARCH": Garch,
    "drift": Drift,
    "table": Table,
    "design": Design,
    "step": Step,
    "IID process": simulate.IID,
    "ARMA process": simulate.ARMA,
    "GARCH process": simulate.GARCH,
    "SV process": simulate.SV,
    "not saved": NotSaved,
    # What standard errors and tests of ties need
    "second-order theory": SecondOrder,
    "weighted theory": WeightedSecondOrder,
    "averaged theory": Averaged,
    "volatility theory": VolatilityTheory,
    "gFOBI theory": GeneralizedFOBI,
    "gJADE theory": GeneralizedJADE,
    "PVC theory": PrincipalVolatility,
    "FOBI theory": FOBITheory,
    "JADE theory": JADETheory,
    "FastICA theory": FastICATheory,
    "PCA theory": PrincipalAxes,
    "clustering criterion": Clustering,
    "own contrast": functions.Function,
    "sign ties": SignTies,
    "block ties": BlockTies,
    "leading Gaussian ties": LeadingGaussianTies,
}

FUNCTIONS: dict[str, Any] = {
    "log cosh": functions.LOG_COSH,
    "bell": functions.BELL,
    "quartic": functions.QUARTIC,
    "square": functions.SQUARE,
    "absolute value": functions.ABSOLUTE,
    "identity": functions.IDENTITY,
    "Gaussian ties": gaussian_tie_pvalues,
    "kurtosis ties": kurtosis_tie_pvalues,
    "volatility ties": volatility_tie_pvalues,
    "spectrogram ties": spectrogram_tie_pvalues,
    "entropy rate ties": entropy_rate_tie_pvalues,
    "alliance ties": alliance_tie_pvalues,
    "draw a mixture": simulate.mixture,
    "MD metric": md,
}


def is_given(name: str, field: str) -> bool:
    """Whether a field holds what the user passed in, which may be their own function."""
    return name in ("own contrast", "step") or (field == "options" and name in CLASSES)
