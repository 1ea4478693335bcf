"""What an experiment is. To add one, subclass `Experiment` and enter it in the table of this package's __init__.py."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from ..config.config import Config
from ..execution.case import Case
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..store.summary import Json


class Experiment(ABC):
    """An experiment, as planned for one config.

    `__init__` checks the config and plans the `cases`. It simulates nothing, so that a run can be previewed or
    refused first. `conduct` does the work. It is called again to resume a run, so it must ask the engine for the
    same work each time.
    """

    # Keys and groups that the experiment sets for itself. A user who passes one is told so.
    ignores: ClassVar[tuple[str, ...]] = ()
    # If it refuses mini-batches, the reason, which completes "experiment=NAME, which …".
    why_no_batches: ClassVar[str] = ""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.cases: Sequence[Case] = ()

    @abstractmethod
    def conduct(self, engine: Engine) -> Outcome:
        """Simulate, judge and measure, and return all that is to be saved."""

    @property
    def seconds(self) -> float:
        """The estimated time on one core. An experiment that does more than simulate its cases adds that."""
        return sum(case.seconds for case in self.cases)

    def seconds_on(self, workers: int) -> float:
        """The estimated time by the clock, on so many workers."""
        return self.seconds / workers + sum(case.serial_seconds(workers) for case in self.cases)

    @property
    def drew_only_some_starts(self) -> bool:
        """Whether the plan drew only some of a case's random starts. That is enough to preview, but not to judge."""
        most_starts = self.config.most_starts
        if most_starts is None:
            return False
        return any(case.setting.random_start and case.trials > most_starts for case in self.cases)

    def prescriptions(self) -> list[Json]:
        """The schedule and steps that each theorem would ask for on these data. By default none are shown."""
        return []
