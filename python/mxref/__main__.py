"""The `mxref` command."""

import os
import signal
import sys

from mxref import _core


def main() -> int:
    # Python defers the first of these and ignores the second; a command should end on either.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.main([b"mxref", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
