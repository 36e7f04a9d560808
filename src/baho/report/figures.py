"""Numbers for sentences."""

from math import floor, log10


def alike(*values: float) -> list[str]:
    """Figures that are read together: the same decimal places, and enough of them to tell close ones apart."""
    size = max(map(abs, values)) or 1.0
    if not 1e-4 <= size < 1e9:
        return [f"{value:.3g}" for value in values]
    coarsest = max((1 if size < 1 else 2) - floor(log10(size)), 0)
    for places in range(coarsest, coarsest + 3):
        texts = [f"{value:,.{places}f}".replace("-", "−") for value in values]
        if len(set(texts)) == len(set(values)) or size >= 1_000:
            break
    return texts
