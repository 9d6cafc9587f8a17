"""No folder includes one that the table in docs/architecture.md doesn't give it."""

import functools
import re

import pytest

from harness.manual import ROOT

SECTION = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
ROWS = {
    folder: re.findall(r"[\w/]+", uses)
    for folder, uses in re.findall(r"^\| `(.*?)` \|.*\|(.*)\|$", SECTION, re.M)
}
SOURCES = sorted(ROOT.glob("src/**/*.[ch]pp"))
# They hold no tests of one folder of src/.
OTHER_TESTS = {"benchmarks", "cli", "deploy", "docs", "examples", "fuzz", "harness", "installs"}
OTHER_TESTS |= {"python", "sql"}


def folder_of(path):
    return str(path.parent.relative_to(ROOT / "src"))


def included_by(source):
    return re.findall(r'^\s*#\s*include\s*["<](.*)[">]', source.read_text(), re.M)


def own_headers(source):
    headers = [
        (base / name).resolve()
        for name in included_by(source)
        for base in (source.parent, ROOT / "src")
    ]
    return {path for path in headers if path.is_file() and path.is_relative_to(ROOT / "src")}


def named(own, name):
    """A name is that of a folder beside or inside this one, or else one from src/ on."""
    beside = [f"{own}/{name}", f"{own.rpartition('/')[0]}/{name}", name]
    return next(folder for folder in beside if folder in ROWS)


@functools.cache
def reach(folder):
    direct = {named(folder, name) for name in ROWS[folder]}
    return direct.union(*map(reach, direct))


@functools.cache
def all_headers(source):
    return own_headers(source).union(*map(all_headers, own_headers(source)))


def test_the_table_has_every_folder():
    assert set(ROWS) == set(map(folder_of, SOURCES))


def test_no_arrow_points_back():
    order = list(ROWS)
    for own, names in ROWS.items():
        assert all(order.index(named(own, name)) < order.index(own) for name in names), own


def test_each_folder_includes_only_what_it_may():
    for source in SOURCES:
        for header in own_headers(source):
            assert folder_of(header) in {folder_of(source), *reach(folder_of(source))}, source


def test_the_head_knows_neither_transport_nor_worker():
    assert not reach("cluster/head") & {"cluster/transport", "cluster/worker", "service"}


@pytest.mark.parametrize("folder", ["server", "session/frames"])
def test_sessions_hide_the_cluster(folder):
    for source in SOURCES:
        if folder_of(source) == folder and source.name != "session.cpp":
            assert not [h for h in all_headers(source) if "cluster" in folder_of(h)], source


@pytest.mark.parametrize(
    ("headers", "folder"),
    [(("arrow/flight", "grpc"), "server"), ("boost/asio/ip", "cluster/transport")],
)
def test_one_folder_has_each_kind_of_socket(headers, folder):
    for source in SOURCES:
        if any(name.startswith(headers) for name in included_by(source)):
            assert folder_of(source) == folder, source


def test_users_could_have_written_the_rules_the_command_and_the_binding():
    for folder in ("include/scoter", "src/planner/rules", "cli", "python"):
        for source in (ROOT / folder).rglob("*.[ch]pp"):
            assert all(h.is_relative_to(ROOT / folder) for h in own_headers(source)), source


def test_tests_mirror_the_sources():
    for test in [*ROOT.glob("tests/**/test_*.py"), *ROOT.glob("tests/**/*_test.cpp")]:
        folder = test.parent.relative_to(ROOT / "tests")
        assert folder.parts[0] in OTHER_TESTS or (ROOT / "src" / folder).is_dir(), test
