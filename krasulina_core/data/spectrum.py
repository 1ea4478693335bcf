"""The covariance Σ, held as its eigenvalues: every simulation runs in its eigenbasis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats

# An eigenvalue under this share of λ₁ is rounding. Rows kept in float32, or to 7 digits, leave about 1e-14.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The positive eigenvalues of a d × d covariance, largest first, and the k that is sought."""

    eigenvalues: Floats
    d: int
    k: int

    @classmethod
    def of(cls, eigenvalues: ArrayLike, k: int) -> "Spectrum":
        """From all d eigenvalues, zeros included, in any order."""
        ordered = np.sort(np.asarray(eigenvalues, dtype=np.float64))[::-1]
        return cls(ordered[ordered > 0], len(ordered), k)

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def lambda_1(self) -> float:
        return self._eigenvalue(0)

    @property
    def lambda_k(self) -> float:
        return self._eigenvalue(self.k - 1)

    @property
    def gap(self) -> float:
        """λₖ − λₖ₊₁."""
        return self.lambda_k - self._eigenvalue(self.k)

    @property
    def trace(self) -> float:
        return float(self.eigenvalues.sum())

    @property
    def frobenius(self) -> float:
        """F = ‖Σ‖_F."""
        # Through an array, since in the audit's exact arithmetic the sum is an interval with a `sqrt` of its own.
        norm: float = np.sqrt([self.eigenvalues @ self.eigenvalues]).item()
        return norm

    def _eigenvalue(self, index: int) -> float:
        # `item` and not `float`, so that the audit's exact numbers stay exact.
        return self.eigenvalues.item(index) if index < self.rank else 0


def flat_tail(d: int, k: int, condition: float = 1.0, tail: float = 0.0) -> Spectrum:
    """k eigenvalues that fall geometrically from 1 to 1/condition, then d − k of size tail·λₖ."""
    head = np.geomspace(1.0, 1.0 / condition, k)
    rest = np.full(d - k if tail else 0, tail * head[-1])
    return Spectrum(np.concatenate([head, rest]), d, k)


def principal_axes(covariance: Floats) -> tuple[Floats, Floats, float]:
    """The eigenvalues above rounding, their eigenvectors as rows, and the share of the trace in the rest."""
    ascending, vectors = np.linalg.eigh(covariance)
    eigenvalues, axes = ascending[::-1], vectors.T[::-1]
    rank = int((eigenvalues > RANK_TOLERANCE * eigenvalues[0]).sum())
    # An eigenvector's sign is arbitrary, and would let rounding change a seeded run.
    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    remainder = float(np.abs(eigenvalues[rank:]).sum() / eigenvalues.sum()) if rank else 0.0
    return eigenvalues[:rank].copy(), axes[:rank] * np.sign(largest[:rank, None]), remainder
