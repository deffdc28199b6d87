"""Small pieces of English."""

import re

# Control characters, and those that would reverse the text that follows them.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def sentence(text: str) -> str:
    return text and text[0].upper() + text[1:] + ("" if text.endswith((".", "…", "?")) else ".")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(text: str) -> str:
    """Somebody's own words, unable to pass for a line of the report."""
    return " ".join(_UNPRINTABLE.sub(" ", text).split())


def signed(value: float, form: str = "z.0f") -> str:
    return f"{value:{form}}".replace("-", "−")
