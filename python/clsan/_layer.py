"""The native layer inside this package."""

import ctypes
import functools
import os
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).parent
LAYER = ROOT / "lib" / "libclsan.so"
NOT_LOADED = (
    "clsan's layer did not load, so nothing is checked. Either OpenCL was in use before clsan was switched on, "
    "or not used at all, or its loader ignores layers; "
    "running Python under the `clsan` command cures the first and last."
)
_LAYER_INFO_API = 0x7C15


class _Api(ctypes.Structure):
    """The clsan_api of clsan.h."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("set_name", ctypes.c_void_p),
        ("set_callback", ctypes.c_void_p),
        ("set_used_size", ctypes.c_void_p),
        ("checkpoint", ctypes.CFUNCTYPE(None)),
    )


@functools.cache
def _listable_layer() -> str:
    """Loaders split their list at colons, so a folder that has one needs another name."""
    if ":" not in str(LAYER):
        return str(LAYER)
    return f"/proc/{os.getpid()}/fd/{os.open(LAYER.parent, os.O_PATH)}/{LAYER.name}"


def _chosen_layers() -> list[str]:
    """A clsan that the environment already names takes the place of this package's."""
    layers = [layer for layer in os.environ.get("OPENCL_LAYERS", "").split(":") if layer]
    return layers if any(layer.endswith(LAYER.name) for layer in layers) else [_listable_layer(), *layers]


@functools.cache
def _library(path: str) -> ctypes.CDLL:
    return ctypes.CDLL(path)


def _api() -> _Api | None:
    path = next(layer for layer in _chosen_layers() if layer.endswith(LAYER.name))
    api = ctypes.POINTER(_Api)()
    _library(path).clGetLayerInfo(_LAYER_INFO_API, ctypes.c_size_t(ctypes.sizeof(api)), ctypes.byref(api), None)
    return api.contents if api else None


def is_running() -> bool:
    return _api() is not None


def checkpoint() -> None:
    if api := _api():
        api.checkpoint()


def prepare_environment(options: Mapping[str, str | int | bool]) -> None:
    def pair(key: str, value: str | int | bool) -> str:
        text = str(int(value) if isinstance(value, bool) else value).replace("\\", "\\\\").replace('"', '\\"')
        return f'{key}="{text}"'

    pairs = [pair(key, value) for key, value in options.items()]
    # As under the launcher, pyopencl is to rebuild the binaries that it cached without clsan.
    os.environ["CLSAN_OPTIONS"] = ":".join(["rebuild_binaries=1", os.environ.get("CLSAN_OPTIONS", ""), *pairs])
    os.environ["OPENCV_OPENCL_CACHE_CLEANUP"] = "0"
    os.environ["OPENCL_LAYERS"] = ":".join(_chosen_layers())
