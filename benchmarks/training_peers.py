"""Train on, or stop? baho beside early stopping's patience and three tools that read logs, on the same runs.

    pip install runmedic losslint trainspotter
    python benchmarks/training_peers.py

Each tool gets the same CSV file, with its defaults. It is taken to say "stop" if it reports divergence, overfitting or
a plateau. baho's constants are fitted without the problem that it is judged on.
"""

import json
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from training_forecast import NOT_WORTH_IT, RUNS, WORTH_IT, Fitter, cuts, share_right

import baho

PATIENCES = (5, 10, 20)
COMMANDS = {
    "runmedic": ["diagnose", "--json"],
    "losslint": ["check", "--format", "json"],
    "trainspotter": ["analyze", "--output", "json"],
}
REASONS_TO_STOP = ("diverg", "overfit", "plateau", "stagnation")


def says_train_on(tool: str, log: Path) -> bool:
    with redirect_stdout(StringIO()) as printed:
        import_module(f"{tool}.cli").main([*COMMANDS[tool], str(log)])
    answer = json.loads(printed.getvalue())
    findings = (answer[0] if isinstance(answer, list) else answer)["findings"]
    kinds = [finding.get("check") or finding["detector"] for finding in findings]
    return not any(reason in kind for kind in kinds for reason in REASONS_TO_STOP)


if __name__ == "__main__":
    runs, rows, gains = pd.read_parquet(RUNS), [], []
    with TemporaryDirectory() as folder:
        log = Path(folder) / "log.csv"
        for cut in Fitter(runs).held_out(list(cuts(runs))):
            cut.log.to_csv(log, index=False)
            waited = len(cut.validation) - 1 - cut.validation.argmin()
            rows.append(
                {"baho": baho.curves(log).training.state == "improving"}
                | {f"patience {patience}": waited < patience for patience in PATIENCES}
                | {f"{tool} {version(tool)}": says_train_on(tool, log) for tool in COMMANDS}
            )
            gains.append(cut.gains[1] / cut.fall)
    said, gain = pd.DataFrame(rows), pd.Series(gains)
    print(
        f"{len(said):,} cuts: {(gain >= WORTH_IT).sum()} are worth twice the epochs, {(gain <= NOT_WORTH_IT).sum()} not"
    )
    print(f"{'':22}{'goes on':>9}{'stops':>9}{'mean':>9}")
    for name, train_on in said.items():
        goes_on, stops = train_on[gain >= WORTH_IT].mean(), 1 - train_on[gain <= NOT_WORTH_IT].mean()
        print(f"{name:22}{goes_on:9.2f}{stops:9.2f}{share_right(train_on, gain):9.2f}")
