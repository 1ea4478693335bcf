"""What a user's claim brings to a run: its parameters, and its rule, schedule and batch size.

A run takes each from the claim, unless its keys choose otherwise. krasulina_core.verification.options has the
order in which they are worked out.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from krasulina_core.errors import InputError
from krasulina_core.verification.claims import needs
from krasulina_core.verification.run_claims import RunClaim
from krasulina_core.verification.setting import Setting

from .compose import bundled_defaults
from .config import Config
from .known_keys import did_you_mean
from .mistakes import Checked
from .overrides import group_of

# The key or group that chooses each thing that a claim may bring.
KEYS = {"rule": "algorithm", "schedule": "schedule", "batch": "batch"}


class Brought(NamedTuple):
    """What the claims of one run bring to it. Each name is a key of KEYS."""

    claim: RunClaim | None = None  # the first that brings anything; any other brings the same
    used: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()  # by the run's keys

    @property
    def used_in_words(self) -> str:
        """For the verdicts on the run's other claims, such as "schedule and batch of the claim mine"."""
        if self.claim is None or not self.used:
            return ""
        return f"{' and '.join(self.used)} of the claim {self.claim.id}"


def brought_by(config: Config, claims: Sequence[RunClaim]) -> Brought:
    """What these claims bring. One run cannot serve two that bring different things."""
    bringing = [claim for claim in claims if claim.brings]
    if not bringing:
        return Brought()
    first = bringing[0]
    for other in bringing[1:]:
        if _functions_of(other) != _functions_of(first):
            raise InputError(
                f"claim: {first.id} and {other.id} bring different rules, schedules or batches, and a run has one "
                "of each. If they mean the same, give both one function. "
                f"Or else judge one at a time, as with experiment=trajectories judge={first.id}"
            )
    replaced = tuple(name for name in first.brings if is_chosen(config, KEYS[name]))
    return Brought(first, tuple(name for name in first.brings if name not in replaced), replaced)


def _functions_of(claim: RunClaim) -> dict[str, object]:
    """The user's own functions behind what the claim brings."""
    given = {name: getattr(claim, name) for name in claim.brings}
    return {name: entry.function if isinstance(entry, Checked) else entry for name, entry in given.items()}


def is_chosen(config: Config, key: str) -> bool:
    """Whether the user has chosen a key or a group: by an override, or in an experiment file of their own."""
    if any(group_of(override) == key for override in config.overrides):
        return True
    return bool(config.tree[key] != bundled_defaults(f"experiment={config.experiment}")[key])


def with_parameters(config: Config, claims: Sequence[RunClaim], setting: Setting) -> Setting:
    """The setting with each parameter at the value of its key, or else at the middle of its range.

    Claims share a parameter of one name, and the first of them gives its range.
    """
    setting = replace(setting, parameters=config.parameters)
    for claim in claims:
        setting = claim.with_parameters(setting, claim.middles())
    return setting


def require_known_parameters(config: Config, claims: Sequence[RunClaim]) -> None:
    """Refuse a key parameters.NAME that none of these claims has."""
    known = list(dict.fromkeys(name for claim in claims for name in claim.parameters))
    for name in config.parameters:
        if name not in known:
            those_known = f"Its parameters are {', '.join(known)}" if known else "It has none"
            raise InputError(
                f"parameters.{name} is no parameter of the claim.{did_you_mean(name, known)} {those_known}"
            )


def explained(error: InputError, claim: RunClaim, setting: Setting) -> InputError:
    """The error of something that a claim brings, with the hypotheses that are missed, which may be its cause."""
    try:
        missed = claim.missed_whatever_it_brings(setting)
    except InputError:
        return error
    if not missed:
        return error
    return InputError(f"{error}. This problem is outside the claim, which {needs(missed)}")
