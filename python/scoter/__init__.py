"""DuckDB across many machines and many databases."""

from scoter._connect import connect
from scoter._frame import DataFrame, Groups
from scoter._session import Session

__all__ = ["DataFrame", "Groups", "Session", "connect"]
