"""Each sample breaks the rule that its first line names, and its mended form none."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


def findings(build: Path, folder: Path, *command: str | Path) -> tuple[int, list[dict]]:
    log = folder / "log.json"
    log.unlink(missing_ok=True)
    status = subprocess.run([build / "bin/clsan", f"--json={log}", *command], check=False).returncode
    return status, [record for record in map(json.loads, log.read_text().splitlines()) if "rule" in record]


@pytest.mark.parametrize(
    "sample", [path for path in SAMPLES.glob("*/*.[cp][cy]") if path.stem != "sample"], ids=lambda path: path.stem
)
def test_sample(sample: Path, build: Path, tmp_path: Path) -> None:
    rule = re.findall(r"[a-z-]+(?=:)", sample.read_text())[0]
    command = [sys.executable, sample] if sample.suffix == ".py" else [build / "samples" / sample.stem]
    assert findings(build, tmp_path, *command, "fixed") == (0, [])

    status, found = findings(build, tmp_path, *command)
    assert status == 1
    assert {finding["rule"] for finding in found} == {rule}
    first_frame = found[0]["stack"][0]
    assert Path(first_frame["file"]).name == sample.name
    assert first_frame["line"] > 1


def test_second_run_checks_pyopencls_cached_binary(build: Path, tmp_path: Path) -> None:
    environment = {"XDG_CACHE_HOME": str(tmp_path), "OPENCL_LAYERS": str(build / "lib/libclsan.so")}
    command = ["env", *(f"{key}={value}" for key, value in environment.items()), sys.executable]
    for _ in range(2):
        done = subprocess.run(
            [*command, SAMPLES / "python/short_last_element.py"], capture_output=True, text=True, check=True
        )
        assert "1 error, 0 warnings; 1 launch checked, 0 unchecked" in done.stderr
