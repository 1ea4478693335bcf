"""The experiments of the Matrix Krasulina verification suite.

`run`, `load`, `Result` and `Sweep` are the public interface. They are imported on first use, so that
`krasulina --help` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .pipeline import run
    from .result import Result, Sweep, load

__all__ = ["Result", "Sweep", "load", "run"]
# The module that defines each public name.
_MODULES = {"Result": ".result", "Sweep": ".result", "load": ".result", "run": ".pipeline"}


def __getattr__(name: str) -> Any:
    """Import a public name when it is first asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(_MODULES[name], __name__)
    return getattr(module, name)
