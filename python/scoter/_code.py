"""A user's function on its way from the head to an interpreter."""

from __future__ import annotations

import contextlib
import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import duckdb

from scoter import _native
from scoter._callers import ArrowCaller, Caller, RowCaller


def packed(name: str, caller: Caller) -> _native.PythonCode:
    """In two layers, so that an interpreter can prepare itself before it opens the inner one."""
    try:
        inner = cloudpickle.dumps(caller)
    except (pickle.PicklingError, TypeError) as error:
        raise TypeError(
            f"'{name}' refers to something that can't be sent to another process: {error}. "
            "Make that inside the function, or in the __init__ of a class"
        ) from error
    folders = [str(Path(folder).absolute()) for folder in sys.path]
    outer = (sys.version_info[:2], sys.executable, folders, str(Path.cwd()), inner)
    return _native.PythonCode(name, pickle.dumps(outer, protocol=5))


def name_of(function: object) -> str:
    if not callable(function):
        raise TypeError(f"Expected a function or a class, not {function!r}")
    return str(getattr(function, "__name__", type(function).__name__))


def _chooses(option: Any, name: str) -> bool:
    """Of two choices, by its name, or as DuckDB's constant or the number of that."""
    return option.lower() == name if isinstance(option, str) else int(option) == 1


def for_sql(
    name: str,
    function: Callable[..., object],
    parameters: Sequence[object] | None,
    return_type: object,
    options: dict[str, Any],
) -> _native.PythonFunction:
    """DuckDB checks the arguments, and takes the types that are missing from the annotations."""

    def stand_in(kind: object) -> Any:  # only the session knows the types that its user has made
        return "VARCHAR" if isinstance(kind, str) else kind

    stand_ins = parameters and list(map(stand_in, parameters))
    with contextlib.closing(duckdb.connect(config={"threads": 1})) as probe:
        probe.create_function("probe", function, stand_ins, stand_in(return_type), **options)  # type: ignore[arg-type]
        ((types, more, result),) = probe.execute(
            "SELECT parameter_types, varargs, return_type FROM duckdb_functions() "
            "WHERE function_name = 'probe'"
        ).fetchall()
    for number, given in enumerate(parameters or ()):
        types[number] = given if isinstance(given, str) else types[number]
    is_vectorized = _chooses(options["type"], "arrow")
    takes_nulls = _chooses(options["null_handling"], "special")
    hides_errors = _chooses(options["exception_handling"], "return_null")
    caller = (ArrowCaller if is_vectorized else RowCaller)(function, takes_nulls, hides_errors)
    return _native.PythonFunction(
        code=packed(name, caller),
        parameters=types,
        takes_more=more is not None,
        result=return_type if isinstance(return_type, str) else result,
        is_vectorized=is_vectorized,
        takes_nulls=takes_nulls,
        has_side_effects=bool(options["side_effects"]),
    )
