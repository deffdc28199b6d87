import os
import subprocess
import sys

import pytest

from viewer.errors import InputError
from viewer.render import system_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks Qt's libraries")


@pytest.mark.parametrize(
    ("release", "line"),
    [
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "sudo apt-get install libxcb-cursor0"),
        ({"ID": "fedora"}, "sudo dnf install 'libxcb-cursor.so.0()(64bit)'"),
        ({"ID": "manjaro", "ID_LIKE": "arch"}, "sudo pacman -S xcb-util-cursor"),
    ],
)
def test_a_missing_library_gives_the_line_that_installs_it(monkeypatch, release, line):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr(system_libraries, "_loads", lambda library: "cursor" not in library)
    monkeypatch.setattr(system_libraries.platform, "freedesktop_os_release", lambda: release)
    system_libraries.check_qt_can_start(window=False)
    with pytest.raises(InputError) as refusal:
        system_libraries.check_qt_can_start(window=True)
    assert line in str(refusal.value)


@pytest.mark.parametrize("settings", [{}, {"QT_QPA_PLATFORM": "no-such-platform"}])
def test_without_a_display_there_is_a_message_and_no_abort(settings):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden} | settings
    result = subprocess.run([sys.executable, "-m", "viewer"], env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "display" in result.stderr or "Install with" in result.stderr
