"""The covariance Σ, held as its eigenvalues: every simulation runs in its eigenbasis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats

# An eigenvalue under this share of λ₁ is rounding error. Rows kept in float32, or to 7 digits, leave about 1e-14.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues λ₁ ≥ λ₂ ≥ … of the covariance Σ = E xxᵀ, and the number k of components sought.

    A claim is given one as `setting.spectrum`.

    Attributes
    ----------
    eigenvalues : ndarray of shape (rank,)
        The positive eigenvalues, largest first. The other d − rank are zero.
    d : int
        The dimension of a sample.
    k : int
        The dimension of the subspace sought.
    rank : int
        The rank of Σ.
    lambda_1 : float
        λ₁, the largest eigenvalue.
    lambda_k : float
        λₖ, the least eigenvalue of the subspace sought.
    gap : float
        The eigengap λₖ − λₖ₊₁. It is λₖ when the rank is k.
    trace : float
        tr Σ = E‖x‖².
    frobenius : float
        F = ‖Σ‖_F.

    Examples
    --------
    >>> spectrum = Spectrum.of([12, 4, 3, 0], k=2)
    >>> spectrum.d, spectrum.rank
    (4, 3)
    >>> spectrum.lambda_k, spectrum.gap, spectrum.frobenius
    (4.0, 1.0, 13.0)
    """

    eigenvalues: Floats
    d: int
    k: int

    @classmethod
    def of(cls, eigenvalues: ArrayLike, k: int) -> "Spectrum":
        """The spectrum with these d eigenvalues, which include the zeros and may come in any order."""
        descending = np.sort(np.asarray(eigenvalues, dtype=np.float64))[::-1]
        return cls(descending[descending > 0], d=len(descending), k=k)

    @property
    def rank(self) -> int:
        """The rank of Σ."""
        return len(self.eigenvalues)

    @property
    def lambda_1(self) -> float:
        """λ₁."""
        return self._eigenvalue(0)

    @property
    def lambda_k(self) -> float:
        """λₖ."""
        return self._eigenvalue(self.k - 1)

    @property
    def gap(self) -> float:
        """λₖ − λₖ₊₁."""
        return self.lambda_k - self._eigenvalue(self.k)

    @property
    def trace(self) -> float:
        """tr Σ."""
        return float(self.eigenvalues.sum())

    @property
    def frobenius(self) -> float:
        """F = ‖Σ‖_F."""
        # In the audit's exact arithmetic the sum is an interval. NumPy calls its `sqrt` if it is in an array.
        norm: float = np.sqrt([self.eigenvalues @ self.eigenvalues]).item()
        return norm

    def _eigenvalue(self, index: int) -> float:
        """The eigenvalue at this place, counted from 0."""
        # Unlike `float`, `item` leaves the audit's exact numbers exact.
        return self.eigenvalues.item(index) if index < self.rank else 0


def flat_tail(d: int, k: int, condition: float = 1.0, tail: float = 0.0) -> Spectrum:
    """k eigenvalues that fall geometrically from 1 to 1/condition, then d − k of size tail·λₖ."""
    head = np.geomspace(1.0, 1.0 / condition, k)
    tail_length = d - k if tail else 0
    rest = np.full(tail_length, tail * head[-1])
    return Spectrum(np.concatenate([head, rest]), d=d, k=k)


class PrincipalAxes(NamedTuple):
    """The eigendecomposition of a covariance, without the eigenvalues that are only rounding error."""

    eigenvalues: Floats  # largest first
    axes: Floats  # their eigenvectors, as rows
    remainder: float  # the sizes of the dropped eigenvalues, summed, as a share of the trace


def counts_as_rounding(rank: int) -> str:
    """The sentence that says why `principal_axes` kept only so many eigenvalues, for the refusal of a larger k."""
    return (
        f"Eigenvalue {rank + 1} is at most {RANK_TOLERANCE:g} of the first, so it counts as rounding. "
        "If it is real, rescale the coordinates"
    )


def principal_axes(covariance: Floats) -> PrincipalAxes:
    """Decompose a symmetric matrix, and drop the eigenvalues under RANK_TOLERANCE·λ₁."""
    ascending, eigenvectors = np.linalg.eigh(covariance)
    eigenvalues = ascending[::-1]
    rank = int(np.count_nonzero(eigenvalues > RANK_TOLERANCE * eigenvalues[0]))
    remainder = float(np.abs(eigenvalues[rank:]).sum() / eigenvalues.sum()) if rank else 0.0

    # An eigenvector's sign is arbitrary, and would let rounding change a seeded run. So its largest entry is
    # made positive.
    axes = eigenvectors.T[::-1][:rank]
    largest_entries = axes[np.arange(rank), np.abs(axes).argmax(axis=1)]
    return PrincipalAxes(eigenvalues[:rank].copy(), axes * np.sign(largest_entries[:, None]), remainder)
