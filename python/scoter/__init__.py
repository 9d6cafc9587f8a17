"""DuckDB across many machines and many databases."""

from scoter._connect import connect
from scoter._frame import DataFrame, Groups
from scoter._plan import Node, Plan, Stage
from scoter._session import Session
from scoter._statement import Statement, TableName

__all__ = [
    "DataFrame",
    "Groups",
    "Node",
    "Plan",
    "Session",
    "Stage",
    "Statement",
    "TableName",
    "connect",
]
