"""A model that `improve` saved, beside the last value and the seasonal forecast, on later rows that it never saw.

    python benchmarks/series.py [--seed N]

The series are a made-up panel with missing days, statsmodels' weekly CO2 readings, and daily riders in Chicago.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import published
from statsmodels.datasets import co2

import baho

LATER = 0.15  # of the times, which `improve` never gets
WALKED = 5  # times that are also predicted as in use, with all that follows them cut off


@dataclass
class Case:
    name: str
    table: pd.DataFrame
    target: str
    time: str
    season: int  # in days
    group: str | None = None


def panel(seed):
    """Daily sales of twelve shops, each with its own size, week and drift. A tenth of the rows are missing."""
    rng, days = np.random.default_rng(seed), pd.date_range("2023-01-01", periods=400)
    shops = []
    for shop in range(12):
        drift = pd.Series(rng.normal(scale=0.6, size=len(days))).ewm(alpha=0.1, adjust=False).mean().to_numpy()
        week = rng.normal(scale=0.2, size=7)[days.day_of_week]
        sold = rng.poisson(rng.lognormal(5, 0.7) * np.exp(drift + week))
        shops.append(pd.DataFrame({"day": days, "shop": f"shop {shop}", "sold": sold}))
    table = pd.concat(shops).sample(frac=0.9, random_state=seed, ignore_index=True)
    return Case("a panel with missing days", table, "sold", "day", 7, group="shop")


def carbon_dioxide():
    return Case("CO2 at Mauna Loa", co2.load_pandas().data.dropna().reset_index(names="week"), "co2", "week", 364)


def riders():
    """The last four years of one station, with no column but the date."""
    table = published.read("modeldata/Chicago")[["date", "ridership"]].tail(4 * 365).reset_index(drop=True)
    return Case("riders in Chicago", table.assign(date=pd.to_datetime(table["date"])), "ridership", "date", 7)


def naive_forecasts(case):
    """Each row's last value, and its value a season ago, or else the last. They are made without baho."""
    table, keys = case.table.assign(one=0), [case.group or "one"]
    last = table.sort_values(case.time).groupby(keys)[case.target].shift().sort_index()
    before = table.assign(**{case.time: table[case.time] + pd.Timedelta(days=case.season)})
    before = before.groupby([*keys, case.time])[case.target].mean().rename("then")
    return last, table.join(before, on=[*keys, case.time])["then"].fillna(last)


def measure(case, seed, folder):
    table, target, times = case.table, case.target, case.table[case.time]
    is_later = times > times.drop_duplicates().quantile(1 - LATER)
    path = folder / "model.skops"
    options = {"time": case.time, "groups": case.group, "task": "regression", "seed": seed}
    report, _ = baho.improve("linear", table[~is_later], target, save=path, **options)
    found = baho.predict(path, table, interval=0.9)
    is_scored = is_later & found["prediction"].notna()
    for time in times[is_scored].sample(WALKED, random_state=seed):
        so_far = table.assign(**{target: table[target].mask(times == time)})[times <= time]
        walked = baho.predict(path, so_far)["prediction"][times == time]
        np.testing.assert_allclose(walked, found["prediction"][walked.index])

    truth = table[target][is_scored]
    errors = [guess[is_scored] - truth for guess in (found["prediction"], *naive_forecasts(case))]
    print(f"{case.name}: {is_scored.sum():,} of {is_later.sum():,} later rows; {report.model}")
    for name, score in {"RMSE": lambda e: np.sqrt((e**2).mean()), "MAE": lambda e: e.abs().mean()}.items():
        model, last, seasonal = map(score, errors)
        print(f"  {name} {model:.3g}; the last value {last:.3g}; {case.season} days ago {seasonal:.3g}")
    print(f"  90% ranges hold {truth.between(found['lower'][is_scored], found['upper'][is_scored]).mean():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    seed = parser.parse_args().seed
    with tempfile.TemporaryDirectory() as folder:
        for case in (panel(seed), carbon_dioxide(), riders()):
            measure(case, seed, Path(folder))


if __name__ == "__main__":
    main()
