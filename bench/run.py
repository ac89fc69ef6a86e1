#!/usr/bin/env python3
"""Times clsan against the bare driver, and against any other layer or wrapper, in one interleaved run.

The driver is the first that the environment selects. `noise` is a layer that only passes calls on.
All but the sections on calls run on one core: where the scheduler puts a driver's threads can change a time
severalfold.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Figures = dict[str, float]


@dataclass
class Variant:
    name: str
    environment: dict[str, str] = field(default_factory=dict)
    wrapper: list[str] = field(default_factory=list)
    only: str = ""  # A benchmark filter, for a variant that is too slow for the rest.

    def run(self, command: list[str], **more: str) -> str:
        environment = {**os.environ, **self.environment, **more}
        done = subprocess.run([*self.wrapper, *command], env=environment, capture_output=True, text=True, check=False)
        if done.returncode or "not checked" in done.stderr or "error[" in done.stderr:
            print(f"{self.name}: {done.stderr[-2000:]}", file=sys.stderr)
        return done.stdout


def parse(output: str) -> Figures:
    figures = {}
    for entry in json.loads(output or "{}").get("benchmarks", []):
        suffixes = ("real_time", "manual_time", "iterations:", "threads:1")
        name = "/".join(part for part in entry["name"].split("/") if not part.startswith(suffixes))
        timed_by_clock = "_time" in entry["name"] or "cpu_time" not in entry
        figures[name] = entry.get("bytes", entry["real_time" if timed_by_clock else "cpu_time"])
    return figures


def time_native(variant: Variant, args: argparse.Namespace, section: str) -> Figures:
    if variant.only and section != "kernel":
        return {}
    chosen = f"^{section}/{variant.only or args.filter}"
    flags = [f"--benchmark_filter={chosen}", "--benchmark_format=json", f"--benchmark_min_time={args.seconds}"]
    return parse(variant.run([str(args.build / "bin/clsan-bench"), *flags]))


def time_python(variant: Variant, args: argparse.Namespace, _: str) -> Figures:
    return (
        {}
        if variant.only
        else parse(
            variant.run([args.python, str(Path(__file__).with_name("pyopencl_calls.py"))], PYOPENCL_NO_CACHE="1")
        )
    )


def time_scripts(variant: Variant, args: argparse.Namespace, _: str) -> Figures:
    """Runs each script with all caches empty, and then again. Some fill theirs only on the second run."""
    figures = {}
    for script in [] if variant.only else args.scripts:
        times = []
        with tempfile.TemporaryDirectory() as cache:
            for _run in range(9):
                start = time.perf_counter()
                variant.run(
                    ["bash", str(script)], APP_CACHE=cache, XDG_CACHE_HOME=cache, POCL_CACHE_DIR=f"{cache}/pocl"
                )
                times.append((time.perf_counter() - start) * 1e9)
        figures[f"scripts/{script.stem}/cold"] = times[0]
        figures[f"scripts/{script.stem}/warm"] = statistics.median(times[2:])
    return figures


def peak_memory(variant: Variant, args: argparse.Namespace, section: str) -> Figures:
    figures = time_native(variant, args, section)
    if figures:
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [
            sys.executable,
            "-c",
            measure,
            str(args.build / "bin/clsan-bench"),
            "--benchmark_filter=twin_and_finish",
        ]
        variant.run(command)
        figures["memory/peak_resident"] = int(variant.run(command)) * 1024
    return figures


SECTIONS: dict[str, Callable[[Variant, argparse.Namespace, str], Figures]] = {
    "kernel": time_native,
    "call": time_native,
    "crowd": time_native,
    "build": time_native,
    "memory": peak_memory,
    "pyopencl": time_python,
    "scripts": time_scripts,
}


def amount(value: float, section: str) -> str:
    units = ("B", "kB", "MB", "GB") if section == "memory" else ("ns", "us", "ms", "s")
    power = sum(abs(value) >= 1000**step for step in (1, 2, 3))
    return f"{value / 1000**power:.3g} {units[power]}"


def print_table(section: str, results: dict[str, Figures]) -> None:
    bare = results.pop("bare")
    results = {name: figures for name, figures in results.items() if figures}
    by_difference = section in ("call", "crowd", "memory")
    print(f"\n| {section} | bare | " + " | ".join(results) + " |\n" + "|---" * (len(results) + 2) + "|")
    for name, base in bare.items():
        cells = [
            ""
            if name not in figures
            else amount(figures[name] - base, section) + " more"
            if by_difference
            else f"{figures[name] / base:.2f}"
            for figures in results.values()
        ]
        print(f"| {name.partition('/')[2]} | {amount(base, section)} | " + " | ".join(cells) + " |")
    if section == "kernel":
        ratios = [
            [value / bare[name] for name, value in figures.items() if name in bare] for figures in results.values()
        ]
        print("| geometric mean | | " + " | ".join(f"{statistics.geometric_mean(own):.2f}" for own in ratios) + " |")
        print("| worst | | " + " | ".join(f"{max(own):.2f}" for own in ratios) + " |", flush=True)


def variants_of(args: argparse.Namespace) -> list[Variant]:
    layer = {"OPENCL_LAYERS": str(args.build / "lib/libclsan.so")}
    variants = [
        Variant("bare"),
        Variant("noise", {"OPENCL_LAYERS": str(args.build / "lib/libclsan-meddler.so")}),
        Variant("clsan", layer),
    ]
    variants += [Variant(options, {**layer, "CLSAN_OPTIONS": options}) for options in args.options]
    variants += [Variant(Path(other).stem, {"OPENCL_LAYERS": other}) for other in args.layer]
    variants += [Variant(wrapper.split()[0], wrapper=shlex.split(wrapper), only=".*small") for wrapper in args.wrapper]
    if shutil.which("oclgrind") and not args.no_oclgrind:
        variants.append(Variant("Oclgrind", wrapper=["oclgrind"], only=".*small"))
        if "checks=all" in args.options:
            variants.append(
                Variant("Oclgrind, all checks", wrapper=["oclgrind", "--data-races", "--uninitialized"], only=".*small")
            )
    return variants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default="build")
    parser.add_argument("--options", action="append", default=[], help="also time clsan with these CLSAN_OPTIONS")
    parser.add_argument("--layer", action="append", default=[], help="also time this layer")
    parser.add_argument("--wrapper", action="append", default=[], help="also time the small kernels under this command")
    parser.add_argument("--no-oclgrind", action="store_true", help="leave out Oclgrind, which is timed where installed")
    parser.add_argument(
        "--scripts", nargs="*", type=Path, default=[], help="shell scripts to time, with cold and warm caches"
    )
    parser.add_argument("--python", default="/usr/bin/python3", help="an interpreter that has pyopencl")
    parser.add_argument("--filter", default="", help="a regular expression for the rest of a benchmark's name")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the median of this many")
    parser.add_argument("--seconds", type=float, default=0.05, help="how long one measurement runs at least")
    args = parser.parse_args()

    variants = variants_of(args)
    cores = os.sched_getaffinity(0)
    for section in args.sections:
        os.sched_setaffinity(0, cores if section in ("call", "crowd") else {max(cores)})
        samples: dict[str, dict[str, list[float]]] = {variant.name: defaultdict(list) for variant in variants}
        for round_number in range(args.rounds):
            first = round_number % len(variants)
            for variant in variants[first:] + variants[:first]:
                if variant.only and round_number:
                    continue
                for name, value in SECTIONS[section](variant, args, section).items():
                    samples[variant.name][name].append(value)
        if samples["bare"]:
            print_table(
                section,
                {
                    own: {name: statistics.median(values) for name, values in figures.items()}
                    for own, figures in samples.items()
                },
            )


if __name__ == "__main__":
    main()
