"""Doing the runs that a comparison still lacks, and summing them up."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, as_completed
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from raydrive.sim.config import ConfigSource
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError, RaydriveError
from raydrive.sim.files import write_atomically
from raydrive.sim.jit import usable_cores
from raydrive.sim.rewards import TermsFile, check_weights
from raydrive.sim.seeds import evaluation_seeds
from raydrive.sim.world.plans import mapped_grid

from ...policy import CHECKPOINT_FILE, POLICY_FILE
from ...runs.folder import holding
from ...runs.own_map import copy_map
from .executors import LocalWorkers, cluster
from .report import draw_figures, is_report, render_report
from .results import Entry, Failure, Pair, Result, learnt_passes, remarks
from .tables import csv_files
from .trial import Job, Trial, run_job
from .variants import Sweep, like_for_like, swept_values, variants

REPORT_FILE, RUNS_FOLDER, POLICIES_FOLDER = "report.html", "runs", "policies"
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
    files: Path  # The folder of the report's CSV files and figures.
    learnt_passes: float  # What a check must reach for a run to count as having learnt.
    policies: dict[str, list[Path]]  # For each config, in the order of its result's seeds.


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
        first = Job.of(replace(config, name=name), episodes, file)
        plan[name] = [replace(first, seed=seed) for seed in range(seeds)]
    # Seed by seed, so that a comparison that is cut short has its pairs whole.
    jobs = {job.key: job for same_seed in zip(*plan.values(), strict=True) for job in same_seed}

    with holding(folder):
        paths = {key: folder / RUNS_FOLDER / f"{key}.json" for key in jobs}
        trials = {key: trial for key, path in paths.items() if (trial := _whole(folder, Trial.load(path)))}
        reused, errors = len(trials), {}
        missing = {key: job for key, job in jobs.items() if key not in trials}
        for key, outcome in _run_all(missing, workers, scheduler, progress):
            if isinstance(outcome, str):
                errors[key] = outcome
            else:
                trials[key] = replace(outcome[0], policy=_keep_policy(folder, jobs[key], outcome[1]))
                trials[key].save(paths[key])
        if not trials:
            raise InputError(f"Every run failed. The first said: {next(iter(errors.values()))}")
        entries = [
            Entry(name, named[name], [trials[job.key] for job in plan[name] if job.key in trials], swept)
            for name, swept in swept_values(plan, vary or {}).items()
        ]
        failed = [Failure(name, job.seed, errors[job.key]) for name in plan for job in plan[name] if job.key in errors]
        learnt = learnt_passes(entries)
        results = [Result.of(entry, learnt) for entry in entries]
        pairs, report = Pair.among(results), _report_path(folder, set(trials))
        files, figures = report.with_suffix(""), draw_figures(entries, results)
        page = render_report(entries, results, pairs, failed, episodes, [*notes, *remarks(results, learnt)], figures)
        write_atomically(report, f"{page}<!-- runs: {' '.join(sorted(trials))} -->\n")
        for name, content in {**csv_files(entries, results, pairs, learnt), **figures}.items():
            write_atomically(files / name, content)
    policies = {entry.name: [folder / str(trial.policy) for trial in entry.trials] for entry in entries}
    counts = len(trials) - reused, reused, sum(trial.cpu_s for trial in trials.values())
    return Comparison(results, pairs, failed, *counts, report, notes, files, learnt, policies)


def _keep_policy(folder: Path, job: Job, policy: bytes) -> str:
    """Each config has a folder, with its map if it has one. Returns the policy's path from `folder`."""
    stem = re.sub(r"[^A-Za-z0-9._]+", "-", job.config.name).strip("-.")[:80]
    path = Path(POLICIES_FOLDER, f"{stem or 'config'}-{job.key[:8]}", f"seed{job.seed}.onnx")
    copy_map(job.map_files, folder / path.parent)
    write_atomically(folder / path, policy)
    return path.as_posix()


def _whole(folder: Path, trial: Trial | None) -> Trial | None:
    """A run whose policy is gone is done again."""
    return trial if trial and trial.policy and (folder / trial.policy).is_file() else None


def _report_path(folder: Path, runs: set[str]) -> Path:
    """report.html, or else report-2.html and so on. A report is replaced only by one that has all of its runs."""

    def may_take(path: Path) -> bool:
        if not path.exists():
            return not path.with_suffix("").exists()
        listed = RUNS_LISTED.search(path.read_bytes())
        return listed is not None and runs.issuperset(listed[1].decode("ascii", "replace").split())

    paths = (folder / (REPORT_FILE if number == 1 else f"report-{number}.html") for number in count(1))
    return next(filter(may_take, paths))


def _run_all(
    jobs: dict[str, Job], workers: int | None, scheduler: str | None, progress: Callable[[int, int], None] | None
) -> Iterator[tuple[str, tuple[Trial, bytes] | str]]:
    """Each job's key, with its trial and its policy or the reason that it failed, as they finish."""
    if not jobs:
        return
    with cluster(scheduler) if scheduler else LocalWorkers(workers or usable_cores()) as executor:
        keys = {executor.submit(run_job, job): key for key, job in jobs.items()}
        if progress:
            progress(0, len(jobs))
        for done, future in enumerate(as_completed(keys), 1):
            try:
                outcome: tuple[Trial, bytes] | str = future.result()
            except CancelledError:
                raise  # It is the executor that failed, and not the run.
            except Exception as error:
                outcome = str(error) if isinstance(error, RaydriveError) else f"{type(error).__name__}: {error}"
            yield keys[future], outcome
            if progress:
                progress(done, len(jobs))
