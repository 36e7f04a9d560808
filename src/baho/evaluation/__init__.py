"""One set of predictions in detail: thresholds, calibration and residuals."""
