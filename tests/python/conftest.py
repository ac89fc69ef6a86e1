import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root() -> Path:
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build(root: Path) -> Path:
    return Path(os.environ.get("CLSAN_BUILD", root / "build"))
