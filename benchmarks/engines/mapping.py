"""What the peers of python.py share. Their arguments: files, a NumPy function, and a count."""

import json
import sys
import time
from collections.abc import Callable

import numpy

FILES = sys.argv[1]
FUNCTION = eval(sys.argv[2], {"numpy": numpy})


def report(run: Callable[[], float]) -> None:
    seconds = []
    for _ in range(int(sys.argv[3])):
        start = time.perf_counter()
        answer = run()
        seconds.append(time.perf_counter() - start)
    print(json.dumps([seconds, answer]))
