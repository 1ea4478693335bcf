"""A case's problem as plain arrays: how it is saved, and the `Problem` that `Result.problem` makes of it.

Arrays are saved in the fewest coordinates of Σ's eigenbasis, and padded to d when a user asks for them. A user's code
cannot be saved, and a large data set is not. `Unsaved` supplies those, as long as the result is the one that `run`
returned.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from krasulina_core.arrays import Floats
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.errors import InputError
from krasulina_core.schedules import BUILT_IN_SCHEDULES, Schedule
from krasulina_core.simulation import problem as simulated
from krasulina_core.verification.paths import RELATIVE_ROUNDING

from .files import read_arrays, write_arrays
from .folder import CASES, ROWS
from .summary import CaseRecord

# A data set is saved if it has at most so many values, which take 16 MB.
MOST_SAVED_VALUES = 2**21
# The step sizes of a user's schedule are saved at so many first steps, and at every logged step.
SAVED_STEP_SIZES = 2**16
# The law of random signs has 2^(rank − 1) atoms, which are listed up to this number.
MOST_LISTED_ATOMS = 2**16
# A printed problem shows its arrays up to this d.
MOST_SHOWN_DIMENSIONS = 12
HOW_TO_GET_THE_UNSAVED = (
    "Call run as for this run, with its folder as hydra.run.dir. That simulates nothing, and its result has"
)


def arrays_of(problem: simulated.Problem, logged_steps: ArrayLike) -> dict[str, Floats]:
    """The contents of problem.npz: what the case's record does not say of its problem."""
    law = problem.law
    arrays = {"eigenvalues": law.spectrum.eigenvalues}
    if problem.start.shared:
        arrays["start"] = simulated.draw_starts(law, problem.start, problem.streams, np.arange(1))[0]
    if isinstance(law, Atoms):
        arrays["atoms"] = law.points
        arrays["weights"] = law.weights
    if not problem.schedule.is_built_in:
        logged = np.asarray(logged_steps, dtype=np.float64)
        first_steps = np.arange(1, min(logged.max(), SAVED_STEP_SIZES) + 1)
        arrays["t"] = np.union1d(first_steps, logged[logged > 0])
        arrays["step_sizes"] = problem.schedule.at(arrays["t"])
    return arrays


def write_rows(folder: Path, law: Law) -> None:
    """Save the rows of a run's data set, if it has one that is small enough."""
    if isinstance(law, DataSet) and law.rows.size <= MOST_SAVED_VALUES:
        write_arrays(folder / CASES / ROWS, {"rows": law.rows})


@dataclass(frozen=True)
class Unsaved:
    """What a run knew of its problems, and its folder does not hold.

    Attributes
    ----------
    make_law
        Builds the run's law again. The law itself is not kept, as a data set may fill much of the memory.
    schedules
        The schedule of each case, by the case's name.
    """

    make_law: Callable[[], Law] | None = None
    schedules: Mapping[str, Schedule] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A pickled result leaves all this out, since pickle cannot take a user's lambda."""
        return Unsaved, ()


