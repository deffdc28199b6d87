"""Damaged copies of a small phantom, and what opening each one shows."""

from collections import Counter

import numpy as np
import pydicom

from viewer.errors import InputError
from viewer.imaging.demo import write_phantom
from viewer.imaging.phantom import Phantom
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import Series


def cut(data, at, random):
    return data[:at]


def dropped(data, at, random):
    return data[:at] + data[at + random.integers(1, 64) :]


def inserted(data, at, random):
    return data[:at] + random.bytes(random.integers(1, 64)) + data[at:]


def flipped(data, at, random):
    return data[:at] + bytes([data[at] ^ 1 << random.integers(8)]) + data[at + 1 :]


def zeroed(data, at, random):
    """As an unreadable sector is copied."""
    return (data[:at] + bytes(512) + data[at + 512 :])[: len(data)]


def opened(folder):
    """(what the reader sees, whether they are told of anything)"""
    scan = scan_paths([folder])
    series = Series(stack := scan.stacks[0])
    series.load()
    told = any(item.is_fault for item in scan.skipped) or series.failures or stack.notes or scan.stacks[1:]
    return (
        series.volume,
        np.array([frame.position or (0, 0, 0) for frame in stack.frames]),
        stack.tags.spacing_mm,
    ), bool(told)


def damage_copies(folder, count, seed=0):
    """Counts the outcomes, and lists the silently wrong ones.

    DICOM has no checksum, so bytes are overwritten in place only before the pixels: among them, any value is valid.
    """
    paths = write_phantom(folder, Phantom(size=64, step_mm=30))
    (clean, told), random = opened(folder), np.random.default_rng(seed)
    assert not told
    outcomes, wrong = Counter(), []
    for trial in range(count):
        path, damage = (
            paths[random.integers(len(paths))],
            (cut, dropped, inserted, flipped, zeroed)[trial % 5],
        )
        data = path.read_bytes()
        header = len(data) - len(pydicom.dcmread(path).PixelData)
        reach = header - 512 * (damage is zeroed) if damage in (flipped, zeroed) or trial % 2 else len(data)
        path.write_bytes(damage(data, at := int(random.integers(reach)), random))
        try:
            seen, told = opened(folder)
        except InputError:
            seen, told = (), True
        same = len(seen) and all(
            np.shape(a) == np.shape(b) and np.allclose(a, b, 0, 0.05)
            for a, b in zip(seen, clean, strict=True)
        )
        outcomes["told" if told else "harmless" if same else "silently wrong"] += 1
        if not (told or same):
            wrong.append((damage.__name__, at, data[max(at - 12, 0) : at + 4]))
        path.write_bytes(data)
    return outcomes, wrong
