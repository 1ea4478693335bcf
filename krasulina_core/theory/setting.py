"""Users' copies of version 0.1.0's examples import `Setting` from here. See compatibility.py."""

from ..verification.setting import Setting

__all__ = ["Setting"]
