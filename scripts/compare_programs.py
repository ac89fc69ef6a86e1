#!/usr/bin/env python3
"""Runs other people's programs with and without the layer, and compares their verdicts.

By default: all of piglit's OpenCL tests, clinfo, clpeak and hashcat's self-test, where installed.
It fails on an error in clinfo or clpeak (the others have true faults); on an audit-mismatch in any;
if a verdict gets worse; if under 99% of launches from source are checked; or if rules explain
under 95% of the calls that piglit's API tests get rejected.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PIGLIT = next(Path("/usr/lib").glob("*/piglit"), Path("/usr/lib/piglit"))
# It asks for 8 bytes of local memory, and reads back what it stored beyond them.
NEEDS_OVERRUN = "/atomic_int64_cmpxchg-local.cl"


@dataclass
class Program:
    name: str
    command: list[str | Path]
    verdict: Callable[[str], str]


def piglit_verdict(output: str) -> str:
    return " ".join(re.findall(r'^PIGLIT: \{"result": "(\w+)"', output, re.MULTILINE)) or "crash"


def programs(scripts: list[Path]) -> Iterator[Program]:
    for binary in sorted(PIGLIT.glob("bin/cl-*")):
        if binary.name != "cl-program-tester":
            yield Program(f"piglit/{binary.name}", [binary], piglit_verdict)
    for test in sorted(PIGLIT.glob("*tests/cl/**/*")):
        if test.suffix in (".cl", ".program_test"):
            yield Program(
                f"piglit/{test.relative_to(PIGLIT)}", [PIGLIT / "bin/cl-program-tester", test], piglit_verdict
            )
    for script in scripts:
        yield Program(script.name, ["bash", script], lambda output: output.strip().rpartition("\n")[2])
    # The MD5 of "clsan". hashcat tests its kernel before it starts.
    hashcat = "hashcat --force --quiet --potfile-disable -D1,2 -m0 -a3 222104c57d5689d350deaac6fc2986c2 cls?l?l"
    others = [
        Program(
            "clinfo",
            ["clinfo"],
            lambda output: re.sub(r".*(Global memory size|Max memory alloc|Max size for).*", "", output),
        ),
        Program("clpeak", ["clpeak"], lambda output: re.sub(r"[\d.]+ *", "", output)),
        Program("hashcat", [*hashcat.split()], str.strip),
    ]
    yield from (program for program in others if shutil.which(program.command[0]))


def run(program: Program, timeout: float, **environment: str) -> str:
    try:
        variables = {**os.environ, "PIGLIT_SOURCE_DIR": str(PIGLIT), **environment}
        done = subprocess.run(program.command, env=variables, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return "timeout"
    return program.verdict(done.stdout.decode(errors="replace"))


def compare(program: Program, args: argparse.Namespace) -> tuple[str, str, list[dict[str, Any]]]:
    with tempfile.NamedTemporaryFile() as log:
        layer = {
            "OPENCL_LAYERS": str(args.build / "lib/libclsan.so"),
            "CLSAN_OPTIONS": f"{args.options}:notes=1:json={log.name}",
        }
        checked = run(program, args.timeout, **layer)
        records = [json.loads(line) for line in log]
    # A test that passes under the layer cannot have been better without it.
    return checked if checked == "pass" else run(program, args.timeout), checked, records


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default="build")
    parser.add_argument("--match", default="", help="only programs whose name holds this regular expression")
    parser.add_argument("--scripts", nargs="*", type=Path, default=[], help="scripts that print a checksum last")
    parser.add_argument("--options", default="", help="CLSAN_OPTIONS")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one run")
    args = parser.parse_args()

    chosen = [program for program in programs(args.scripts) if re.search(args.match, program.name)]
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for program, (bare, checked, records) in zip(
            chosen, pool.map(lambda own: compare(own, args), chosen), strict=True
        ):
            if bare != checked:
                totals["worse"] += bare not in ("crash", "fail", "timeout") and not program.name.endswith(NEEDS_OVERRUN)
                print(f"{program.name}: {bare[:200]!r} became {checked[:200]!r}")
            # These make bad calls on purpose.
            is_api_test = "cl-api-" in program.name
            for record in records:
                for gap in record.get("summary", {}).get("unchecked", []):
                    totals["unchecked"] += (
                        gap["count"] if gap["unit"] == "launch" and "as a binary" not in gap["reason"] else 0
                    )
                    print(f"{program.name}: not checked: {gap['reason']}")
                totals["launches"] += record.get("summary", {}).get("launches", 0)
                if is_api_test and record.get("rule", "alive-at-exit") != "alive-at-exit":
                    totals["unexplained" if record["rule"] == "driver-error" else "explained"] += 1
                totals["audited"] += record.get("summary", {}).get("launches_audited", 0)
                totals["mismatches"] += record.get("rule") == "audit-mismatch"
                if record.get("rule") in ("driver-error", "audit-mismatch") or (
                    not is_api_test and record.get("severity", "note") != "note"
                ):
                    print(f"{program.name}: {record['rule']}: {record['message']}", flush=True)
                    totals["worse"] += program.name in ("clinfo", "clpeak") and record["severity"] == "error"

    rejected = totals["explained"] + totals["unexplained"]
    print(
        f"{len(chosen)} programs, {totals['worse']} worse; "
        f"{totals['launches']} launches, {totals['unchecked']} unchecked; "
        f"{totals['audited']} audited, {totals['mismatches']} mismatches; "
        f"rules explain {totals['explained']} of {rejected} faulty calls"
    )
    holds = (
        not totals["worse"]
        and not totals["mismatches"]
        and totals["unchecked"] * 100 <= totals["launches"]
        and totals["unexplained"] * 20 <= rejected
    )
    return 0 if chosen and holds else 1


if __name__ == "__main__":
    sys.exit(main())
