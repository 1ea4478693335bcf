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
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .. import escaping
from ..store.saved import SavedRun
from ..store.summary import Json
from ..wording import assignments, number
from .style import fitted

# The attribute in which an artist keeps its `_Entry`. Removing the artist then removes its entry too.
MARK = "_krasulina_entry"
KEY_GID = "krasulina-key"
# The keys that name a run only if no other tells it apart.
SIZES = ("steps", "trials", "seed")


@dataclass(frozen=True, eq=False)
class _Run:
    label: str | None
    folder: str
    overrides: dict[str, str]
    config: Json


@dataclass(frozen=True)
class _Entry:
    """A shade is `secondary`, and so is a line in the colour of one before it, such as a bound beside its mean."""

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
    colours: set[str | None] = {None}
    for artist in axes.get_legend_handles_labels()[0]:
        if artist not in before:
            colour = to_hex(artist.get_color()) if isinstance(artist, Line2D) else None
            setattr(artist, MARK, _Entry(drawn, str(artist.get_label()), colour in colours))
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
        if max(ends) < 100 * min(ends):
            # Over so short a range those would be labelled too closely for a narrow figure.
            axis = axes.xaxis if which == "x" else axes.yaxis
            axis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
            axis.set_major_formatter(FuncFormatter(_tick))
    axes.set(**{f"{which}lim": sorted((min(ends), max(ends)), reverse=bool(limits[0] > limits[1]))})


def _tick(value: float, position: int) -> str:
    return number(value)


def _label(axes: Axes) -> None:
    """With several runs the legend names each colour, and then each kind of secondary line once, in grey."""
    for key in [line for line in axes.lines if line.get_gid() == KEY_GID]:
        key.remove()
    entries: dict[Artist, _Entry] = {
        each: getattr(each, MARK) for each in axes.get_children() if hasattr(each, MARK)
    }
    names = _names(list(dict.fromkeys(entry.run for entry in entries.values())))
    size = FontProperties(size=matplotlib.rcParams["legend.fontsize"]).get_size_in_points()
    # A character is about half as wide as it is high, and the handle takes the room of eight.
    room = max(24, 72 * axes.bbox.width / axes.figure.dpi / (0.55 * size) - 8)
    keys: dict[str, Artist] = {}
    for artist, entry in entries.items():
        name = names[entry.run]
        if entry.secondary and len(names) > 1:
            artist.set_label(f"_{name}: {entry.text}")
            keys.setdefault(entry.text, artist)
            continue
        text = _typeset(fitted(entry.text, room))
        if name and not entry.secondary:
            alone = sum(each.run is entry.run and not each.secondary for each in entries.values()) == 1
            name = entry.run.label or _typeset(fitted(name, room))
            text = name if alone else f"{name}: {text}"
        artist.set_label(text)
    for text, artist in keys.items():
        if isinstance(artist, Line2D):
            key = Line2D([], [])
            key.update_from(artist)
            key.set(color="grey", markeredgecolor="grey", gid=KEY_GID)
            artist = axes.add_line(key)
        artist.set_label(_typeset(fitted(text, room)))
    if entries:
        # A legend that is too wide may stick out, but does not squeeze the axes.
        axes.legend().set_in_layout(False)


def _names(runs: Sequence[_Run]) -> dict[_Run, str]:
    """The user's label, or else as few keys of the runs' commands as tell them apart, or else the folder."""
    keys = dict.fromkeys(key for run in runs for key in run.overrides)

    def groups(among: list[str]) -> int:
        return len({tuple(str(_value(run, key)) for key in among) for run in runs})

    differing: list[str] = []
    for key in sorted(keys, key=lambda key: (key in SIZES, "." in key)):
        if groups([*differing, key]) > groups(differing):
            differing.append(key)
    names = [assignments({key.rpartition(".")[2]: _value(run, key) for key in differing}) for run in runs]
    # The legend must not suggest that the runs differ in nothing else.
    if any(groups([key]) > 1 for key in keys if key not in (*differing, *SIZES)):
        names = [f"{name}, ..." for name in names]
    return {
        run: run.label or (name if names.count(name) == 1 else run.folder)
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
        return "\n".join(map(escaping.latex, text.splitlines()))
    return escaping.mathtext(text) if matplotlib.rcParams["text.parse_math"] else text
