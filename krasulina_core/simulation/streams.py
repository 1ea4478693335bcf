"""Randomness, keyed by (seed, purpose, trial, segment of steps) and by nothing else.

No block, worker or rule enters a key. So more trials or steps extend the same paths, and compared rules see
the same samples.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, Words
from ..kernels import generators


@dataclass(frozen=True)
class Streams:
    seed: int
    path: tuple[int, ...] = ()

    def child(self, purpose: str) -> "Streams":
        """Streams independent of these, and of every other child's."""
        return Streams(self.seed, (*self.path, len(purpose), *purpose.encode()))

    def seeker(self, purpose: str) -> Callable[[int, int], np.random.Generator]:
        """A function from (trial, segment) to a generator, which is valid until the next call."""
        philox = np.random.Philox(key=self._key(purpose))
        stream = np.random.SFC64(0)
        rng, position, start = np.random.Generator(stream), philox.state, stream.state

        def seek(trial: int, segment: int) -> np.random.Generator:
            # Counter-based Philox hashes the key into a state for SFC64, which draws three times as fast.
            position["state"]["counter"][2:] = segment, trial
            philox.state = position
            start["state"]["state"] = philox.random_raw(4)
            stream.state = start
            return rng

        return seek

    def block_seeker(self, purpose: str) -> Callable[[Ints, int], Words]:
        """A function from (trials, segment) to the states of the generators that `seeker` gives, as rows."""
        key = self._key(purpose)

        def seek(ids: Ints, segment: int) -> Words:
            states = np.empty((len(ids), 4), np.uint64)
            generators.philox(key, segment, ids, states)
            return states

        return seek

    def generator(self, purpose: str) -> np.random.Generator:
        return self.seeker(purpose)(0, 0)

    def _key(self, purpose: str) -> Words:
        sequence = np.random.SeedSequence(self.seed, spawn_key=self.child(purpose).path)
        return np.asarray(sequence.generate_state(2, np.uint64), np.uint64)
