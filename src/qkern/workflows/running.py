"""Running a contest's tasks: on all cores, with progress, and resuming from a folder."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

import joblib
import numpy as np

from qkern.checks import check_count
from qkern.errors import InputError
from qkern.progress import progress_bar
from qkern.reports.words import duration
from qkern.studies.contest.cluster import active_cluster
from qkern.studies.contest.contest import Contest, Run, Stage
from qkern.studies.contest.playing import Task
from qkern.studies.contest.runner import run_each
from qkern.studies.results.folder import StudyFolder

_MOST_THREADS = 4  # Past this, Python's share of the work is better spread over processes.
_LONG_SECONDS = 120
_HOPELESS_SECONDS = 12 * 3600


@dataclass(frozen=True, kw_only=True)
class Running:
    """How a study is run, none of which changes its results."""

    folder: StudyFolder | None
    n_jobs: int
    progress: bool

    def __post_init__(self) -> None:
        if not check_count("The number of jobs", self.n_jobs, least=-1024):
            raise InputError("The number of jobs cannot be 0. Use -1 for all cores.")

    def check_time(self, contest: Contest) -> None:
        """Refuse a search that is hopeless on this machine, and announce a long one."""
        if active_cluster():
            return
        seconds = contest.seconds() / joblib.effective_n_jobs(self.n_jobs)
        if seconds > _HOPELESS_SECONDS:
            raise InputError(
                f"This search would take about {duration(seconds)}. Ask for fewer features, rows "
                "or settings, or for a shallower circuit; or run it on a Dask cluster."
            )
        if seconds > _LONG_SECONDS and self.progress:
            print(f"The search will take roughly {duration(seconds)}.", file=sys.stderr)

    def runner(self, contest: Contest, search: str, remark: str = "") -> Run:
        """A function that runs those of some tasks whose results the folder does not hold yet."""
        # Tasks that hold all the fits are long, and so spend little of their time in Python.
        is_few = joblib.effective_n_jobs(self.n_jobs) <= _MOST_THREADS
        on_threads = is_few or contest.protocol.prepares_once

        def run(stage: Stage, tasks: Mapping[str, Task]) -> dict[str, np.ndarray]:
            place, title = f"{search}/{stage.name.lower()}", stage.value + remark
            kept = self.folder.finished(place) if self.folder else {}
            done = {key: kept[key] for key in tasks if key in kept}
            with progress_bar(title, len(tasks), len(done), self.progress) as advance:

                def keep(key: str, result: np.ndarray) -> None:
                    if self.folder:
                        self.folder.keep(place, key, result)
                    advance()

                return done | run_each(
                    ((key, task) for key, task in tasks.items() if key not in done),
                    keep,
                    n_jobs=self.n_jobs,
                    prefer="threads" if on_threads else "processes",
                    task_bytes=contest.task_bytes,
                )

        return run
