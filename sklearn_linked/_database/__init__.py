"""Tables joined by keys, and what a row can know at a point in time."""

from .database import Database
from .rows import Rows

__all__ = ["Database", "Rows"]
