"""Tables, column types, targets and splits."""
