"""Users' files that began as copies of version 0.1's examples import `Setting` from here."""

from ..verification.setting import Setting

__all__ = ["Setting"]
