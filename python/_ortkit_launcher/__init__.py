"""Starts the `ortkit` command. It is apart from the `ortkit` package so as not to wait for NumPy's import."""

import os
import signal
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

SITE = Path(__file__).absolute().parent.parent
COMMAND = SITE / "ortkit" / "bin" / ("ortkit.exe" if sys.platform == "win32" else "ortkit")


def announce_packages() -> None:
    """Tells the library where this interpreter's packages are, which it could otherwise only guess."""
    # This neither imports it, nor heeds a stand-in in sys.modules.
    spec = PathFinder.find_spec("onnxruntime")
    found = [Path(folder).absolute().parent for folder in (spec and spec.submodule_search_locations) or []]
    folders = dict.fromkeys(map(str, [*found, SITE, sysconfig.get_path("platlib")]))
    value = os.pathsep.join(folders)
    if os.environ.get("ORTKIT_PYTHON_PATH") != value:
        os.environ["ORTKIT_PYTHON_PATH"] = value


def main() -> int:
    announce_packages()
    arguments = [str(COMMAND), *sys.argv[1:]]
    if sys.platform == "win32":  # which has no exec
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the command gets Ctrl-C too, and answers it
        return subprocess.call(arguments)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which exec would hand on
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, arguments)
