"""The CPU time of `baho --help`, against `import sklearn`. The target is under a third."""

from statistics import median
from tempfile import TemporaryDirectory

from processes import cost

RUNS = 5
COMMANDS = {
    "import sklearn": ["-c", "import sklearn"],
    "baho --help": ["-m", "baho", "--help"],
    "baho diagnose --help": ["-m", "baho", "diagnose", "--help"],
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        rounds = [{name: cost(command, folder).seconds for name, command in COMMANDS.items()} for _ in range(RUNS + 1)]
    typical = {name: median(times[name] for times in rounds[1:]) for name in COMMANDS}
    for name, taken in typical.items():
        print(f"{name:22}{taken:6.3f} s  {taken / typical['import sklearn']:5.2f} of import sklearn")
