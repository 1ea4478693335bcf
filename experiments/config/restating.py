"""The keys that carry a claim from one command to another, as from a search to the run that confirms it."""

from . import plugins
from .config import Config
from .overrides import key_of


def claim_keys(config: Config, *, with_schedule: bool) -> list[str]:
    """The overrides that state which claim is judged, how, and under which rule.

    With `with_schedule` they also state the schedule, if it is the user's own.
    """
    groups = ["claim", "algorithm", "bound_scale", "judge_from", "judge_any_algorithm"]
    if with_schedule and plugins.is_plugin(config, "schedule"):
        groups.append("schedule")
    return [override for override in config.overrides if key_of(override).partition(".")[0] in groups]
