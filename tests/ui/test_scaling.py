import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# They read pixels off the screen and place the mouse by image coordinates.
PIXEL_EXACT = "prone_non_square or crosshair_links or move_resize or fits_a_small_screen"


@pytest.mark.parametrize("factor", ["1.5", "2"])
def test_the_window_is_right_on_a_scaled_screen(factor, tmp_path):
    screen = {
        "name": "large",
        "x": 0,
        "y": 0,
        "width": 3840,
        "height": 2160,
        "logicalDpi": 96,
        "logicalBaseDpi": 96,
    }
    (tmp_path / "screens.json").write_text(json.dumps({"screens": [screen]}))
    settings = {"QT_SCALE_FACTOR": factor, "QT_QPA_PLATFORM": "offscreen:configfile=screens.json"}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).parent,
        "-k",
        PIXEL_EXACT,
    ]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "4 passed" in result.stdout
