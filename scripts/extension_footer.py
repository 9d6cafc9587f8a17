"""Appends DuckDB's 512-byte metadata footer to a loadable extension."""

import platform
import sys
from pathlib import Path

FIELD_BYTES = 32
SIGNATURE_BYTES = 256
MAGIC = "4"
PLATFORMS = {"x86_64": "linux_amd64", "aarch64": "linux_arm64"}


def main(file: str, duckdb_version: str, own_version: str) -> None:
    fields = ["", "", "", "CPP", own_version, duckdb_version, PLATFORMS[platform.machine()], MAGIC]
    with Path(file).open("ab") as extension:
        extension.writelines(field.encode().ljust(FIELD_BYTES, b"\0") for field in fields)
        extension.write(bytes(SIGNATURE_BYTES))


if __name__ == "__main__":
    main(*sys.argv[1:])
