"""The lung mask and what attenuation says about lung tissue."""
