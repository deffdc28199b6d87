"""Qt aborts when a Linux library is missing. This finds out first, without importing Qt."""

import ctypes
import os
import platform
import sys
from contextlib import suppress

from viewer.errors import InputError

# Library: (Debian package, Arch package). dnf and zypper install by the library's own name.
_FOR_DRAWING = {
    "libGL.so.1": ("libgl1", "libglvnd"),
    "libEGL.so.1": ("libegl1", "libglvnd"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype2"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libX11.so.6": ("libx11-6", "libx11"),
}
_FOR_X11 = {
    "libX11-xcb.so.1": ("libx11-xcb1", "libx11"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
}


def check_qt_can_start(window: bool) -> None:
    """Raises `InputError` with the line that installs what is missing."""
    if not sys.platform.startswith("linux"):
        return
    chosen = os.environ.get("QT_QPA_PLATFORM", "")
    wayland = bool(os.environ.get("WAYLAND_DISPLAY"))
    on_x11 = window and (chosen == "xcb" or (not chosen and not wayland))
    needed = _FOR_DRAWING | (_FOR_X11 if on_x11 else {})
    if missing := {library: packages for library, packages in needed.items() if not _loads(library)}:
        raise InputError(f"Qt needs {', '.join(missing)}. Install with:\n\n    {_install_line(missing)}\n")
    if on_x11 and not os.environ.get("DISPLAY"):
        raise InputError(
            "The window needs a display, and DISPLAY is not set. The other commands need none: see --help."
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _install_line(missing: dict[str, tuple[str, str]]) -> str:
    family = ""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        family = f"{release['ID']} {release.get('ID_LIKE', '')}"
    debian, arch = (" ".join(dict.fromkeys(names)) for names in zip(*missing.values(), strict=True))
    by_name = " ".join(f"'{library}()(64bit)'" for library in missing)
    if "arch" in family:
        return f"sudo pacman -S {arch}"
    if "suse" in family:
        return f"sudo zypper install {by_name}"
    if "fedora" in family or "rhel" in family:
        return f"sudo dnf install {by_name}"
    return f"sudo apt-get install {debian}"
