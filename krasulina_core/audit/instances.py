"""The instances of a statement, from which its two sides are computed.

An object here holds a batch of n instances, as floats in the search and as intervals in the exact check. So all
that it computes must run on both. A number that belongs to the instance has shape (n, 1), and one that depends on
the sample has shape (n, atoms), so that the two mix in plain arithmetic.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ..data.spectrum import Spectrum
from ..read_only import read_only, read_only_property
from ..schedules import Constant, InverseTime, Schedule
from ..verification.claims import Hypothesis
from ..verification.setting import Setting

Numbers: TypeAlias = Any
"""An array of floats or of intervals."""


def total(values: Numbers) -> Numbers:
    """The sum of all that an array holds for each instance, with shape (n, 1)."""
    return values.reshape(len(values), -1).sum(axis=1, keepdims=True)


def dot(left: Numbers, right: Numbers) -> Numbers:
    """Inner products along the last axis."""
    return (left * right).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Instance:
    """A batch of instances that are only named positive numbers, read as `instance["tau"]`."""

    parameters: Mapping[str, Numbers]

    def __post_init__(self) -> None:
        # A statement's hypotheses and sides, and the search for a worse instance, all read the same arrays.
        vars(self).update(read_only(vars(self)))

    def __getitem__(self, name: str) -> Numbers:
        return self.parameters[name]

    def __len__(self) -> int:
        any_parameter = next(iter(self.parameters.values()))
        return len(any_parameter)

    def outline(self) -> dict[str, Numbers]:
        """The few numbers that tell a reader what kind of instance this is."""
        return dict(self.parameters)


@dataclass(frozen=True, eq=False)
class Step(Instance):
    """One step of Algorithm 1 from W, on a sample that is ±x[j] with probability weights[j].

    The coordinates are Σ's eigenvectors, largest eigenvalue first, so U keeps the first k of them. The docstring
    of `StepInequality` lists every attribute for users, with its shape; a new attribute needs a row there.
    """

    k: int
    x: Numbers
    weights: Numbers
    W: Numbers

    def __len__(self) -> int:
        return len(self.x)

    def outline(self) -> dict[str, Numbers]:
        sizes = {"d": self.d, "k": self.k, "k′": self.rows, "rank": self.rank}
        return {**sizes, "Δ": self.distance, "b": self.b, **self.parameters}

    def mean(self, values: Numbers) -> Numbers:
        """The exact expectation over the sample, of values that are the same at x and at −x."""
        return total(self.weights * values)

    @property
    def d(self) -> int:
        return int(self.W.shape[2])

    @property
    def rows(self) -> int:
        """k′, the number of rows of W."""
        return int(self.W.shape[1])

    @property
    def eta(self) -> Numbers:
        return self["eta"]

    @read_only_property
    def b(self) -> Numbers:
        """The largest ‖x‖²."""
        return dot(self.x, self.x).max(axis=1, keepdims=True)

    @read_only_property
    def eigenvalues(self) -> Numbers:
        """The diagonal of Σ, which is all of Σ in these coordinates."""
        return (self.weights[:, :, None] * self.x * self.x).sum(axis=1)

    @property
    def rank(self) -> Numbers:
        return total(self.eigenvalues > 0)

    @property
    def lambda_1(self) -> Numbers:
        return self.eigenvalues[:, [0]]

    @property
    def lambda_k(self) -> Numbers:
        return self.eigenvalues[:, [self.k - 1]]

    @property
    def gap(self) -> Numbers:
        """λₖ − λₖ₊₁."""
        return self.lambda_k - self.eigenvalues[:, [self.k]]

    @read_only_property
    def frobenius(self) -> Numbers:
        """F = ‖Σ‖_F."""
        return np.sqrt(total(self.eigenvalues**2))

    @read_only_property
    def P(self) -> Numbers:
        """The projector onto the row space of W."""
        return self.W.mT @ self.W

    @read_only_property
    def missed(self) -> Numbers:
        """U(I − P), the part of the top k eigenvectors that W misses, as k rows."""
        return np.eye(self.k, self.d, dtype=int) - self.P[:, : self.k]

    @read_only_property
    def distance(self) -> Numbers:
        """Δ = ‖U(I − P)‖², which rounding cannot make negative."""
        return total(self.missed**2)

    @read_only_property
    def s(self) -> Numbers:
        """Wx, the coordinates of each atom in the row space."""
        return self.x @ self.W.mT

    @read_only_property
    def p(self) -> Numbers:
        """Px, the projection of each atom onto the row space."""
        return self.s @ self.W

    @read_only_property
    def r(self) -> Numbers:
        """x − Px, the residual of each atom."""
        return self.x - self.p

    def through_u(self, left: Numbers, right: Numbers) -> Numbers:
        """leftᵀ U right."""
        return dot(left[..., : self.k], right[..., : self.k])

    @read_only_property
    def g(self) -> Numbers:
        """pᵀUr. To first order in η, a step lowers Δ by 2ηg."""
        return self.through_u(self.p, self.r)

    @read_only_property
    def drift(self) -> Numbers:
        """Γ = E g."""
        return self.mean(self.g)

    @read_only_property
    def q(self) -> Numbers:
        """η²‖s‖²‖r‖², the squared tangent of the angle by which the step turns the row space."""
        return self.eta**2 * dot(self.s, self.s) * dot(self.r, self.r)

    @read_only_property
    def gain(self) -> Numbers:
        """J = Δᵗ − Δᵗ⁺¹, in a closed form that does not subtract two nearly equal distances.

        This is fact A of docs/proofs.md.
        """
        s, p, r = self.s, self.p, self.r
        second_order = dot(s, s) * self.through_u(r, r) - dot(r, r) * self.through_u(p, p)
        return (2 * self.eta * self.g + self.eta**2 * second_order) / (1 + self.q)

    @property
    def next_distance(self) -> Numbers:
        """Δᵗ⁺¹, after a step on each atom."""
        return self.distance - self.gain

    def apply(self, formula: Callable[[Setting], Any], **given: Numbers) -> Numbers:
        """The value on each instance of a formula from `theory`, which takes a `Setting`.

        So the audit tests the very formulas that the simulations use. `given` adds parameters, such as `c`.
        """
        return self._stack([formula(setting) for setting in self._settings(given)])

    def assume(self, hypotheses: Callable[[Setting], Sequence[Hypothesis]]) -> list[Hypothesis]:
        """Hypotheses from `theory`, which take a `Setting`, with a row for each instance in their sides."""
        by_instance = [hypotheses(setting) for setting in self._settings({})]
        stacked = []
        for versions in zip(*by_instance, strict=True):
            lefts = self._stack([hypothesis.left for hypothesis in versions])
            rights = self._stack([hypothesis.right for hypothesis in versions])
            stacked.append(replace(versions[0], left=lefts, right=rights))
        return stacked

    def _settings(self, given: Mapping[str, Numbers]) -> list[Setting]:
        """For each instance, the setting of a run that starts at its W."""
        parameters = {**self.parameters, **given}
        settings = []
        for i in range(len(self)):
            values = {name: column[i, 0] for name, column in parameters.items()}
            settings.append(self._setting(i, values))
        return settings

    def _setting(self, i: int, values: Mapping[str, Any]) -> Setting:
        """The setting of instance i, whose parameters have these `values`. One that it lacks is NaN."""
        schedule: Schedule
        if "c" in values:
            schedule = InverseTime(values["c"], values.get("t0", math.nan))
        else:
            schedule = Constant(values.get("eta", math.nan))
        eigenvalues = self.eigenvalues[i]
        return Setting(
            spectrum=Spectrum(eigenvalues[eigenvalues > 0], self.d, self.k),
            b=self.b[i, 0],
            rows=self.rows,
            tau=values.get("tau", math.nan),
            delta=values.get("delta", math.nan),
            initial_distance=self.distance[i, 0],
            least_initial_distance=self.distance[i, 0],
            schedule=schedule,
        )

    def _stack(self, values: Sequence[Any]) -> Numbers:
        """An array with one value in each row, of the batch's own kind of number."""
        return np.array(values, dtype=self.x.dtype).reshape(len(self), -1)
