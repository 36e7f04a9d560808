"""What a training log says: the state of the run, what more steps would buy, and what to do."""
