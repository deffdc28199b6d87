"""DICOM's names, dates and ages as people write them."""

_AGE_UNITS = {"Y": "y", "M": "months", "W": "weeks", "D": "days"}


def name_forms(name: str) -> list[str]:
    """Family name first, in each script that the name is given in."""
    forms = []
    for written in filter(None, name.split("=")):
        family, *others = written.split("^")
        forms.append(", ".join(filter(None, (family, " ".join(filter(None, others))))))
    return forms


def date_text(date: str) -> str:
    return f"{date[:4]}-{date[4:6]}-{date[6:]}" if len(date) == 8 and date.isdigit() else date


def age_text(age: str) -> str:
    return f"{int(age[:-1])} {_AGE_UNITS[age[-1]]}" if age[:-1].isdecimal() and age[-1] in _AGE_UNITS else age
