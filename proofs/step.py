"""The proved step against the steps that the suite takes, on instances whose numbers are fractions.

Coq runs the program of checks/StepProgram.v, which gives the exact projector after a step. Projectors are compared,
and not the matrices W, since a step may choose any orthonormal basis.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from krasulina_core.algorithms.krasulina import CompiledKrasulina, LiteralKrasulina, Oja, krasulina_update
from krasulina_core.arrays import Floats
from krasulina_core.kernels.encodings import ROWS, table_of_rows
from krasulina_core.kernels.interface import BasinCheck, StepInputs
from krasulina_core.kernels.narrow import narrow_kernel
from krasulina_core.kernels.step import (
    REPROJECT_ABOVE,
    SERIES_LIMIT,
    UNSPECIALISED,
    Specialisation,
    StepKernel,
)
from krasulina_core.kernels.wide import wide_kernel

from .coq import NAMESPACE, CheckFailed, Project

# On the largest difference between two entries of the projectors. Rounding leaves about 1e-15.
TOLERANCE = 1e-13
# The shapes k′ × d of W. The wide kernel pads an odd k′, and takes d in vectors of 8.
SHAPES = ((1, 2), (1, 3), (2, 3), (2, 4), (3, 5), (4, 6), (3, 9))
# The values of η‖x‖², from the small steps of a long run to steps far larger than any theorem allows.
STEP_SIZES = (Fraction(1, 300), Fraction(1, 10), Fraction(1, 2), Fraction(2), Fraction(30))
# The ways in which the kernels may take a step. `Instance.branch` names them.
KERNEL_BRANCHES = 4

Fractions = NDArray[np.object_]
Step = Callable[[Floats, Floats, float], Floats]


class Instance(NamedTuple):
    """The exact arguments of a step."""

    W: Fractions
    x: Fractions
    eta: Fraction

    @property
    def q(self) -> Fraction:
        """η²‖s‖²‖r‖², which is 0 if the step leaves W where it is."""
        s = self.W @ self.x
        return Fraction(self.eta**2 * (s @ s) * (self.x @ self.x - s @ s))

    @property
    def branch(self) -> str:
        """The way in which the kernels take this step: see kernels/step.py."""
        s = self.W @ self.x
        if self.q == 0:
            return "with no turn"
        if self.eta * (s @ s) > REPROJECT_ABOVE:
            return "with a second projection"
        return "by the series" if self.q <= SERIES_LIMIT else "by the root"

    def error_of(self, step: Step, projector: Floats) -> float:
        """How far the projector after this `step` is from the given one."""
        V = step(self.W.astype(float), self.x.astype(float), float(self.eta))
        return float(np.abs(V.T @ V - projector).max())


def check(project: Project) -> list[str]:
    """Compare each form of Algorithm 1 with the proved program, and see that Oja's rule would not pass."""
    instances = draw_instances(Random(0))
    branches = Counter(instance.branch for instance in instances)
    if len(branches) < KERNEL_BRANCHES:
        raise CheckFailed(f"the instances reach only these branches of the kernels: {', '.join(branches)}")
    cases = list(zip(instances, proved_projectors(project, instances), strict=True))

    steps: dict[str, Step] = {
        "the literal rule": LiteralKrasulina().step,
        "krasulina_update": krasulina_update,
        "the narrow kernel": partial(_kernel_step, narrow_kernel),
        "the wide kernel": partial(_kernel_step, wide_kernel),
    }
    lines = []
    for name, step in steps.items():
        errors = np.array([instance.error_of(step, projector) for instance, projector in cases])
        if not errors.max() <= TOLERANCE:
            worst = instances[errors.argmax()]
            raise CheckFailed(f"{name} is {errors.max():.1e} from the proved step at\n{worst}")
        lines.append(
            f"step: {name} is within {errors.max():.0e} of the proved step on {len(cases)} instances"
        )
    tally = ", ".join(f"{count} {branch}" for branch, count in branches.items())
    lines.append(f"step: of those instances the kernels take {tally}")

    oja_errors = [instance.error_of(Oja().step, projector) for instance, projector in cases if instance.q]
    if not min(oja_errors) > TOLERANCE:
        raise CheckFailed("the comparison of steps cannot tell Oja's rule from Algorithm 1")
    return [
        *lines,
        f"step: Oja's rule differs on all {len(oja_errors)} that turn, by {min(oja_errors):.0e} or more",
    ]


