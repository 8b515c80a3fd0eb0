"""Run the benchmarks, and keep their tables in doc/results.json.

The manual's tables and the README's headline are drawn from that file. Name modules or
single tables to run only those. The peers need the "benchmark" extra.
"""

import argparse
import importlib
import os
import platform
import subprocess
from datetime import date
from importlib.metadata import distributions
from pathlib import Path

import results
from processes import in_new_process
from real_data import MissingDataError

MODULES = (
    *("clustering", "link_types", "labels", "recommending", "link_prediction"),
    *("databases", "sequences", "extensions", "paper_rbm", "paper_mfae", "published"),
    *("speed", "scale", "serving", "larger_than_memory", "scaling_out", "reading"),
    *("random_links", "planted_databases", "kernel_rates", "contributions"),
)
LIBRARIES = "numpy", "scipy", "scikit-learn", "numba", "pandas", "implicit", "torch"


def processor():
    description = Path("/proc/cpuinfo")
    lines = description.read_text().splitlines() if description.exists() else []
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def conditions():
    """Return the machine and the versions that a table is measured with."""
    import numba
    from threadpoolctl import threadpool_info

    # An environment variable can hold BLAS, and so the peers, to slower instructions.
    kernels = sorted(
        {pool.get("architecture", "") for pool in threadpool_info()} - {""}
    )
    installed = {package.name.lower(): package.version for package in distributions()}
    command = ["git", "rev-parse", "--short", "HEAD"]
    commit = subprocess.run(command, cwd=results.ROOT, capture_output=True, text=True)
    return {
        "date": date.today().isoformat(),
        "commit": commit.stdout.strip(),
        "machine": f"{processor()}, {os.cpu_count()} cores, {platform.system()}",
        "threads": numba.config.NUMBA_NUM_THREADS,
        "versions": ", ".join(
            [f"Python {platform.python_version()}"]
            + [f"{name} {installed[name]}" for name in LIBRARIES if name in installed]
            + [f"BLAS for {name}" for name in kernels]
        ),
    }


def measure(table):
    """Return a table's rows, and print each as soon as it is known."""
    rows = {}
    for row, cells in table():
        rows[row] = {column: results.rounded(cell) for column, cell in cells.items()}
        shown = (f"{column} {results.text(cell)}" for column, cell in rows[row].items())
        print(f"  {row}: {' | '.join(shown)}", flush=True)
    return rows


def all_tables():
    modules = map(importlib.import_module, MODULES)
    return {table.__name__: table for module in modules for table in module.TABLES}


def main():
    tables = all_tables()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join([*MODULES, *tables]))
    parser.add_argument("--output", type=Path, default=results.PATH)
    options = parser.parse_args()
    chosen = []
    for name in options.names or MODULES:
        found = [t for t in tables.values() if name in (t.__name__, t.__module__)]
        if not found:
            parser.error(f"There is no table or module {name!r}. See --help.")
        chosen += found
    for table in chosen:
        print(table.__name__, flush=True)
        measured_under = conditions()
        try:
            rows = in_new_process(measure, table)
        except MissingDataError as error:
            print(f"  Not stored. {error}")
            continue
        results.store(table.__name__, rows, measured_under, options.output)
    if options.output == results.PATH:
        results.update_readme()


if __name__ == "__main__":
    main()
