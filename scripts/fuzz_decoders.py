"""Fuzzes the decoders of pages and tasks with libFuzzer and ASan. `./dev fuzz` calls this."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clang_tidy import ROOT, units_of

# The target, and what a message passes through. All else comes from the library.
SOURCES = [
    "tests/fuzz/decoders.cpp",
    "src/cluster/worker/task.cpp",
    "src/cluster/transport/compression.cpp",
    "src/execution/exchange/page_codec.cpp",
    "src/base/archive.cpp",
    *(f"src/plan/{name}.cpp" for name in ("checks", "plan", "wire")),
    *(f"src/plan/operators/{name}.cpp" for name in ("aggregate", "join", "usual_answers")),
    "src/sources/files/read/split.cpp",
]
CLANG = [
    "clang",
    "--driver-mode=g++",
    "--no-default-config",
    "-fsanitize=fuzzer,address",
    "-Og",
    "-g1",
    "-DNDEBUG",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("seconds", type=int, nargs="?", default=300)
    options = parser.parse_args()
    folder: Path = options.build / "fuzz"
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    (flags,) = (unit.flags for unit in units_of(options.build) if ROOT / SOURCES[1] in unit.sources)

    def compiled(source: str) -> Path:
        target = folder / f"{Path(source).stem}.o"
        subprocess.run(["ccache", *CLANG, *flags, "-c", ROOT / source, "-o", target], check=True)
        return target

    with ThreadPoolExecutor(os.process_cpu_count()) as threads:
        objects = list(threads.map(compiled, SOURCES))
    folders = [options.build / "lib", Path(sys.prefix, "lib")]
    libraries = [word for path in folders for word in (f"-L{path}", f"-Wl,-rpath,{path}")]
    libraries.append("-Wl,--allow-shlib-undefined")  # those find their own when they are loaded
    link = [
        *CLANG,
        *flags,
        *map(str, objects),
        *libraries,
        "-lscoter",
        "-lduckdb",
        "-larrow",
        "-o",
        "fuzzer",
    ]
    subprocess.run(link, cwd=folder, check=True)
    limits = [f"-max_total_time={options.seconds}", "-timeout=10", "-malloc_limit_mb=512"]
    return subprocess.run(["./fuzzer", *limits, "corpus"], cwd=folder, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
