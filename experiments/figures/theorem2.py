"""The figure of `theorem2`."""

from .headline import draw, panel

__all__ = ["CAPTION", "draw", "panel"]

CAPTION = (
    "The measured mean must stay under each bound. It falls fast while the start is forgotten. In a run that is long "
    "enough it then falls as 1/t, which on logarithmic axes is a line of slope −1."
)
