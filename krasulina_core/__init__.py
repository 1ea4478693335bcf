"""The mathematics of Matrix Krasulina (Tang, NeurIPS 2019): arrays in, typed results out.

The names here, and `krasulina_core.estimator.MatrixKrasulina`, are the public interface.
"""

from .algorithms.batched import BatchRule
from .algorithms.compiled import CompiledRule
from .algorithms.krasulina import krasulina_update
from .algorithms.rule import Rule
from .audit.inequality import StepInequality, step_sizes
from .data.sampler import Sampler
from .geometry import orthonormalise, subspace_distance
from .verification.claims import Hypothesis
from .verification.means import MeanBound
from .verification.ranges import Range
from .verification.setting import Setting
from .verification.tails import TailBound

__all__ = [
    "BatchRule",
    "CompiledRule",
    "Hypothesis",
    "MeanBound",
    "Range",
    "Rule",
    "Sampler",
    "Setting",
    "StepInequality",
    "TailBound",
    "krasulina_update",
    "orthonormalise",
    "step_sizes",
    "subspace_distance",
]
