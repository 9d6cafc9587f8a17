"""Makes a wheel that needs nothing but Python, from a finished build."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bundle_libraries as bundle
import duckdb
import nanobind
from scikit_build_core.build import prepare_metadata_for_build_wheel

ROOT = Path(__file__).resolve().parents[1]
PARTS = ROOT / "packaging/wheel"
WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: cp310-abi3-manylinux_2_28_x86_64\n"
EXCEPTIONS = "libscoter-exceptions.so"
COMPILED_IN = {"cli11", "cpp-httplib", "libboost-headers", "nanobind", "nlohmann_json"}
HTTPFS = f"duckdb/extensions/v{duckdb.__version__}/linux_amd64/httpfs.duckdb_extension"


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def build_module(python: Path, prefix: Path, folder: Path) -> Path:
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_C_COMPILER": bundle.ENVIRONMENT / "bin/gcc",
        "CMAKE_CXX_COMPILER": bundle.ENVIRONMENT / "bin/g++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_PREFIX_PATH": f"{prefix};{nanobind.cmake_dir()}",
        "Python_EXECUTABLE": python,
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", PARTS, "-B", folder, "-GNinja", "--fresh", "--log-level=WARNING", *options)
    run("ninja", "--quiet", "-C", folder)
    (module,) = folder.glob("_native.*.so")
    return module


def add_libraries(prefix: Path, modules: list[Path]) -> list[Path]:
    """Gives the files that it has copied."""
    folder = prefix / "lib"
    programs = [prefix / "bin/scoter", folder / "libscoter.so", folder / "libduckdb.so"]
    plugins = list(bundle.ENVIRONMENT.glob("lib/mariadb/plugin/*.so"))
    libraries = bundle.needed_by([*programs[:2], *plugins])
    for name, library in libraries.items():
        copy = bundle.copy_library(library, folder / bundle.own_name(name))
        bundle.relink(copy, folder, libraries, "--set-soname", copy.name)
    programs += [bundle.copy_library(own, folder / "plugin" / own.name) for own in plugins]
    for program in programs:
        bundle.relink(program, folder, libraries)
    for guest in (*modules, folder / "scoter.duckdb_extension"):
        bundle.relink(guest, folder, libraries, "--add-needed", EXCEPTIONS)
    bundle.relink(folder / EXCEPTIONS, folder, ())
    return list(libraries.values())


def add_metadata(tree: Path, libraries: list[Path]) -> None:
    info = tree / prepare_metadata_for_build_wheel(str(tree))
    (info / "WHEEL").write_text(WHEEL)
    (info / "entry_points.txt").write_text("[console_scripts]\nscoter = scoter_command:main\n")
    metadata = (info / "METADATA").read_text()
    shell = f"Requires-Dist: duckdb-cli=={duckdb.__version__}\nRequires-Dist:"
    (info / "METADATA").write_text(metadata.replace("Requires-Dist:", shell, 1))
    licences = info / "licenses"
    bundle.copy_licences(libraries, COMPILED_IN, licences / "bundled")
    shutil.copy(ROOT / "LICENSE", licences)
    source = Path(os.environ["DUCKDB_SOURCE_DIR"])
    for file in (source / "LICENSE", *source.glob("third_party/*/LICENSE*")):
        copy = licences / "bundled" / source.name / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("old_pythons", type=Path, nargs="+", help="those before the stable ABI")
    given = parser.parse_args()
    os.chdir(ROOT)
    work = given.build / "wheel"
    shutil.rmtree(work / "tree", ignore_errors=True)
    package = work / "tree/scoter"
    prefix = package / "_prefix"
    shutil.copytree(ROOT / "python/scoter", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PARTS / "scoter_command.py", package.parent)
    subprocess.check_output(["cmake", "--install", given.build, "--prefix", prefix])
    (prefix / HTTPFS).parent.mkdir(parents=True)
    shutil.copy(bundle.ENVIRONMENT / HTTPFS, prefix / HTTPFS)
    modules = []
    for number, python in enumerate([*given.old_pythons, Path(sys.executable)]):
        module = build_module(python, prefix, work / f"module-{number}")
        modules.append(Path(shutil.copy(module, package)))
    shutil.copy(work / "module-0" / EXCEPTIONS, prefix / "lib")
    for only_to_compile in ("include", "lib/cmake"):
        shutil.rmtree(prefix / only_to_compile)
    add_metadata(package.parent, add_libraries(prefix, modules))
    with tempfile.TemporaryDirectory(dir=work) as folder:
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, package.parent)
        shutil.rmtree(given.output, ignore_errors=True)
        shutil.copytree(folder, given.output)
    given.output.chmod(0o755)


if __name__ == "__main__":
    main()
