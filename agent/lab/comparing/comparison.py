"""Doing the runs that a comparison still lacks, and summing them up."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, as_completed
from dataclasses import dataclass
from itertools import combinations, count
from pathlib import Path

from msgspec.structs import replace

from raydrive.sim.config import ConfigSource
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError, RaydriveError
from raydrive.sim.files import write_atomically
from raydrive.sim.rewards import TermsFile, check_weights
from raydrive.sim.seeds import evaluation_seeds
from raydrive.sim.world.plans import mapped_grid

from ...judging.rollout import usable_cores
from ...policy import CHECKPOINT_FILE, POLICY_FILE
from ...runs.folder import holding
from .executors import LocalWorkers, cluster
from .report import is_report, render_report
from .results import Entry, Failure, Pair, Result
from .trial import Job, Trial, run_job
from .variants import Sweep, like_for_like, variants

REPORT_FILE, RUNS_FOLDER = "report.html", "runs"
RUNS_LISTED = re.compile(rb"<!-- runs: ([^>]*) -->\s*$")
MAX_SEEDS, MAX_RUNS = 1000, 10_000


@dataclass(frozen=True)
class Comparison:
    results: list[Result]  # In the order given.
    pairs: list[Pair]
    failed: list[Failure]
    trained: int  # Runs done by this call,
    reused: int  # and runs found in the folder.
    cpu_s: float  # Spent on all of them.
    report: Path
    notes: list[str]


def compare(
    configs: Sequence[ConfigSource],
    out: str | Path,
    seeds: int = 10,
    *,
    episodes: int = 100,
    overrides: Overrides = None,
    vary: Sweep | None = None,
    terms: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Train each config on seeds 0 to `seeds` - 1, and write a report to `out`. Each run is saved as it finishes.

    Workers are new processes, so a script must call this under `if __name__ == "__main__":`.
    """
    folder, named = Path(out), variants(configs, overrides, vary or {})
    if not (1 <= seeds <= MAX_SEEDS and seeds * len(named) <= MAX_RUNS):
        raise InputError(f"A comparison takes from 1 to {MAX_SEEDS:,} seeds, and {MAX_RUNS:,} runs in all.")
    evaluation_seeds(0, episodes)
    if (report := folder / REPORT_FILE).exists() and not is_report(report):
        raise InputError(f"{report} is not a report of raydrive's. Move it, or choose another --out.")
    if (folder / CHECKPOINT_FILE).exists() or (folder / POLICY_FILE).exists():
        raise InputError(f"{folder} holds a training run. Give the comparison a folder of its own with --out.")
    file = TermsFile.read(terms) if terms else None
    user_terms = file.load() if file else None
    check_weights([config.reward for config in named.values()], user_terms)  # Here, and not in every worker.
    named, notes = like_for_like(named, user_terms)
    plan: dict[str, list[Job]] = {}
    for name, config in named.items():
        mapped_grid(config)  # A job pins its map, after which a doubt about the floor is not raised.
        first = Job.of(config, episodes, file)
        plan[name] = [replace(first, seed=seed) for seed in range(seeds)]
    # Seed by seed, so that a comparison that is cut short has its pairs whole.
    jobs = {job.key: job for same_seed in zip(*plan.values(), strict=True) for job in same_seed}

    with holding(folder):
        paths = {key: folder / RUNS_FOLDER / f"{key}.json" for key in jobs}
        trials = {key: trial for key, path in paths.items() if (trial := Trial.load(path))}
        reused, errors = len(trials), {}
        missing = {key: job for key, job in jobs.items() if key not in trials}
        for key, outcome in _run_all(missing, workers, scheduler, progress):
            if isinstance(outcome, Trial):
                outcome.save(paths[key])
                trials[key] = outcome
            else:
                errors[key] = outcome
        if not trials:
            raise InputError(f"Every run failed. The first said: {next(iter(errors.values()))}")
        entries = [Entry(name, named[name], [trials[j.key] for j in plan[name] if j.key in trials]) for name in plan]
        failed = [Failure(name, job.seed, errors[job.key]) for name in plan for job in plan[name] if job.key in errors]
        results = [Result.of(entry) for entry in entries]
        pairs = [pair for two in combinations(results, 2) if (pair := Pair.of(*two))]
        report = _report_path(folder, set(trials))
        page = render_report(entries, results, pairs, failed, episodes, notes)
        write_atomically(report, f"{page}<!-- runs: {' '.join(sorted(trials))} -->\n")
    cpu_s = sum(trial.cpu_s for trial in trials.values())
    return Comparison(results, pairs, failed, len(trials) - reused, reused, cpu_s, report, notes)


def _report_path(folder: Path, runs: set[str]) -> Path:
    """report.html, or else report-2.html and so on. A report is replaced only by one that has all of its runs."""

    def may_take(path: Path) -> bool:
        if not path.exists():
            return True
        listed = RUNS_LISTED.search(path.read_bytes())
        return listed is not None and runs.issuperset(listed[1].decode("ascii", "replace").split())

    paths = (folder / (REPORT_FILE if number == 1 else f"report-{number}.html") for number in count(1))
    return next(filter(may_take, paths))


def _run_all(
    jobs: dict[str, Job], workers: int | None, scheduler: str | None, progress: Callable[[int, int], None] | None
) -> Iterator[tuple[str, Trial | str]]:
    """Each job's key, with its trial or the reason that it failed, as they finish."""
    if not jobs:
        return
    with cluster(scheduler) if scheduler else LocalWorkers(workers or usable_cores()) as executor:
        keys = {executor.submit(run_job, job): key for key, job in jobs.items()}
        if progress:
            progress(0, len(jobs))
        for done, future in enumerate(as_completed(keys), 1):
            try:
                outcome: Trial | str = future.result()
            except CancelledError:
                raise  # It is the executor that failed, and not the run.
            except Exception as error:
                outcome = str(error) if isinstance(error, RaydriveError) else f"{type(error).__name__}: {error}"
            yield keys[future], outcome
            if progress:
                progress(done, len(jobs))
