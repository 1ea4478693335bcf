"""The figure of `theorem1`."""

from .headline import draw, panel

__all__ = ["CAPTION", "draw", "panel"]

CAPTION = (
    "The measured mean must stay under each bound. On this axis a rate is a slope, so the angle between the lines "
    "is the rate that a bound gives away."
)
