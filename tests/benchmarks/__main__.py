"""`make bench`: time leeway beside its peers, and record the results for the book's Speed page."""

import os
import platform
from datetime import date
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks import cases, peers, studies

RESULTS = Path(__file__).parents[2] / "book" / "_speed.md"
TABLES = {
    "The goals": cases.goals,
    "Other shapes": cases.shapes,
    "Other features": cases.features,
    "Reading a file for `your_data`, beside `read_csv(dtype=str)`": cases.reading,
    "Growth with rows": cases.scaling,
    "Unknown label noise, beside cleanlab around boosted trees": peers.unknown_noise,
    "Raters, beside crowd-kit's Dawid-Skene": peers.raters,
    "Regression, beside statsmodels' uncorrected logit": studies.speed,
    "Weights, strata and clusters, beside svy": studies.designs,
    "How often 95% intervals hold the truth": studies.coverage,
}


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    packages = ["numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "cleanlab", "crowd-kit"]
    return (
        f"Recorded on {date.today()}: {(names or [platform.machine()])[0]}, "
        f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )


def report():
    yield machine()
    for title, measure in TABLES.items():
        yield f"\n## {title}\n"
        for position, row in enumerate(measure()):
            if not position:
                yield f"| {' | '.join(row)} |\n|:--|{'--:|' * (len(row) - 1)}"
            yield f"| {' | '.join(row.values())} |"


if __name__ == "__main__":
    lines = []
    for line in report():
        print(line, flush=True)
        lines.append(line)
    RESULTS.write_text("\n".join(lines) + "\n")
