"""Where a user's code stands: a line of a file, of a script, or of a notebook's cell.

Code is the user's unless it belongs to this project, to the standard library or to an installed library.
"""

import inspect
import re
import sys
import traceback
from collections.abc import Mapping
from types import CodeType
from typing import Any

from krasulina_core.fingerprint import is_installed

# The modules that are made of users' files get this prefix, so that their `random.py` hides no library.
MODULE_PREFIX = "krasulina_plugin_"
# The names that Jupyter and IPython give to the code of a cell.
CELL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input-")
# The name that cloudpickle gives to all code that it sends to a worker.
SENT_FILE = "<dynamic-code>"


def place(file: str, line: int) -> str:
    """A line as it stands in a message: " (mine.py, line 3)", or " (cell In[7], line 3)"."""
    return f" ({_cell_name(file) or file}, line {line})"


def place_of_error(error: BaseException) -> str:
    """The last line of a user's code that an exception came through before it was caught; or nothing."""
    last = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if _is_users(frame.f_code, frame.f_globals):
            last = _place_in(frame.f_code, frame.f_globals, line)
    return last


def place_of_function(function: object) -> str:
    """Where a function is defined; or nothing, if it is not written in Python."""
    # It may be a functools.partial, a method, a decorated function, or an object with a __call__ method.
    function = getattr(function, "func", function)
    for candidate in (function, type(function).__call__):
        inner = inspect.unwrap(getattr(candidate, "__func__", candidate))  # type: ignore[arg-type]
        if inspect.isfunction(inner):
            return _place_in(inner.__code__, inner.__globals__, inner.__code__.co_firstlineno)
    return ""


def _place_in(code: CodeType, namespace: Mapping[str, Any], line: int) -> str:
    """A line of some code. On a worker only its globals still name its file, and those of a cell have none."""
    if code.co_filename != SENT_FILE:
        return place(code.co_filename, line)
    return place(namespace.get("__file__") or f"the cell of {code.co_qualname}", line)


def _is_users(code: CodeType, namespace: Mapping[str, Any]) -> bool:
    """Whether this code, which runs with these globals, is the user's."""
    # Such as the __init__ that a dataclass makes.
    is_generated = code.co_filename == "<string>" and code.co_name.startswith("__")
    return not (is_generated or is_installed(namespace.get("__name__") or "builtins"))


def _cell_name(file: str) -> str | None:
    """The name of the cell whose code has this file name; None for any other file."""
    if not CELL_FILE.search(file):
        return None
    # Only the notebook's own process knows the numbers of its cells.
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    label = shell and shell.compile.format_code_name(file)
    return f"cell {label[1]}" if label else "a cell of the notebook"
