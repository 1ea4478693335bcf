"""The user's own claims, from the `claim` group."""

import re
from collections.abc import Collection
from typing import TypeVar

from krasulina_core.errors import InputError
from krasulina_core.theory.claims import Claim

from . import plugins
from .config import Config

Kind = TypeVar("Kind", bound=Claim)


def users_claims(config: Config, kind: type[Kind], taken: Collection[Claim]) -> list[Kind]:
    """Those of the kind that the experiment can judge. Their ids must differ from those `taken`."""
    if not plugins.is_plugin(config, "claim"):
        return []
    loaded = plugins.load(config, "claim")
    offered = loaded if isinstance(loaded, list | tuple) else [loaded]
    claims = [each for each in offered if isinstance(each, kind)]
    if not claims:
        raise InputError(
            f"claim._target_ gives no {kind.__name__}, which is what experiment={config.experiment} judges. "
            "A StepInequality goes with experiment=audit, and a MeanBound with experiment=theorem1 or theorem2"
        )
    ids = [claim.id for claim in taken] + [claim.id for claim in claims]
    for claim in claims:
        # An id becomes the name of a column and of a file.
        if not re.fullmatch(r"\w[\w-]{0,79}", str(claim.id)) or ids.count(claim.id) > 1:
            raise InputError(f"claim: the id {claim.id!r} must be new, and made of letters, digits, _ and -")
    return claims
