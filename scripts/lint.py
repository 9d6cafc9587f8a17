"""Runs the formatters, the linters and the type checker. `./dev lint` calls this."""

import argparse
import subprocess
import sys
from pathlib import Path

from clang_tidy import ROOT, tidy_all


def files(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def passes(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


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
        passes("shellcheck", "--external-sources", "dev", ".ci/run", *files("*.sh")),
    ]
    sources = [ROOT / name for name in files("*.cpp")]
    return all(quick) and tidy_all(sources, options.build, options.cache / "clang-tidy")


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
