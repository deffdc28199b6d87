"""The tests' kills and damaged files, at full length."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.damage import damage_copies
from tests.samples import write_stack


def run(data: Path):
    with tempfile.TemporaryDirectory() as temporary:
        root, start = Path(temporary), time.perf_counter()
        outcomes, wrong = damage_copies(root / "damaged", 2000, seed=1)
        print(
            f"2,000 damaged copies in {time.perf_counter() - start:.0f} s: {dict(outcomes)}",
            *wrong,
            sep="\n",
            flush=True,
        )
        write_stack(root / "scan", [0, 2, 4])
        command = [sys.executable, "-m", "tests.ui.random_edits", root / "scan", root / "home", "200"]
        quiet = os.environ | {"QT_LOGGING_RULES": "default.warning=false"}
        subprocess.run(command, check=True, env=quiet)
