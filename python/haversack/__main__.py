"""The `haversack` command."""

import os
import sys

from ._native import run_command


def main() -> None:
    # Without a display, Mesa's device-selection layer only prints errors, so turn it off.
    if "XDG_RUNTIME_DIR" not in os.environ:
        os.environ.setdefault("NODEVICE_SELECT", "1")
    sys.exit(run_command(["haversack", *sys.argv[1:]], [sys.executable, "-m", "haversack"]))


if __name__ == "__main__":
    main()
