"""Deletion vectors in a Delta table, which neither DuckDB nor deltalake writes."""

import json
import struct
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from pyroaring import BitMap64

MAGIC = 1681511377
FEATURES = ["deletionVectors"]


def delete_rows(table: Path, positions_in: Callable[[Path], Iterable[int]]) -> None:
    """Commits a vector for each file of a table that has only been appended to."""
    log = sorted((table / "_delta_log").glob("*.json"))
    earlier = [json.loads(line) for commit in log for line in commit.read_text().splitlines()]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    actions: list[object] = [
        {"protocol": protocol | {"readerFeatures": FEATURES, "writerFeatures": FEATURES}}
    ]
    for number, file in enumerate(action["add"] for action in earlier if "add" in action):
        positions = BitMap64(positions_in(table / unquote(file["path"])))
        content = struct.pack("<I", MAGIC) + positions.serialize()
        vector = table / f"vector-{number}.bin"
        size, checksum = struct.pack(">I", len(content)), struct.pack(">I", zlib.crc32(content))
        vector.write_bytes(b"\1" + size + content + checksum)
        place = {"storageType": "p", "pathOrInlineDv": vector.as_uri(), "offset": 1}
        sizes = {"sizeInBytes": len(content), "cardinality": len(positions)}
        actions.append({"remove": {"path": file["path"], "dataChange": True}})
        actions.append({"add": file | {"deletionVector": place | sizes}})
    commit = log[0].with_name(f"{len(log):020}.json")
    commit.write_text("\n".join(map(json.dumps, actions)))
