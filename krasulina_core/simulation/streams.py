"""Random streams, keyed by (seed, purpose, trial, segment of steps) and by nothing else.

No block, worker or rule enters a key. So more trials or steps extend the same paths, a checkpoint needs no
generator state, and compared rules see the same samples.

The seed and the purpose give the key of Philox, a counter-based generator, and the trial and the segment give its
counter. Philox draws only the four words that seed an SFC64. That generator makes the stream, as it is three times
as fast.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, Words
from ..kernels import generators

# The 64-bit words in the state of an SFC64.
STATE_WORDS = 4


@dataclass(frozen=True)
class Streams:
    """A family of independent streams. `path` encodes the purposes of the calls of `child` that led to it."""

    seed: int
    path: tuple[int, ...] = ()

    def child(self, purpose: str) -> "Streams":
        """Streams independent of these, and of every other child's."""
        # The length keeps child("ab") apart from child("a").child("b").
        return Streams(self.seed, (*self.path, len(purpose), *purpose.encode()))

    def generator(self, purpose: str) -> np.random.Generator:
        """One generator, for a purpose that has no trials or segments."""
        return self.seeker(purpose)(0, 0)

    def seeker(self, purpose: str) -> Callable[[int, int], np.random.Generator]:
        """A function from (trial, segment) to a generator at the start of that stream.

        Making a generator is slow, so each call resets and returns the same one. Use it up before the next call.
        """
        philox = np.random.Philox(key=self._key(purpose))
        philox_state = philox.state
        sfc64 = np.random.SFC64(0)
        sfc64_state = sfc64.state
        rng = np.random.Generator(sfc64)

        def seek(trial: int, segment: int) -> np.random.Generator:
            philox_state["state"]["counter"][2:] = segment, trial
            philox.state = philox_state
            sfc64_state["state"]["state"] = philox.random_raw(STATE_WORDS)
            sfc64.state = sfc64_state
            return rng

        return seek

    def block_seeker(self, purpose: str) -> Callable[[Ints, int], Words]:
        """`seeker` for many trials at once: a function from (ids, segment) to the generators' states, as rows."""
        key = self._key(purpose)

        def seek(ids: Ints, segment: int) -> Words:
            states = np.empty((len(ids), STATE_WORDS), np.uint64)
            generators.philox(key, segment, ids, states)
            return states

        return seek

    def _key(self, purpose: str) -> Words:
        """Philox's key, of two words."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=self.child(purpose).path)
        return np.asarray(sequence.generate_state(2, np.uint64), np.uint64)