class Problem:
    """One case of a run, as plain arrays in Σ's eigenbasis. `Result.problem` gives one.

    There Σ is `np.diag(eigenvalues)`, and the subspace sought is the span of the first k coordinates.

    Attributes
    ----------
    eigenvalues : ndarray of shape (d,)
        All d eigenvalues of Σ, largest first.
    start : ndarray of shape (k′, d), or None
        W⁰, with orthonormal rows. It is None if each trial draws its own Gaussian start.
    atoms : ndarray of shape (n, d), or None
        The values that a sample takes, up to a sign, which xxᵀ does not depend on. For a data set they are its rows.
        It is None for a continuous law, for a `Sampler`, and for more than 65,536 patterns of random signs.
    weights : ndarray of shape (n,), or None
        The probability of each atom.
    k : int
        The dimension of the subspace sought.
    steps : int
        The number of steps that were run.
    batch : float
        The number of samples in a step, which may be infinite.

    Methods
    -------
    sample(rng, n)
        Fresh samples, as rows.
    step_sizes(t)
        ηₜ at the steps t = 1, 2, …
    """

    def __init__(
        self, folder: Path, case: str, record: CaseRecord, saved: Mapping[str, Floats], unsaved: Unsaved
    ) -> None:
        self.k = record.k
        self.steps = record.steps
        self.batch = float(record.batch)
        self._folder = folder
        self._case = case
        self._record = record
        self._unsaved = unsaved
        self._saved = saved

    @cached_property
    def eigenvalues(self) -> Floats:
        return self._padded(self._saved["eigenvalues"])

    @cached_property
    def start(self) -> Floats | None:
        return self._padded(self._saved["start"]) if "start" in self._saved else None

    @cached_property
    def atoms(self) -> Floats | None:
        return self._padded(self._listed_atoms[0]) if self._listed_atoms else None

    @cached_property
    def weights(self) -> Floats | None:
        return self._listed_atoms[1].copy() if self._listed_atoms else None

    def sample(self, rng: np.random.Generator, n: int) -> Floats:
        """n independent samples of the case's law, as the rows of an n × d array. They are not those of any trial."""
        return self._padded(self._law.sample(rng, n))

    def step_sizes(self, t: ArrayLike) -> Floats:
        """ηₜ for each entry of t. The first step, which takes W⁰ to W¹, is t = 1."""
        steps = np.asarray(t, dtype=np.float64)
        if not (steps >= 1).all():
            raise InputError("step_sizes: the steps are t = 1, 2, …")
        schedule = self._record.schedule
        if not schedule:
            raise InputError(f"step_sizes: case {self._case} has no step size")
        if "t" not in self._saved:
            return BUILT_IN_SCHEDULES[schedule["name"]](**schedule["parameters"]).at(steps)
        if np.isin(steps, self._saved["t"]).all():
            return np.asarray(self._saved["step_sizes"][np.searchsorted(self._saved["t"], steps)])
        return self._users_schedule().at(steps)

    def __repr__(self) -> str:
        """The problem in words, and then its arrays if they are small enough to read."""
        lines = [f"Problem: {self._record.data}", self._record.setting]
        if self._record.d > MOST_SHOWN_DIMENSIONS or self._record.samples:
            return "\n".join(
                [*lines, "It has eigenvalues, start, atoms, weights, sample(rng, n) and step_sizes(t)."]
            )
        for name in "eigenvalues", "start", "atoms", "weights":
            array = getattr(self, name)
            shown = (
                None
                if array is None
                else np.array2string(array, precision=4, threshold=60, prefix=f"{name} = ")
            )
            lines.append(f"{name} = {shown}")
        if self.atoms is not None:
            lines.append("A sample is one of the atoms, with a random sign.")
        return "\n".join(lines)

    def _padded(self, array: Floats) -> Floats:
        """A copy with zeros added along the last axis, up to d."""
        padded = np.zeros((*array.shape[:-1], self._record.d))
        padded[..., : array.shape[-1]] = array
        return padded

    @cached_property
    def _listed_atoms(self) -> tuple[Floats, Floats] | None:
        if self._record.law == "own":
            return None
        law = self._law
        if isinstance(law, DataSet):
            return law.rows, np.full(len(law.rows), 1 / len(law.rows))
        return law.atoms() if law.atom_count <= MOST_LISTED_ATOMS else None

    @cached_property
    def _law(self) -> Law:
        record = self._record
        spectrum = Spectrum(self._saved["eigenvalues"], d=record.d, k=record.k)
        rows_file = self._folder / CASES / ROWS
        if record.law in LAWS:
            return LAWS[record.law](spectrum)
        if record.law == "atoms":
            return Atoms(spectrum, self._saved["atoms"], self._saved["weights"])
        if rows_file.exists():
            return DataSet(spectrum, read_arrays(rows_file)["rows"], record.remainder)
        return self._unsaved_law()

    def _unsaved_law(self) -> Law:
        if self._unsaved.make_law is None:
            what = (
                "a Sampler"
                if self._record.law == "own"
                else f"a data set of over {MOST_SAVED_VALUES:,} values"
            )
            raise InputError(f"{what} is not saved with its run. {HOW_TO_GET_THE_UNSAVED} the data")
        law = self._unsaved.make_law()
        _require_unchanged("the data have", law.spectrum.eigenvalues, self._saved["eigenvalues"])
        return law

    def _users_schedule(self) -> Schedule:
        schedule = self._unsaved.schedules.get(self._case)
        if schedule is None:
            raise InputError(
                f"step_sizes: a schedule of your own is saved only up to t = {min(self.steps, SAVED_STEP_SIZES):,}, "
                f"and at the logged steps. {HOW_TO_GET_THE_UNSAVED} the schedule"
            )
        # In a notebook, the function may read a variable that has another value by now.
        _require_unchanged("the schedule has", schedule.at(self._saved["t"]), self._saved["step_sizes"])
        return schedule


def _require_unchanged(subject: str, now: Floats, saved: Floats) -> None:
    if now.shape != saved.shape or not np.allclose(now, saved, rtol=RELATIVE_ROUNDING, atol=0):
        raise InputError(f"{subject} changed since the run was made")
