"""DuckDB across many machines and many databases."""

import sys

from scoter import _native
from scoter._connect import connect
from scoter._expression import Expression, call, col, lit
from scoter._frame import DataFrame, Groups
from scoter._plan import Node, Plan, Stage
from scoter._session import Session
from scoter._statement import Statement, TableName

__all__ = [
    "DataFrame",
    "Expression",
    "Groups",
    "Node",
    "Plan",
    "Session",
    "Stage",
    "Statement",
    "TableName",
    "call",
    "col",
    "connect",
    "lit",
]

_native.use_python(sys.executable)
