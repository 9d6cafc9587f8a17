"""Runs clang-tidy on the sources that the build compiles, and in the same groups."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OWN_INCLUDE = re.compile(r'^#include (?:"(.+)"|<(scoter/.+)>)', re.MULTILINE)
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests"]


@dataclass
class Unit:
    """Sources that are compiled together."""

    sources: list[Path]
    flags: list[str]


def units_of(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        sources = [file]
        if file.parent.name == "Unity":
            sources = [*map(Path, re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE))]
        if sources[0].is_relative_to(ROOT) and not sources[0].is_relative_to(build):
            units.append(Unit(sources, clang_flags(entry["command"])))
    return units


def with_own_headers(path: Path, found: set[Path]) -> set[Path]:
    if path not in found:
        found.add(path)
        for quoted, angled in OWN_INCLUDE.findall(path.read_text()):
            for folder in [path.parent, *INCLUDE_FOLDERS]:
                if (header := folder / (quoted or angled)).is_file():
                    with_own_headers(header, found)
    return found


def clang_flags(command: str) -> list[str]:
    """The flags of a GCC command that say what the code means, without its precompiled header."""
    compiler, *words = shlex.split(command)
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Wno-missing-field-initializers"]
    flags += [word for word in words if word.startswith(("-I", "-D", "-isystem/"))]
    flags += [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
    prefix = Path(compiler).parents[1]
    (library,) = prefix.glob("lib/gcc/*/*/include/c++")
    (sysroot,) = prefix.glob("*/sysroot")
    return [
        *flags,
        f"--gcc-install-dir={library.parents[1]}",
        f"--sysroot={sysroot}",
        f"-idirafter{prefix}/include",
    ]


def precompile(unit: Unit, folder: Path) -> Path:
    """Parsing DuckDB's headers would take most of each file's time."""
    compiled = folder / "duckdb.pch"
    flags = [flag for flag in unit.flags if not flag.startswith("-D")]
    subprocess.run(
        [
            "clang",
            "--no-default-config",
            "-xc++-header",
            "-DNDEBUG",
            "-fpch-instantiate-templates",
            *flags,
            ROOT / "include/scoter/duckdb.hpp",
            "-o",
            compiled,
        ],
        check=True,
    )
    return compiled


def concatenate(sources: list[Path], target: Path) -> list[str]:
    """Several checks skip included files, so the sources become one. Gives each line's origin."""
    lines: list[str] = []
    origins = []
    for source in sources:
        included = {line for line in lines if line.startswith("#include")}
        for number, line in enumerate(source.read_text().splitlines(), 1):
            lines.append("" if line in included else line)
            origins.append(f"{source}:{number}")
    target.write_text("\n".join(lines) + "\n")
    return origins


def tidy(unit: Unit, cache: Path, precompiled: Path) -> bool:
    """Remembers each pass by content. Other headers are pinned by the environments' files."""
    inputs = {ROOT / ".clang-tidy", *ROOT.glob("env*.yml")}
    for source in unit.sources:
        with_own_headers(source, inputs)
    digest = hashlib.sha256(" ".join(unit.flags).replace(str(ROOT), "").encode())
    for path in sorted(inputs):
        digest.update(path.read_bytes())
    passed = cache / digest.hexdigest()
    if passed.exists():
        return True
    whole = precompiled.with_name(f"{passed.name}.cpp")
    origins = concatenate(unit.sources, whole)
    tool = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(whole), "--"]
    tool += [*unit.flags, f"-iquote{unit.sources[0].parent}", "-include-pch", str(precompiled)]
    done = subprocess.run(tool, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        passed.touch()
        return True
    place = re.compile(rf"{re.escape(str(whole))}:(\d+)")
    print(place.sub(lambda at: origins[int(at[1]) - 1], done.stdout or done.stderr), flush=True)
    return False


def tidy_all(sources: list[Path], build: Path, cache: Path) -> bool:
    cache.mkdir(parents=True, exist_ok=True)
    units = units_of(build)
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    for source in set(sources).difference(*(unit.sources for unit in units)):
        print(f"{source}: no target of the build has it")
        return False
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(os.process_cpu_count()) as threads,
    ):
        header = precompile(units[0], Path(folder))
        results = list(threads.map(lambda unit: tidy(unit, cache, header), units))
    return all(results)
