"""Writing the files that sum a sweep up, beside the folders of its runs: sweep.csv, sweep.png and sweep.pdf."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from krasulina_core.errors import Halted

from .store.files import replacing
from .store.sweep_table import SWEEP, is_sweep_table, read_table, tabulate


def save_sweep(folder: Path, values: Sequence[Mapping[str, Any]], refusals: Mapping[int, str]) -> str:
    """Write the table and the figure of the sweep in a folder, and return what to tell the user of them.

    `values` has the swept keys of each run, and `refusals` the reason for each run that was refused, by its number.
    """
    users_file = _file_in_the_way(folder)
    if users_file:
        return f"{users_file} is not this sweep's, and was left as it is. So no table or figure was written."

    table = folder / f"{SWEEP}.csv"
    with replacing(table) as file:
        file.write(tabulate(folder, values, refusals))
    try:
        save_figure(folder)
    except Halted:
        raise
    except Exception as error:  # whatever goes wrong in drawing, the table and the exit status are kept
        return f"Table: {table}\nIts figure could not be drawn ({type(error).__name__}: {error})."
    return f"Table: {table}\nPlot: {folder / SWEEP}.png (and .pdf)"


def save_figure(folder: Path) -> None:
    """Draw the sweep in a folder from its table, and save the figure there as PNG and PDF."""
    # Matplotlib is slow to import.
    from .figures import save_as, sweep_figure

    figure = sweep_figure.draw(folder, read_table(folder))
    save_as(figure, folder, SWEEP)


def _file_in_the_way(folder: Path) -> Path | None:
    """A file of the user's that saving the sweep would overwrite, if there is one."""
    if is_sweep_table(folder / f"{SWEEP}.csv"):
        # A sweep has ended here before, so the figures beside its table are its own too.
        return None
    for suffix in "csv", "png", "pdf":
        path = folder / f"{SWEEP}.{suffix}"
        if path.exists():
            return path
    return None
