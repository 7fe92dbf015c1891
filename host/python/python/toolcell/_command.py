"""The `toolcell` command."""

import os
import signal
import sys

from . import _toolcell


def main() -> int:
    # Python's own handler would keep Ctrl-C until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    script = os.path.abspath(sys.argv[0])
    if sys.platform == "win32":
        script = script.removesuffix(".exe") + ".exe"
    return _toolcell.run_command(script, sys.argv)
