"""Unpacks DuckDB's source package into a folder, with its library where conda-forge lacks that."""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SOURCES = {
    "1.5.1": "b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d",
    "1.5.5": "72f33ee57ca7595b23957671a2cc7f7fe2be0ecc2d68f63abedcfcaa3a5c1238",
}
# DuckDB's package for Node.js is the only one in a registry that has all of libduckdb.
LIBRARIES = {
    "1.5.5": ("1.5.5-r.5", "86d2bda909785550e8a14a57a8a4584827aff0e268d8f1a58c3fd48559f7020e"),
}


def unpack_source(version: str, scratch: Path) -> Path:
    (scratch / "wanted.txt").write_text(f"duckdb=={version} --hash=sha256:{SOURCES[version]}")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    download += ["--no-binary", "duckdb", "--require-hashes", "--requirement", "wanted.txt"]
    subprocess.run(download, cwd=scratch, check=True)
    with tarfile.open(scratch / f"duckdb-{version}.tar.gz") as archive:
        archive.extractall(scratch, filter="data")
    return scratch / f"duckdb-{version}/external/duckdb"


def unpack_library(release: str, sha256: str, scratch: Path) -> Path:
    package = f"@duckdb/node-bindings-linux-x64@{release}"
    subprocess.run(["npm", "pack", "--loglevel=error", package], cwd=scratch, check=True)
    (file,) = scratch.glob("*.tgz")
    if hashlib.sha256(file.read_bytes()).hexdigest() != sha256:
        sys.exit(f"{package} has another checksum than {sha256}")
    with tarfile.open(file) as archive:
        archive.extract("package/libduckdb.so", scratch, filter="data")
    return scratch / "package"


def main(version: str, target: Path) -> None:
    if version not in SOURCES:
        sys.exit(f"Scoter builds with DuckDB {' and '.join(SOURCES)}, not with {version}")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        source = unpack_source(version, Path(folder))
        if version in LIBRARIES:
            unpack_library(*LIBRARIES[version], Path(folder)).rename(source / "lib")
        source.rename(target)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
