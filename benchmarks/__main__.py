import argparse
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

NAMES = ("features", "maps", "drag", "loading", "views", "browsing", "abstention", "opacities", "pneumonia")
NAMES += ("study", "outlines", "nodule_models", "growth", "nodule_speed", "pacs")
NAMES += ("launch", "actions", "commands", "robustness")

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(NAMES)}")
parser.add_argument(
    "--data",
    type=Path,
    default=os.environ.get("GROUNDGLASS_DATA", Path(__file__).parents[2] / "shared" / "data"),
    help="the folder of public data; see docs/benchmarks.md",
)
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"there is no benchmark {unknown.pop()}")
if len(options.names) == 1:
    print(f"\n== {options.names[0]} ==", flush=True)
    import_module(f"benchmarks.{options.names[0]}").run(options.data)
else:
    # A process each, so that one's memory and threads do not touch the next.
    for name in options.names or NAMES:
        subprocess.run([sys.executable, "-m", "benchmarks", name, "--data", options.data], check=True)