def draw_instances(random: Random) -> list[Instance]:
    """An instance for each shape and step size, and then those in which s or r is 0."""
    instances = []
    for rows, dim in SHAPES:
        for size in STEP_SIZES:
            x = _draw_vector(random, dim)
            instances.append(Instance(_draw_rotation(random, dim)[:rows], x, eta=size / (x @ x)))

    rotation = _draw_rotation(random, 4)
    for x in rotation[0] + rotation[1], rotation[3], 0 * rotation[0]:
        instances.append(Instance(rotation[:2], x, eta=Fraction(1)))
    instances.append(Instance(rotation, _draw_vector(random, 4), eta=Fraction(1)))
    return instances


def proved_projectors(project: Project, instances: list[Instance]) -> list[Floats]:
    """The projector after each step, as Coq computes it."""
    commands = [f"Require Import QArith {NAMESPACE}.checks.StepProgram.", "Set Printing Depth 100000."]
    for W, x, eta in instances:
        arguments = f"{len(W)} {len(x)} {_fraction(eta)} {_matrix([x])} {_matrix(W)}"
        commands.append(f"Eval vm_compute in as_integers (next_projector {arguments}).")
    answers = re.findall(r"= (.*?)\s: ", project.output_of("\n".join(commands)), re.DOTALL)

    projectors = []
    for instance, answer in zip(instances, answers, strict=True):
        integers = [int(digits) for digits in re.findall(r"-?\d+", answer)]
        entries = [above / below for above, below in zip(integers[::2], integers[1::2], strict=True)]
        projectors.append(np.reshape(entries, (len(instance.x), len(instance.x))))
    return projectors


def _kernel_step(
    kernel_for: Callable[[int, Specialisation], StepKernel], W: Floats, x: Floats, eta: float
) -> Floats:
    """One step of one trial, with the kernel called as the default rule calls it."""
    frames = np.array([W])
    inputs = StepInputs(
        t=0,
        etas=np.array([eta]),
        encoding=ROWS,
        draws=np.zeros((1, 1, 1)),
        first=0,
        table=table_of_rows(np.array([x])),
        eigenvectors=np.empty((0, len(x))),
    )
    basin = BasinCheck(
        k=1,
        rows=len(W),
        threshold=np.inf,
        stop=False,
        clock=np.zeros(1, np.int64),
        exit_step=np.full(1, -1),
        peak=np.zeros(1),
    )
    kernel_for(ROWS, UNSPECIALISED)(CompiledKrasulina.sizing, frames, inputs, basin)
    return np.asarray(frames[0])


def _draw_vector(random: Random, dim: int) -> Fractions:
    return np.array([Fraction(random.choice([-1, 1]) * random.randint(1, 5), 2) for _ in range(dim)])


def _draw_rotation(random: Random, dim: int) -> Fractions:
    """An exactly orthogonal matrix: the product of two reflections."""
    rotation = np.identity(dim, dtype=object)
    for _ in range(2):
        normal = _draw_vector(random, dim)
        rotation = rotation - 2 * np.outer(rotation @ normal, normal) / (normal @ normal)
    return rotation


def _fraction(number: Fraction) -> str:
    return f"(Qmake ({number.numerator}) {number.denominator})"


def _matrix(rows: Iterable[Any]) -> str:
    return _list(_list(map(_fraction, row)) for row in rows)


def _list(entries: Iterable[str]) -> str:
    return f"({' :: '.join([*entries, 'nil'])})%list"
