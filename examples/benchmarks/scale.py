"""Time and peak memory on generated graphs, beside the last release (Linux only).

Each job runs in a new process. Memory is its peak while it holds the graph, fits and
transforms.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from processes import timed
from results import ROOT

LAST_RELEASE = "841af78"
MODELS = "PairedRBM", "DropoutMFAE"


@contextmanager
def last_release():
    """Unpack the last release from git's history into a temporary folder."""
    command = ["git", "archive", LAST_RELEASE, "sklearn_linked"]
    archive = io.BytesIO(subprocess.check_output(command, cwd=ROOT))
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=archive) as tar:
        tar.extractall(folder, filter="data")
        yield Path(folder)


def run_script(source, script, *arguments, **variables):
    """Run a script with the package in the folder `source`, and return its output."""
    environment = os.environ | {"PYTHONPATH": str(source), **variables}
    return subprocess.check_output(
        [sys.executable, script, *arguments], env=environment
    )


def job(source, name, n_nodes, n_features, has_hub=False):
    arguments = json.dumps([name, n_nodes, n_features, has_hub])
    script = Path(__file__).with_name("generated_job.py")
    return json.loads(run_script(source, script, arguments))


def large_graphs():
    """One and ten million links, and the larger graph at the last release too."""
    for name in MODELS:
        small = job(ROOT, name, 100_000, 10_000)
        large = job(ROOT, name, 1_000_000, 100_000)
        with last_release() as folder:
            earlier = job(folder, name, 1_000_000, 100_000)
        compared = {
            "Ratio to a tenth of the size": large["Seconds"] / small["Seconds"],
            "in memory": large["Peak GB"] / small["Peak GB"],
            "Share of the last release's time": large["Seconds"] / earlier["Seconds"],
            "Its NMI": earlier["NMI"],
        }
        yield name, large | compared


def hub():
    """100,000 nodes without attributes, with and without a node linked to all."""
    for name in MODELS:
        plain, starred = (job(ROOT, name, 100_000, 0, has) for has in (False, True))
        ratio = starred["Seconds"] / plain["Seconds"]
        yield name, {"Seconds": plain["Seconds"], "Ratio with a hub": ratio}


def main_job_seconds(source):
    """Return the seconds with an empty numba cache, and then with a full one."""
    script = ROOT / "examples" / "main_job.py"  # the same job for every version
    with tempfile.TemporaryDirectory() as cache:
        return [
            timed(run_script, source, script, NUMBA_CACHE_DIR=cache)[1]
            for _ in range(2)
        ]


def start_up():
    with last_release() as folder:
        now, then = main_job_seconds(ROOT), main_job_seconds(folder)
    for title, ours, earlier in zip(
        ("First run", "Later runs"), now, then, strict=True
    ):
        yield (
            title,
            {"Seconds": ours, "Share of the last release's time": ours / earlier},
        )


TABLES = large_graphs, hub, start_up
