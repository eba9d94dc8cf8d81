"""Timing whole processes, and the table of their medians."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

ROUNDS = 21
SLOW_ROUNDS = 3
PLANSYNC = os.path.join(os.path.dirname(sys.executable), "plansync")
BASELINE = "the four imports"


class Sample(NamedTuple):
    seconds: float
    peak_mib: float


@dataclass
class Row:
    name: str
    measure: Callable[[int], Sample]  # Takes the round's number.
    target: float | None = None
    against: str = BASELINE
    rounds: int = ROUNDS
    results: int = 1  # The time is divided by this.
    needs_warming: bool = True
    samples: list = field(default_factory=list)

    @property
    def seconds(self):
        return median(sample.seconds for sample in self.samples) / self.results


def timed(command, folder, text="", exit_code=0):
    with tempfile.TemporaryFile() as given:
        given.write(text.encode())
        given.seek(0)
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=folder, stdin=given, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if os.waitstatus_to_exitcode(status) != exit_code:
        raise SystemExit(f"{command} failed in {folder}")
    return Sample(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def shell(script, folder):
    return timed(["sh", "-c", script], folder)


def measure_in_turns(rows):
    for turn in range(ROUNDS + 1):
        for row in rows:
            if turn == 0 and row.needs_warming:
                row.measure(turn)
            elif turn and turn % (ROUNDS // row.rounds) == 0:
                row.samples.append(row.measure(turn))


def print_table(rows):
    seconds = {row.name: row.seconds for row in rows}
    print("| Work | ms | Ratio | To | Target | MiB |\n|---|--:|--:|---|--:|--:|")
    for row in rows:
        ratio = row.seconds / seconds[row.against]
        against = "baseline" if row.against == BASELINE else row.against
        target = f"{row.target:g}" if row.target else ""
        if row.target and ratio > row.target:
            target += " (missed)"
        peak = max(sample.peak_mib for sample in row.samples)
        cells = [
            row.name,
            f"{row.seconds * 1000:,.0f}",
            f"{ratio:.2f}",
            against,
            target,
            f"{peak:.0f}",
        ]
        print(f"| {' | '.join(cells)} |")
