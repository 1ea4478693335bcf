"""Several runs on one of the user's axes: limits that cover them all, and a legend that tells them apart.

Each run is drawn by its own call of `Result.plot(ax=…)`, and nothing is kept between the calls but the axes. So
every labelled artist carries an `_Entry`, which says what run it is from. After each call the whole legend is written
anew from those entries, since a run's name depends on how it differs from the others.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .. import escaping
from ..config.overrides import key_of
from ..store.saved import SavedRun
from ..store.summary import Json
from ..wording import approximations, assignments, number
from .legend_room import clear_a_corner
from .style import POINTS_PER_INCH, wrap

# The attribute in which an artist keeps its `_Entry`. Removing the artist then removes its entry too.
ENTRY_ATTRIBUTE = "_krasulina_entry"
# The gid of the empty grey lines that exist only to be shown in the legend.
SAMPLE_GID = "krasulina-key"
# The keys that name a run only if no other key tells it apart.
SIZES = ("steps", "trials", "seed")


@dataclass(frozen=True, eq=False)
class _Run:
    """What is needed to name a run that was drawn. `label` is the user's name for it, if they gave one."""

    label: str | None
    folder: str
    overrides: dict[str, str]
    config: Json
    approximation: str

    @classmethod
    def of(cls, run: SavedRun, label: str | None) -> "_Run":
        overrides = {key_of(word): word.partition("=")[2] for word in run.typed.typed_overrides}
        overrides |= run.typed.objects
        approximation = approximations(case.approximation for case in run.typed.cases.values())
        return cls(label, run.path.name, overrides, run.typed.config, approximation)

    def value(self, key: str) -> object:
        """The value of a dotted key as it was typed, or else as the config has it. A group is named by its kind."""
        if key in self.overrides:
            return self.overrides[key]
        node: Any = self.config
        for part in key.split("."):
            node = node.get(part) if isinstance(node, dict) else None
        if isinstance(node, dict):
            node = node.get("kind")
        return "default" if node is None else node


@dataclass(frozen=True)
class _Entry:
    """The run that an artist is from, and the label that its panel gave it.

    A shaded area is `secondary`, and so is a line in the colour of one before it, such as a bound beside its mean.
    """

    run: _Run
    text: str
    secondary: bool


@contextmanager
def overlaid(axes: Axes, run: SavedRun, label: str | None) -> Iterator[None]:
    """A context in which to draw one run's panel. On leaving it, the limits and the legend cover every run."""
    earlier_artists = set(axes.get_children())
    earlier_x = axes.get_xlim() if axes.has_data() else ()
    earlier_y = axes.get_ylim() if axes.has_data() else ()
    earlier_xlabel = axes.get_xlabel()
    earlier_ylabel = axes.get_ylabel()
    yield
    _widen(axes, "x", earlier_x)
    _widen(axes, "y", earlier_y)
    # A label that an axis already had is kept.
    axes.xaxis.set_label_text(earlier_xlabel or _typeset(axes.get_xlabel()))
    axes.yaxis.set_label_text(earlier_ylabel or _typeset(axes.get_ylabel()))

    labelled, _ = axes.get_legend_handles_labels()
    _attach_entries([artist for artist in labelled if artist not in earlier_artists], _Run.of(run, label))
    _write_legend(axes)


def _widen(axes: Axes, which: Literal["x", "y"], earlier_limits: Sequence[float]) -> None:
    """Widen an axis so that it also covers the limits that it had before. An inverted axis stays inverted."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    start, stop = axes.get_xlim() if which == "x" else axes.get_ylim()
    ends = [start, stop, *earlier_limits]
    if axis.get_scale() == "log":
        # Setting the scale again brings back Matplotlib's own ticks, which follow the user's limits and fonts.
        axes.set(**{f"{which}scale": "log"})
        # The axis may have been linear until now, and have started at 0.
        least_positive = axes.dataLim.minposx if which == "x" else axes.dataLim.minposy
        ends = [end if end > 0 else least_positive for end in ends]
        if max(ends) < 100 * min(ends):
            # Over so short a range, Matplotlib's ticks would be labelled too closely for a narrow figure.
            axis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
            axis.set_major_formatter(FuncFormatter(_tick_label))
    limits = (max(ends), min(ends)) if start > stop else (min(ends), max(ends))
    axes.set(**{f"{which}lim": limits})


def _tick_label(value: float, position: int) -> str:
    # Not a lambda, so that the user's figure can still be pickled.
    return number(value)


def _attach_entries(artists: Sequence[Artist], run: _Run) -> None:
    """Record on each of a run's labelled artists what the legend needs to know of it."""
    colours: set[str] = set()
    for artist in artists:
        secondary = True
        if isinstance(artist, Line2D):
            colour = to_hex(artist.get_color())
            secondary = colour in colours
            colours.add(colour)
        setattr(artist, ENTRY_ATTRIBUTE, _Entry(run, str(artist.get_label()), secondary))


