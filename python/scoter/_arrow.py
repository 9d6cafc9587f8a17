"""Arrow streams, in the form of the PyCapsule protocol."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from scoter import _libraries, _native
from scoter._errors import duckdb_errors
from scoter._waiting import Waiting


@dataclass
class _Stream:
    capsule: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule


def open_capsule(capsule: object) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_stream(_Stream(capsule))


def capsule_of(data: Any) -> object:
    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        data = _libraries.from_pandas(data)
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"Expected an Arrow table or stream, or a frame of pandas or Polars, not {type(data)}"
        )
    return data.__arrow_c_stream__()


def reader_of(frame: _native.DataFrame, shows_progress: bool) -> pa.RecordBatchReader:
    """Runs the frame as the reader is read, and stops it when the reader is dropped."""

    def batches() -> Iterator[pa.RecordBatch]:
        with Waiting(shows_progress) as waiting:
            reader = open_capsule(frame.to_arrow(waiting.control))
            while (batch := waiting.call(lambda: next(reader, None))) is not None:
                yield batch

    with duckdb_errors():
        schema = open_capsule(frame.to_arrow(_native.Control())).schema
    return pa.RecordBatchReader.from_batches(schema, batches())
