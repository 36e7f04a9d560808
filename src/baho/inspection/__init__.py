"""Where a model errs: slices, suspect labels, text markers and the worst errors."""
