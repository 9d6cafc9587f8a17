"""Runs the formatters, the linters and the type checker. `./dev lint` calls this."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OWN_INCLUDE = re.compile(r'^#include (?:"(.+)"|<(scoter/.+)>)', re.MULTILINE)
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests"]


def files(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def passes(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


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


def precompile(header: Path, command: str, folder: Path) -> Path:
    """Parsing DuckDB's headers would take most of each file's time."""
    compiled = folder / "duckdb.pch"
    flags = [flag for flag in clang_flags(command) if not flag.startswith("-D")]
    subprocess.run(
        [
            "clang",
            "--no-default-config",
            "-xc++-header",
            "-DNDEBUG",
            "-fpch-instantiate-templates",
            *flags,
            header,
            "-o",
            compiled,
        ],
        check=True,
    )
    return compiled


def tidy(source: Path, command: str, cache: Path, precompiled: Path) -> bool:
    """Remembers each pass by content. Other headers are pinned by the environments' files."""
    flags = clang_flags(command)
    digest = hashlib.sha256(" ".join(flags).replace(str(ROOT), "").encode())
    for path in sorted(with_own_headers(source, {ROOT / ".clang-tidy", *ROOT.glob("env*.yml")})):
        digest.update(path.read_bytes())
    passed = cache / digest.hexdigest()
    if not passed.exists():
        tool = [
            "clang-tidy",
            "--quiet",
            str(source),
            "--",
            *flags,
            "-include-pch",
            str(precompiled),
        ]
        done = subprocess.run(tool, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, flush=True)
            return False
        passed.touch()
    return True


def tidy_all(build: Path, cache: Path) -> bool:
    cache.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    sources = [ROOT / name for name in files("*.cpp")]
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(os.process_cpu_count()) as threads,
    ):
        header = precompile(
            ROOT / "include/scoter/duckdb.hpp", commands[ROOT / "src/planner/rules/rules.cpp"], Path(folder)
        )
        results = list(
            threads.map(lambda source: tidy(source, commands[source], cache, header), sources)
        )
    return all(results)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--fix", action="store_true", help="format, and fix what ruff can")
    options = parser.parse_args()
    format_mode = ["-i"] if options.fix else ["--dry-run", "--Werror"]
    quick = [
        passes("clang-format", *format_mode, *files("*.cpp", "*.hpp")),
        passes("ruff", "format", "--no-cache", "--quiet", *([] if options.fix else ["--diff"])),
        passes("ruff", "check", "--no-cache", "--quiet", *(["--fix"] if options.fix else [])),
        passes(
            "mypy",
            "--no-error-summary",
            f"--cache-dir={options.cache / 'mypy'}",
            f"--python-executable={sys.executable}",
        ),
        passes("shellcheck", "dev", ".ci/run", "scripts/debian_servers.sh"),
    ]
    return all(quick) and tidy_all(options.build, options.cache / "clang-tidy")


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
