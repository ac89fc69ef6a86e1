"""The check of the folders' direction fails where it should."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layout.py"


def check(root: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True, check=False)


def check_file(root: Path, path: str, line: str) -> subprocess.CompletedProcess[str]:
    (root / path).parent.mkdir(parents=True)
    (root / path).write_text(f"// A file.\n{line}\n")
    return check(root)


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("layer/state/a.cc", '#include "layer/hook/call.h"'),
        ("layer/checks/a.cc", '#include "layer/records/records.h"'),
        ("layer/checks/a.cc", '#include "layer/checks/../records/records.h"'),
        ("layer/checks/a.cc", '#include "layer/state/writable.h"'),
        ("layer/checks/a.cc", "const_cast<Memory&>(memory).written = true;"),
        ("layer/hook/a.h", '#include "layer/state/writable.h"'),
        ("layer/launch/capture/a.cc", '#include "layer/launch/enqueue.h"'),
        ("tools/launcher/a.cc", '#include "layer/state/box.h"'),
        ("prover/a.cc", '#include "support/driver/driver.h"'),
        ("layer/launch/a.cc", "#include <unistd.h>"),
    ],
)
def test_names_the_line(tmp_path: Path, path: str, line: str) -> None:
    done = check_file(tmp_path, path, line)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{path}:2: ")


def test_a_new_folder_needs_a_place(tmp_path: Path) -> None:
    assert "has no place" in check_file(tmp_path, "layer/new/a.cc", "").stderr


def test_a_folder_may_include_all_below_it(tmp_path: Path) -> None:
    assert check_file(tmp_path, "layer/launch/a.cc", '#include "support/os/files.h"').returncode == 0
