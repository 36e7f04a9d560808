"""Thresholds, calibration, importance, segments, slices and the worst errors."""
