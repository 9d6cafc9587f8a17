"""Reads the files of cases. docs/testing.md has their format."""

import re

HEADER = re.compile(r"^-- (tables|session|source|mirror|query)\b(.*)$", re.MULTILINE)


def sections(path, wanted):
    """For each section of this kind, the words after its name, and its SQL."""
    parts = HEADER.split(path.read_text(encoding="utf-8"))[1:]
    found = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [(words.split(), sql.strip()) for kind, words, sql in found if kind == wanted]
