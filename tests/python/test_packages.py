"""Each package is installed elsewhere, and run with the checkout and the build tree out of reach."""

import json
import shutil
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import pytest

Run = Callable[..., subprocess.CompletedProcess[str]]
FINDING = "error[kernel-out-of-bounds] kernel weigh writes 16 bytes at weights[2047]"

SUITE = """
import numpy as np
import pyopencl as cl
import pytest

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
fill = cl.Program(context, "kernel void fill(global int* a) { a[get_global_id(0)] = 1; }").build().fill

@pytest.mark.parametrize("items", [4, 5, 3, 6])
def test_fill(items):
    buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 16)
    fill(queue, (items,), None, buffer)
"""


def must(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, cwd=cwd, check=True)


@pytest.fixture
def run(root: Path, build: Path, tmp_path: Path) -> Run:
    shutil.copytree(root / "samples/python", tmp_path, dirs_exist_ok=True)

    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$0" && shift && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, root, build]
    if subprocess.run([*wrapper, "true"], check=False).returncode:
        warnings.warn("this system allows no user namespace, so the checkout stays visible", stacklevel=1)
        wrapper = []

    def hidden(*command: str | Path) -> subprocess.CompletedProcess[str]:
        cache = f"XDG_CACHE_HOME={tmp_path}/cache"
        return subprocess.run(
            [*wrapper, "env", cache, *command], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    return hidden


@pytest.fixture(scope="session")
def packages(build: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("packages")
    must("cpack", "-B", folder, cwd=build)
    return folder


@pytest.fixture(scope="session")
def repository(root: Path, tmp_path_factory: pytest.TempPathFactory) -> str:
    """A URL of the working tree as one commit, which lets pip build it once and keep the wheel."""
    folder = tmp_path_factory.mktemp("repository")
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        f"--git-dir={folder}",
        f"--work-tree={root}",
    ]
    must("git", "init", "--quiet", "--bare", folder)
    must(*git, "add", "--all", cwd=root)
    must(*git, "commit", "--quiet", "--message=snapshot")
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    return f"git+file://{folder}@{commit}#egg=clsan"


@pytest.fixture(scope="session")
def pip_cache(tmp_path_factory: pytest.TempPathFactory) -> str:
    return f"--cache-dir={tmp_path_factory.mktemp('pip')}"


@pytest.fixture(scope="session")
def from_git(repository: str, pip_cache: str, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """With the distribution's pyopencl and pytest."""
    folder = tmp_path_factory.mktemp("from_git")
    must(sys.executable, "-m", "venv", "--system-site-packages", folder)
    must(folder / "bin/pip", "install", "--quiet", pip_cache, repository)
    return folder / "bin"


@pytest.fixture(scope="session")
def from_wheel(repository: str, pip_cache: str, from_git: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """With PyPI's pyopencl and pytest."""
    folder = tmp_path_factory.mktemp("from_wheel")
    must(from_git / "pip", "wheel", "--quiet", pip_cache, f"--wheel-dir={folder}", repository)
    must(sys.executable, "-m", "venv", folder)
    must(folder / "bin/pip", "install", "--quiet", *folder.glob("clsan-*.whl"), "pyopencl", "pytest", "sarif-pydantic")
    return folder / "bin"


@pytest.fixture(params=["from_git", "from_wheel"])
def installed(request: pytest.FixtureRequest) -> Path:
    return request.getfixturevalue(request.param)


def test_tarball(packages: Path, run: Run, tmp_path: Path) -> None:
    (tarball,) = packages.glob("*.tar.xz")
    assert tarball.stat().st_size < 30_000_000
    prefix = tmp_path / "moved here"
    prefix.mkdir()
    must("tar", "-xf", tarball, "--strip-components=1", "-C", prefix)
    done = run(prefix / "bin/clsan", "--checks=all", sys.executable, "short_last_element.py")
    assert (done.returncode, FINDING in done.stderr) == (1, True), done.stderr
    libraries = run("ldd", prefix / "lib/libclsan.so", prefix / "lib/clsan/clsan-analyzer").stdout
    assert (prefix / "lib/clsan/clsan-builder").is_file()
    assert (prefix / "lib/clsan/libclsan-rehearsal.so").is_file()
    assert "LLVM" not in libraries
    assert f"libdw.so.1 => {prefix}" in libraries


def test_deb_serves_a_cmake_project(packages: Path, run: Run, tmp_path: Path) -> None:
    must("dpkg", "--extract", *packages.glob("*.deb"), tmp_path)
    (tmp_path / "main.c").write_text("#include <clsan/clsan.h>\nint main(void) { return !clsan_is_active(); }\n")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(OpenCL REQUIRED)
        find_package(clsan REQUIRED)
        add_executable(main main.c)
        target_compile_options(main PRIVATE -std=c99 -Wall -Wextra -pedantic -Werror -DCL_TARGET_OPENCL_VERSION=120)
        target_link_libraries(main clsan::header OpenCL::OpenCL)
        enable_testing()
        add_test(NAME checked COMMAND clsan::clsan $<TARGET_FILE:main>)
    """)
    done = run("sh", "-c", "cmake -B out -DCMAKE_PREFIX_PATH=$PWD/usr && cmake --build out && ctest --test-dir out")
    assert done.returncode == 0, done.stdout + done.stderr
    assert run("out/main").returncode == 1


def test_command(installed: Path, run: Run) -> None:
    done = run(installed / "clsan", installed / "python", "short_last_element.py")
    assert (done.returncode, FINDING in done.stderr) == (1, True), done.stderr


def test_enable(installed: Path, run: Run) -> None:
    done = run(
        installed / "python", "-c", "import pyopencl, clsan; clsan.enable(checks='all'); import short_last_element"
    )
    assert FINDING in done.stderr
    late = run(installed / "python", "-c", "import sample, clsan; clsan.enable()")
    assert "RuntimeError: clsan's layer did not load" in late.stderr


def test_pytest_fails_each_guilty_test(installed: Path, run: Run, tmp_path: Path) -> None:
    (tmp_path / "test_suite.py").write_text(SUITE)
    output = run(installed / "python", "-m", "pytest", "--clsan", "-rf", "test_suite.py").stdout
    assert "2 failed, 2 passed" in output
    assert "FAILED test_suite.py::test_fill[5]" in output
    assert "FAILED test_suite.py::test_fill[6]" in output
    assert "a[get_global_id(0)] = 1" in output

    (tmp_path / "test_idle.py").write_text("def test_nothing(): assert True")
    assert run(installed / "python", "-m", "pytest", "test_idle.py").returncode == 0
    assert run(installed / "python", "-m", "pytest", "--clsan", "test_idle.py").returncode == 1


def test_sarif_passes_an_independent_validator(from_wheel: Path, run: Run, tmp_path: Path) -> None:
    run(from_wheel / "clsan", "--sarif=out.sarif", from_wheel / "python", "short_last_element.py")
    done = run(
        from_wheel / "python", "-c", "import sarif_pydantic as s; s.Sarif.model_validate_json(open('out.sarif').read())"
    )
    assert done.returncode == 0, done.stderr
    (result,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "short_last_element.py"