def _write_legend(axes: Axes) -> None:
    """Label every artist that has an entry, and make the legend.

    With several runs the legend names each colour, and then each kind of secondary line once, in grey.
    """
    for sample in [line for line in axes.lines if line.get_gid() == SAMPLE_GID]:
        sample.remove()
    entries: dict[Artist, _Entry] = {
        artist: getattr(artist, ENTRY_ATTRIBUTE)
        for artist in axes.get_children()
        if hasattr(artist, ENTRY_ATTRIBUTE)
    }
    if not entries:
        return

    runs = list(dict.fromkeys(entry.run for entry in entries.values()))
    names = _names(runs)
    main_lines = Counter(entry.run for entry in entries.values() if not entry.secondary)
    room = _characters_in_a_label(axes)
    first_of_each_kind: dict[str, Artist] = {}
    for artist, entry in entries.items():
        name = names[entry.run]
        if entry.secondary and len(runs) > 1:
            # Matplotlib leaves a label that starts with an underscore out of the legend.
            artist.set_label(f"_{name}: {entry.text}")
            first_of_each_kind.setdefault(entry.text, artist)
        else:
            label = _label(entry, name, room, only_main_line=main_lines[entry.run] == 1)
            is_said_by_name = "method = leaps" in name
            if entry.run.approximation and not entry.secondary and not is_said_by_name:
                label += f" (by {entry.run.approximation})"
            artist.set_label(label)

    for text, artist in first_of_each_kind.items():
        shown = _add_grey_sample(axes, artist) if isinstance(artist, Line2D) else artist
        shown.set_label(_typeset(wrap(text, room)))
    # A legend that is too wide may stick out, but does not squeeze the axes.
    legend = axes.legend()
    legend.set_in_layout(False)
    clear_a_corner(axes, legend)


def _characters_in_a_label(axes: Axes) -> float:
    """About how many characters fit on a line of a legend that is as wide as the axes."""
    font_points = FontProperties(size=matplotlib.rcParams["legend.fontsize"]).get_size_in_points()
    axes_points = POINTS_PER_INCH * axes.bbox.width / axes.figure.dpi
    # A character is about half as wide as it is high, and the handle takes the room of eight.
    return max(24, axes_points / (0.55 * font_points) - 8)


def _label(entry: _Entry, run_name: str, room: float, *, only_main_line: bool) -> str:
    """The label of an artist. A main line is named for its run, and by that alone if the run has no other."""
    text = _typeset(wrap(entry.text, room))
    if entry.secondary or not run_name:
        return text
    # The user's own label is left as they wrote it.
    name = entry.run.label or _typeset(wrap(run_name, room))
    return name if only_main_line else f"{name}: {text}"


def _add_grey_sample(axes: Axes, line: Line2D) -> Line2D:
    """Add an empty line that looks like `line` but is grey, to stand in the legend for all lines of that kind."""
    sample = Line2D([], [])
    sample.update_from(line)
    sample.set(color="grey", markeredgecolor="grey", gid=SAMPLE_GID)
    return axes.add_line(sample)


def _names(runs: Sequence[_Run]) -> dict[_Run, str]:
    """Name each run by the user's label, or else by as few keys as tell the runs apart, or else by its folder.

    A single run with no label gets an empty name.
    """
    typed_keys = list(dict.fromkeys(key for run in runs for key in run.overrides))
    telling_keys = _telling_keys(runs, typed_keys)
    other_keys = [key for key in typed_keys if key not in telling_keys and key not in SIZES]
    # The legend must not suggest that the runs differ in nothing else.
    differ_in_more = any(_distinct(runs, [key]) > 1 for key in other_keys)

    descriptions = []
    for run in runs:
        # Only the last part of a dotted key is shown.
        description = assignments({key.rpartition(".")[2]: run.value(key) for key in telling_keys})
        descriptions.append(f"{description}, ..." if differ_in_more else description)

    names = {}
    for run, description in zip(runs, descriptions, strict=True):
        if run.label:
            names[run] = run.label
        elif descriptions.count(description) == 1:
            names[run] = description
        else:
            names[run] = run.folder
    return names


def _telling_keys(runs: Sequence[_Run], keys: Sequence[str]) -> list[str]:
    """The keys that each tell more runs apart than those before them. Undotted keys come first, and sizes last."""
    telling: list[str] = []
    for key in sorted(keys, key=lambda key: (key in SIZES, "." in key)):
        if _distinct(runs, [*telling, key]) > _distinct(runs, telling):
            telling.append(key)
    return telling


def _distinct(runs: Sequence[_Run], keys: Sequence[str]) -> int:
    """The number of different combinations of values that the runs have for these keys."""
    return len({tuple(str(run.value(key)) for key in keys) for run in runs})


def _typeset(text: str) -> str:
    """The text with its Greek letters and subscripts set as mathematics, since a paper's fonts often lack them."""
    if matplotlib.rcParams["text.usetex"]:
        return "\n".join(map(escaping.latex, text.splitlines()))
    if matplotlib.rcParams["text.parse_math"]:
        return escaping.mathtext(text)
    return text
