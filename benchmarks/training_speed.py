"""The CPU time and peak memory of `baho curves` as a log grows, against `import sklearn`. The target is under half."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from processes import cost

WRITE = """
import sys, numpy as np, pandas as pd
steps = np.arange(1, int(sys.argv[2]) + 1)
noise = np.random.default_rng(0).normal(0, 0.01, (2, len(steps)))
log = pd.DataFrame({"step": steps, "loss": steps**-0.2 + noise[0], "val_loss": 0.1 + steps**-0.2 + noise[1]})
if sys.argv[1].endswith(".csv"):
    log.to_csv(sys.argv[1], index=False)
else:
    log.to_json(sys.argv[1], orient="records", lines=True)
"""
LONG_LOGS = [(steps, kind) for kind in ("csv", "jsonl") for steps in (250_000, 1_000_000)]
RUNS = 5


def command(folder: Path, steps: int, kind: str) -> list[str]:
    """The log is written in another process, since a child's peak memory begins at its parent's."""
    log = folder / f"{steps}.{kind}"
    cost(["-c", WRITE, str(log), str(steps)], folder)
    return ["-m", "baho", "curves", str(log)]


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        pair = ["-c", "import sklearn"], command(folder, 200, "csv")
        rounds = [[cost(arguments, folder).seconds for arguments in pair] for _ in range(RUNS + 1)]
        sklearn, short = map(median, zip(*rounds[1:], strict=True))
        print(f"import sklearn {sklearn:.2f} s; a log of 200 steps {short:.2f} s, or {short / sklearn:.2f} of that")
        for steps, kind in LONG_LOGS:
            seconds, megabytes = cost(command(folder, steps, kind), folder)
            print(f"{steps:9,} steps, {kind:5} {seconds:5.1f} s {seconds / sklearn:5.1f} imports {megabytes:5.0f} MB")
