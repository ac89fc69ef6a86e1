"""clsan, the OpenCL sanitizer. Call `clsan.enable()` before the first use of OpenCL."""

import importlib
import importlib.util

from clsan import _layer

__all__ = ["checkpoint", "enable"]


def enable(**options: str | int | bool) -> None:
    """Switches clsan on for this process and its children. The options are those of CLSAN_OPTIONS."""
    if _layer.is_running():
        if options:
            raise RuntimeError(
                "clsan is already running, and reads its options only once; restart Python to change them"
            )
        return
    _layer.prepare_environment(options)
    if importlib.util.find_spec("pyopencl"):
        importlib.import_module("pyopencl").get_platforms()
        if not _layer.is_running():
            raise RuntimeError(_layer.NOT_LOADED)


def checkpoint() -> None:
    """Reports on the launches in flight, and lets findings that were already printed be printed again."""
    _layer.checkpoint()
