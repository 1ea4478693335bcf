"""What an experiment is. Each one is a module of `runners`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from .config.config import Config
from .execution.case import Case
from .execution.engine import Engine
from .store.outcome import Outcome
from .store.summary import Json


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

    def prescriptions(self) -> list[Json]:
        """What each theorem would ask for on these data."""
        return []

    @abstractmethod
    def conduct(self, engine: Engine) -> Outcome:
        """Simulate and judge."""
