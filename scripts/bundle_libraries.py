"""Gives programs their own copies of the libraries that they need from a conda environment."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ENVIRONMENT = Path(sys.prefix)
# Every manylinux system has it, and two copies can't unwind each other's frames.
OF_THE_SYSTEM = {"libgcc_s.so.1"}
NEWEST_GLIBC = (2, 28)
FOOTER_BYTES = 512
# Conda writes the environment's paths into the libraries. OpenSSL trusts both of its places:
# Red Hat's systems have the file, and the others the folder.
SYSTEM_PATHS = {
    b"/ssl/cert.pem": b"/etc/pki/tls/cert.pem",
    b"/ssl/certs": b"/etc/ssl/certs",
    b"/etc": b"/etc",
    b"": b"/nonexistent",
}


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_by(programs: Iterable[Path]) -> dict[str, Path]:
    """The environment's libraries, by the names that they are asked for."""
    listed = re.findall(r"(\S+) => (/\S+)", output("ldd", *programs))
    found = {name: Path(path).resolve() for name, path in listed if name not in OF_THE_SYSTEM}
    return {name: path for name, path in found.items() if path.is_relative_to(ENVIRONMENT)}


def own_name(library: str) -> str:
    """A process loads one library of each name, and other packages have these too."""
    return library.replace(".so", "-scoter.so", 1)


def with_system_paths(content: bytes) -> bytes:
    def shortened(found: re.Match[bytes]) -> bytes:
        text = found[0]
        for ending, place in SYSTEM_PATHS.items():
            text = text.replace(bytes(ENVIRONMENT) + ending, place)
        if len(text) > len(found[0]):
            sys.exit(f"The wheel needs an environment with a longer path than {ENVIRONMENT}")
        return text.ljust(len(found[0]), b"\0")

    return re.sub(re.escape(bytes(ENVIRONMENT)) + rb"[^\0]*", shortened, content)


def without_unique_symbols(library: Path) -> bytes:
    """The loader joins those across all libraries, whatever their names. Two C++ libraries would
    then number their locales' parts against each other."""
    entry_bytes, binding_at, unique, weak = 24, 4, 0xA0, 0x20
    content = bytearray(library.read_bytes())
    sections = output("readelf", "--wide", "--sections", library)
    ((start, size),) = re.findall(r"DYNSYM +\w+ (\w+) (\w+)", sections)
    for at in range(int(start, 16) + binding_at, int(start, 16) + int(size, 16), entry_bytes):
        if content[at] & 0xF0 == unique:
            content[at] += weak - unique
    return bytes(content)


def copy_library(library: Path, target: Path) -> Path:
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(with_system_paths(without_unique_symbols(library)))
    return target


def relink(file: Path, folder: Path, renamed: Iterable[str], *more: str) -> None:
    """Strips a program, and makes it take the renamed libraries from `folder`."""
    footer = file.read_bytes()[-FOOTER_BYTES:] if file.suffix == ".duckdb_extension" else b""
    output("strip", "--strip-unneeded", file)
    needed = set(output("patchelf", "--print-needed", file).split()).intersection(renamed)
    changes = [word for name in needed for word in ("--replace-needed", name, own_name(name))]
    if changes or more:
        output("patchelf", *changes, *more, file)
    place = f"$ORIGIN/{os.path.relpath(folder, file.parent)}"
    output("patchelf", "--force-rpath", "--set-rpath", place, file)
    for version in re.findall(r"GLIBC_(\d+)\.(\d+)", output("readelf", "--version-info", file)):
        if tuple(map(int, version)) > NEWEST_GLIBC:
            sys.exit(f"{file.name} needs glibc {'.'.join(version)}")
    with file.open("ab") as end:
        end.write(footer)


def copy_licences(libraries: Iterable[Path], more_packages: set[str], target: Path) -> None:
    """Those of the packages that hold these files, each into a folder with its version."""
    files = {str(library.relative_to(ENVIRONMENT)) for library in libraries}
    for record in ENVIRONMENT.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if package["name"] not in more_packages and files.isdisjoint(package["files"]):
            continue
        folder = target / f"{package['name']}-{package['version']}"
        unpacked = Path(package["extracted_package_dir"])
        if not unpacked.exists():
            sys.exit(f"{unpacked} is gone, with its licence. Remove {ENVIRONMENT}, and try again")
        if (unpacked / "info/licenses").exists():
            shutil.copytree(unpacked / "info/licenses", folder)
        folder.mkdir(parents=True, exist_ok=True)
        for file in package["files"]:
            if file.startswith("share/licenses/"):
                shutil.copy(ENVIRONMENT / file, folder)
        (folder / "SPDX").write_text(f"{package['license']}\n")
