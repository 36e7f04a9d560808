"""Why a model is not better: the verdict, graded advice, and learning and validation curves."""
