"""The table of measurements, as the terminal and the report both show it."""

from .store.outcome import Record
from .wording import interval, number

HEADERS = ("case", "measured", "value", "99.9% interval", "steps", "expected")


def measurement_row(entry: Record) -> tuple[str, ...]:
    expected = ""
    if entry["expected"] is not None:
        expected = f"{number(entry['expected'])}: {'agrees' if entry['agrees'] else 'DISAGREES'}"
    limits, steps = interval(entry["low"], entry["high"]), interval(entry["first"], entry["last"])
    return entry["case"], entry["name"], number(entry["estimate"], 4), limits, steps, expected
