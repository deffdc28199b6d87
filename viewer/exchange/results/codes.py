"""The coded concepts of our DICOM objects. Those that pydicom's dictionary lacks are in a private scheme."""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from viewer.exchange.report.contents import Entry
from viewer.exchange.report.sentences import lobe_side
from viewer.texture.catalogue import FEATURES, Feature

SCHEME = "99GROUNDGLASS"
SCT, DCM, _IBSI = codes.SCT, codes.DCM, codes.IBSI


def own(value: str, meaning: str) -> Code:
    return Code(value, SCHEME, meaning)


TRACKING_UID = DCM.TrackingUniqueIdentifier
LABEL = own("label", "Reader's label")
DESCRIPTION = own("description", "Description")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
NO_UNITS = Code("1", "UCUM", "no units")
UNITS = {
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm2": Code("mm2", "UCUM", "square millimeter"),
    "mm3": Code("mm3", "UCUM", "cubic millimeter"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "px2": Code("{pixels}", "UCUM", "pixels"),
    "hu": Code("[hnsf'U]", "UCUM", "Hounsfield unit"),
    "percent": Code("%", "UCUM", "percent"),
    "value": NO_UNITS,
    "ratio": NO_UNITS,
}
FIGURES = {
    "long_axis": SCT.LongAxis,
    "short_axis": SCT.ShortAxis,
    "volume": SCT.Volume,
    "length": SCT.Length,
    "area": SCT.Area,
    "perimeter": SCT.Perimeter,
}
# Of the pixel values.
DERIVATIONS = {"mean": SCT.Mean, "sd": SCT.StandardDeviation, "min": SCT.Minimum, "max": SCT.Maximum}
FINDING_TYPES = {
    "nodule": SCT.Nodule,
    "opacity": DCM.AbnormalOpacity,
    "ground glass": DCM.GroundGlassOpacity,
    "consolidation": own("consolidation", "Consolidation"),
}
LOBE_SITES = {
    "RUL": SCT.UpperLobeOfLung,
    "RML": SCT.MiddleLobeOfRightLung,
    "RLL": SCT.LowerLobeOfLung,
    "LUL": SCT.UpperLobeOfLung,
    "lingula": own("lingula", "Lingula"),
    "LLL": SCT.LowerLobeOfLung,
}
SIDES = {"right": SCT.Right, "left": SCT.Left}
# IBSI has no GLGCM, no histogram SD and no second name for contrast.
_IBSI_FEATURES = {
    "glcm_angular_second_moment": _IBSI.AngularSecondMomentOfGLCM,
    "glcm_correlation": _IBSI.CorrelationOfGLCM,
    "glcm_entropy": _IBSI.JointEntropyOfGLCM,
    "glcm_contrast": _IBSI.ContrastOfGLCM,
    "glcm_inverse_difference_moment": _IBSI.InverseDifferenceMomentOfGLCM,
    "glcm_sum_average": _IBSI.SumAverageOfGLCM,
    "glcm_sum_entropy": _IBSI.SumEntropyOfGLCM,
    "glcm_sum_variance": _IBSI.SumVarianceOfGLCM,
    "glcm_variance": _IBSI.JointVarianceOfGLCM,
    "glcm_dissimilarity": _IBSI.DissimilarityOfGLCM,
    "glcm_difference_variance": _IBSI.DifferenceVarianceOfGLCM,
    "glcm_difference_entropy": _IBSI.DifferenceEntropyOfGLCM,
    "histogram_entropy": _IBSI.IntensityHistogramEntropy,
    "histogram_uniformity": _IBSI.IntensityHistogramUniformity,
    "histogram_mean": _IBSI.IntensityHistogramMean,
    "histogram_kurtosis": _IBSI.IntensityHistogramKurtosis,
    "histogram_skewness": _IBSI.IntensityHistogramSkewness,
}


def feature_code(feature: Feature) -> Code:
    family = feature.family if feature.family == "histogram" else feature.family.upper()
    code: Code = _IBSI_FEATURES.get(feature.name) or own(
        f"texture-{FEATURES.index(feature) + 1}", f"{feature.title} of {family}"
    )
    return code


def site_codes(entry: Entry) -> tuple[Code, Code | None] | None:
    """The site and its laterality."""
    if (lobe := entry.finding.lobe) in LOBE_SITES:
        return LOBE_SITES[lobe], SIDES[lobe_side(lobe)]
    return (SCT.Lung, SIDES.get(entry.side)) if entry.in_lung else None
