"""The default and fast presets beside their peers, for both tasks: `python -m tests.benchmarks`."""

import subprocess
import sys

for name in ("objects", "first_model", "boundaries", "interactive"):
    # A process each, so that one's caches and peak memory do not count against the next.
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
