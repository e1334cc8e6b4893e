"""`python -m boostviz`."""

import sys

from boostviz.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
