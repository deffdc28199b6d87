"""Findings as files for other programs: DICOM SR and SEG, and NIfTI masks."""
