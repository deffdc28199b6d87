"""What two series have in common. Anonymisers reuse ids and UIDs, so no single tag is believed."""

from viewer.imaging.dicom_tags import Tags

_DIFFERENT = "DIFFERENT PATIENTS"


def patient_doubt(a: Tags, b: Tags) -> str:
    """Nothing for one patient; otherwise the words that a reader must not overlook."""
    facts = [
        (a.patient_id, b.patient_id),
        (_plain(a.patient_name), _plain(b.patient_name)),
        (a.patient_sex, b.patient_sex),
    ]
    if any(first and second and first.casefold() != second.casefold() for first, second in facts):
        return _DIFFERENT
    return "" if a.patient_id and b.patient_id else "PATIENT NOT CONFIRMED: NO ID"


def share_coordinates(a: Tags, b: Tags) -> bool:
    """Whether one position means the same anatomy in both."""
    same_frame = bool(a.frame_of_reference) and a.frame_of_reference == b.frame_of_reference
    same_series = bool(a.series_uid) and a.series_uid == b.series_uid
    same_visit = (a.patient_id, a.study_uid, a.study_date) == (b.patient_id, b.study_uid, b.study_date)
    return (
        a.is_dicom
        and b.is_dicom
        and patient_doubt(a, b) != _DIFFERENT
        and same_visit
        and (same_frame or same_series)
    )


def _plain(name: str) -> str:
    return " ".join(name.partition("=")[0].replace("^", " ").split())
