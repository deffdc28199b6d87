"""Files to calibrated images and series; geometry; the ROI and its table; the demo phantom."""
