"""What the benchmarks share: options, timing of whole processes, and printed rows.

Each bench_*.py has a function of a `Bench`, which it passes to `run_benchmarks`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Peers import onnxruntime directly.
UTTPREP = [sys.executable, "-m", "uttprep"]
_EXCLUDED_VARIABLES = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")

# A child inherits its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: str = ""


class Bench(NamedTuple):
    data: Path
    """Public speech and text."""
    scratch: Path
    kaldi: Path | None
    """A Kaldi checkout, for its scripts."""
    peer_python: str | None
    """A Python that has tests/benchmarks/peers.txt installed."""
    scale: float
    """1 for full size; less for a trial run."""
    repeats: int

    def measure_command(self, argv, *, fresh=(), before=None, cwd=None, env=None, repeats=None):
        """The cheapest of several runs, children included. `fresh` is deleted before each."""
        environment = {
            key: val for key, val in os.environ.items() if key not in _EXCLUDED_VARIABLES
        }
        cost_path = self.scratch / "cost"
        costs = []
        for _ in range(repeats or self.repeats):
            for path in fresh:
                shutil.rmtree(path, ignore_errors=True)
            if before:
                before()
            process = subprocess.run(
                [sys.executable, "-S", "-c", _MEASURE, cost_path, *map(str, argv)],
                cwd=cwd,
                env=environment | (env or {}),
                capture_output=True,
                text=True,
                check=False,
            )
            if process.returncode:
                raise SystemExit(
                    f"{argv} failed:\n{process.stdout[-2000:]}{process.stderr[-2000:]}"
                )
            cpu, wall, kilobytes = map(float, cost_path.read_text().split())
            costs.append(Cost(cpu, wall, kilobytes / 1024, process.stdout))
        return min(costs)._replace(wall=min(cost.wall for cost in costs))

    def scale_count(self, amount):
        return max(1, round(amount * self.scale))


def print_result(label, ours, peer_cpu=None, target=None, note=""):
    """One row: our CPU seconds and peak memory, and the ratio to a peer where there is one."""
    row = f"{label:<56}{ours.cpu:8.2f} s{ours.megabytes:7.0f} MB"
    if peer_cpu:
        ratio = peer_cpu / ours.cpu
        row += f"   peer{peer_cpu:8.2f} s{ratio:7.1f}x"
        if target:
            row += f"  (target {target}x{'' if ratio >= target else ', MISSED'})"
    print(f"{row}  {note}".rstrip(), flush=True)


def run_benchmarks(*benchmarks):
    parser = argparse.ArgumentParser(description="Time uttprep beside its peers.")
    parser.add_argument("--data", type=Path, default=os.environ.get("UTTPREP_TEST_DATA"))
    parser.add_argument("--kaldi", type=Path, help="a Kaldi checkout")
    parser.add_argument("--peer-python", help="a Python with peers.txt installed")
    parser.add_argument("--scale", type=float, default=1.0, help="size of the inputs")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="run only these, such as: text vad")
    args = parser.parse_args()
    if not args.data:
        parser.error("give --data, or set UTTPREP_TEST_DATA")
    for benchmark in benchmarks:
        name = Path(benchmark.__code__.co_filename).stem.removeprefix("bench_")
        if args.only and name not in args.only:
            continue
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="uttprep-bench-") as scratch:
            kaldi = args.kaldi and args.kaldi.resolve()
            arguments = args.data.resolve(), Path(scratch), kaldi, args.peer_python
            benchmark(Bench(*arguments, args.scale, args.repeats))
