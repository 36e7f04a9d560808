"""How long `baho --help` takes, against `import sklearn`. The target is under a third."""

import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

RUNS = 9
COMMANDS = {
    "import sklearn": ["-c", "import sklearn"],
    "baho --help": ["-m", "baho", "--help"],
    "baho diagnose --help": ["-m", "baho", "diagnose", "--help"],
}


def seconds(arguments, bytecode):
    """An installed package has its bytecode, so both sides get theirs: the first run writes it."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        rounds = [{name: seconds(command, folder) for name, command in COMMANDS.items()} for _ in range(RUNS + 1)]
    typical = {name: median(times[name] for times in rounds[1:]) for name in COMMANDS}
    for name, taken in typical.items():
        print(f"{name:22}{taken:6.3f} s  {taken / typical['import sklearn']:5.2f} of import sklearn")
