"""What an experiment is. Each one is a module of `runners`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from ..config.config import Config
from ..execution.case import Case
from ..execution.engine import Engine
from ..store.outcome import Outcome
from ..store.summary import Json


class Experiment(ABC):
    """Making one reads and checks the config, and simulates nothing."""

    # Keys and groups that the experiment sets for itself. A user who passes one is told so.
    ignores: ClassVar[tuple[str, ...]] = ()

    def __init__(self, config: Config) -> None:
        self.config = config
        self.cases: Sequence[Case] = ()

    @property
    def seconds(self) -> float:
        """The estimated time on one core."""
        return sum(case.seconds for case in self.cases)

    @property
    def lacks_starts(self) -> bool:
        """Whether its hypotheses were checked on only some of the random starts, which is not enough to judge."""
        most = self.config.most_starts
        return most is not None and any(
            case.setting.random_start and case.trials > most for case in self.cases
        )

    def seconds_on(self, workers: int) -> float:
        """The estimated time by the clock."""
        return self.seconds / workers + sum(case.unshared_seconds(workers) for case in self.cases)

    def prescriptions(self) -> list[Json]:
        """What each theorem would ask for on these data."""
        return []

    @abstractmethod
    def conduct(self, engine: Engine) -> Outcome:
        """Simulate and judge."""
