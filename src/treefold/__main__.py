"""`python -m treefold` is the `treefold` command."""

import sys

from treefold.cli import main

if __name__ == "__main__":
    sys.exit(main())
