"""The `scoter` command of the wheel. It becomes the real one, without importing the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("scoter") / "_prefix/bin/scoter"
    words = sys.argv[1:]
    if words[:1] == ["worker"]:
        words = [f"--python={sys.executable}" if word == "--python" else word for word in words]
    if words[:1] == ["shell"]:  # DuckDB's lies beside this command
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.argv[0]).parent), *os.get_exec_path()])
    os.execv(program, [program, *words])
