"""Time the kernels and whole evaluations beside plain JAX and NumPy, and check that the answers agree."""

import argparse
import sys

import jax

from courtyard import InputError
from courtyard._internal.validation import MAX_K, validate_integer
from experiments.bench.kernels import MODELS, PLAIN, time_kernels
lazy from experiments.bench.components import time_components

MAX_CANDIDATES = 600_000_000


def report_kernels(launches: int, k: int, seconds: float) -> bool:
    """Print one table, whose ratios are those of its printed times. Return whether all answers agree."""
    timings = time_kernels(launches, k, seconds)
    times = {name: float(f"{timing.nanoseconds_per_candidate:.4g}") for name, timing in timings.items()}
    baseline = min(times[name] for name in PLAIN)
    print(f"\n{f'{launches:,} launches × {k:,} × 81':<32} compile s  ns/candidate  speed-up  × kernel  agrees")
    for name, (compile_seconds, _, agrees) in timings.items():
        model = name.removeprefix("evaluate, ")
        speed_up = f"{baseline / times[name]:.2f}×" if model == name or model in MODELS else ""
        overhead = f"{times[name] / times.get(model, times['simulator']):.2f}×" if model != name else ""
        verdict = {None: "", True: "yes", False: "NO"}[agrees]
        print(f"{name:<32} {compile_seconds:9.2f} {times[name]:13g} {speed_up:>9} {overhead:>9}  {verdict}".rstrip())
    return all(timing.agrees is not False for timing in timings.values())


def report_components(sizes: list[int], k: int) -> None:
    """Print each component's seconds through Python and through the command."""
    headers = (f"{f'{interface} {size:,}':>14}" for interface in ("Python", "command") for size in sizes)
    print(f"{f'Seconds at K={k}':<26}", *headers)
    for name, seconds in time_components(sizes, k):
        print(f"{name:<26}", *(f"{value:14.1f}" for value in seconds), flush=True)


def main() -> None:
    """Run the benchmark that the arguments select."""
    parser = argparse.ArgumentParser(prog="python -m experiments.bench", description=__doc__)
    parser.add_argument("--launches", type=int, nargs="+", default=[60, 1000], help="one table for each (60 1000)")
    parser.add_argument("--k", type=int, default=512, help="candidates per launch (512)")
    parser.add_argument("--seconds", type=float, default=3, help="roughly how long to time each size (3)")
    parser.add_argument("--parts", action="store_true", help="time every estimator, model, planner and score instead")
    arguments = parser.parse_args()
    try:
        k = validate_integer("--k", arguments.k, 1, MAX_K)
        sizes = [validate_integer("--launches", size, 1, MAX_CANDIDATES // k) for size in arguments.launches]
    except InputError as error:
        parser.error(str(error))
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    if arguments.parts:
        report_components(sizes, k)
    elif not all([report_kernels(size, k, arguments.seconds) for size in sizes]):
        sys.exit("The kernels disagree.")


if __name__ == "__main__":
    main()
