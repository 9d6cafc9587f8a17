"""Questions to a Python session and its frames."""

from typing import Any

import scoter


def rows_of(frame: scoter.DataFrame) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in frame.to_arrow().columns), strict=True))


def workers_used(session: scoter.Session) -> int:
    sql = "SELECT count(DISTINCT worker) FROM scoter_tasks() WHERE worker <> 'head'"
    return int(session.execute(sql)[0][0].as_py())
