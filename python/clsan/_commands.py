"""The console scripts, which hand over to the native commands."""

import os
import signal
import sys

from clsan._layer import ROOT


def _become(name: str) -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(ROOT / "bin" / name, [name, *sys.argv[1:]])


def launcher() -> None:
    _become("clsan")


def selftest() -> None:
    _become("clsan-selftest")
