"""The `haversack` command."""

import sys

from ._native import run_command


def main() -> None:
    sys.exit(run_command(["haversack", *sys.argv[1:]], [sys.executable, "-m", "haversack"]))


if __name__ == "__main__":
    main()
