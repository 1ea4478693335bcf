"""Several runs on one of the user's axes: limits that cover them all, and a legend that tells them apart."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from .. import escaping
from ..store.saved import SavedRun
from ..store.summary import Json
from ..wording import assignments

# The attribute in which an artist keeps its `_Entry`. It so leaves the axes with the artist.
MARK = "_krasulina_entry"
KEY_LABEL = "krasulina-key"


@dataclass(frozen=True, eq=False)
class _Run:
    label: str | None
    folder: str
    overrides: dict[str, str]
    config: Json


@dataclass(frozen=True)
class _Entry:
    """A line in the colour of one before it, such as a bound beside its mean, is `secondary`."""

    run: _Run
    text: str
    secondary: bool


@contextmanager
def overlaid(axes: Axes, run: SavedRun, label: str | None) -> Iterator[None]:
    """Around the drawing of one run's panel."""
    before = set(axes.get_children())
    earlier = {which: _view(axes, which) for which in "xy"} if axes.has_data() else {}
    texts = {axis: axis.get_label_text() for axis in (axes.xaxis, axes.yaxis)}
    yield
    for which in "xy":
        _cover(axes, which, earlier.get(which))
    for axis, text in texts.items():
        axis.set_label_text(text or _typeset(axis.get_label_text()))

    words = shlex.split(run.typed.command)
    overrides = dict(word.lstrip("+").split("=", 1) for word in words if "=" in word)
    drawn = _Run(label, run.path.name, overrides, run.typed.config)
    colours: set[str | None] = set()
    for artist in axes.get_legend_handles_labels()[0]:
        if artist not in before:
            colour = to_hex(artist.get_color()) if isinstance(artist, Line2D) else None
            setattr(artist, MARK, _Entry(drawn, str(artist.get_label()), colour in colours - {None}))
            colours.add(colour)
    _label(axes)


def _view(axes: Axes, which: str) -> tuple[str, tuple[float, float]]:
    return getattr(axes, f"get_{which}scale")(), getattr(axes, f"get_{which}lim")()


def _cover(axes: Axes, which: str, earlier: tuple[str, tuple[float, float]] | None) -> None:
    scale, limits = _view(axes, which)
    ends = [*limits, *(earlier[1] if earlier else ())]
    if scale == "log":
        # Setting the scale again brings back Matplotlib's own ticks, which follow the user's limits and fonts.
        axes.set(**{f"{which}scale": "log"})
        ends = [end if end > 0 else getattr(axes.dataLim, f"minpos{which}") for end in ends]
    axes.set(**{f"{which}lim": sorted((min(ends), max(ends)), reverse=bool(limits[0] > limits[1]))})


def _label(axes: Axes) -> None:
    """With several runs the legend names each colour, and then each kind of secondary line once, in grey."""
    for key in [line for line in axes.lines if line.get_gid() == KEY_LABEL]:
        key.remove()
    entries: dict[Artist, _Entry] = {
        each: getattr(each, MARK) for each in axes.get_children() if hasattr(each, MARK)
    }
    names = _names(list(dict.fromkeys(entry.run for entry in entries.values())))
    keys: dict[str, Line2D] = {}
    for artist, entry in entries.items():
        name = names[entry.run]
        if entry.secondary and len(names) > 1 and isinstance(artist, Line2D):
            artist.set_label(f"_{name}: {entry.text}")
            keys.setdefault(entry.text, artist)
        elif entry.secondary or not name:
            artist.set_label(_typeset(entry.text))
        else:
            alone = sum(each.run is entry.run and not each.secondary for each in entries.values()) == 1
            artist.set_label(name if alone else f"{name}: {_typeset(entry.text)}")
    for text, line in keys.items():
        key = Line2D([], [])
        key.update_from(line)
        key.set(color="grey", markeredgecolor="grey", label=_typeset(text), gid=KEY_LABEL)
        axes.add_line(key)
    if entries:
        axes.legend()


def _names(runs: Sequence[_Run]) -> dict[_Run, str]:
    """The user's label, or else the keys in which the runs' commands differ, or else the folder."""
    keys = dict.fromkeys(key for run in runs for key in run.overrides)
    differing = [key for key in keys if len({run.overrides.get(key) for run in runs}) > 1]
    names = [assignments({key.rpartition(".")[2]: _value(run, key) for key in differing}) for run in runs]
    return {
        run: run.label or _typeset(name if names.count(name) == 1 else run.folder)
        for run, name in zip(runs, names, strict=True)
    }


def _value(run: _Run, key: str) -> object:
    value: Any = run.config
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    if isinstance(value, dict):
        value = value.get("kind")
    return run.overrides.get(key, "default" if value is None else value)


def _typeset(text: str) -> str:
    """The fonts of a paper often lack Greek letters and subscripts, so those are set as mathematics."""
    if matplotlib.rcParams["text.usetex"]:
        return escaping.latex(text)
    return escaping.mathtext(text) if matplotlib.rcParams["text.parse_math"] else text
