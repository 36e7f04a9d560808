"""Each remedy proposes changes to a model, and never grades them."""
