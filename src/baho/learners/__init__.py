"""Named models, the settings that limit an estimator, and changes as plain data."""
