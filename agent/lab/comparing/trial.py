"""One training run and its score. A job and its result carry all that they need, so a worker can be anywhere."""

import hashlib
import math
import time
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from raydrive.sim.arrays import Doubles
from raydrive.sim.config import Config, Room, for_practice
from raydrive.sim.errors import InputError, check_version
from raydrive.sim.files import write_atomically
from raydrive.sim.rewards import TERMS, Terms, TermsFile
from raydrive.sim.seeds import evaluation_seeds
from raydrive.sim.world import Outcome
from raydrive.sim.world.plans.maps import read_map

from ...export import to_policy
from ...judging import Habits, Score, drive, greedy
from ...runs.metrics import running_mean
from ...runs.session import Session
from .checking import check_all, train_with_snapshots

FORMAT_VERSION = 3
HABITS = ("circling", "dithering", "stalling")
POINTS = 400  # Of a run's training episodes, this many are kept for the plots.

# What a run's result depends on, from the package's root.
DECISIVE_CODE = (
    *("sim/*.py", "sim/config", "sim/pilot", "sim/rewards", "sim/world"),
    *("agent/dqn", "agent/judging/drivers.py", "agent/judging/rollout.py", "agent/runs/session.py"),
    *("agent/judging/habits.py", "agent/lab/paying.py", "agent/lab/comparing/checking.py"),
)


@cache
def code_hash() -> str:
    """Runs are reused, and a cluster is trusted, only if the simulator and the trainer are the same as here."""
    found = [path for pattern in DECISIVE_CODE for path in Path(__file__).parents[3].glob(pattern)]
    files = [file for path in found for file in (path.rglob("*.py") if path.is_dir() else [path])]
    return hashlib.sha256("".join(sorted(file.read_text(encoding="utf-8") for file in files)).encode()).hexdigest()


class Job(msgspec.Struct, frozen=True):
    config: Config
    seed: int
    episodes: int
    terms: TermsFile | None
    map_files: dict[str, bytes]

    @classmethod
    def of(cls, config: Config, episodes: int, terms: TermsFile | None) -> Self:
        """The job for seed 0, without what cannot change its result: paths, and an unused file of terms."""
        weights = {name: weight for name, weight in config.reward.items() if weight}
        config, files = replace(config, reward=weights), {}
        if getattr(for_practice(config).course, "map", None) not in (None, getattr(config.course, "map", None)):
            raise InputError("compare cannot send a separate practice map to its workers. Use course.map for both.")
        if isinstance(config.course, Room) and config.course.map:
            drawn = read_map(config.course)
            course = replace(config.course, map=Path(config.course.map).name, map_sha256=drawn.sha256)
            config, files = replace(config, course=course), drawn.files
        return cls(config, 0, episodes, terms if weights.keys() - TERMS.keys() else None, files)

    @property
    def key(self) -> str:
        terms = self.terms.identity["sha256"] if self.terms else None
        nameless = replace(self.config, name="config", description="")
        described = msgspec.json.encode([nameless, self.episodes, terms, code_hash()])
        return f"{hashlib.sha256(described).hexdigest()[:16]}-seed{self.seed}"


class Trial(msgspec.Struct, frozen=True, dict=True):
    seed: int
    passed_mean: float  # This and the next two are of the kept policy, on unseen episodes.
    success_rate: float
    outcomes: dict[str, float]  # The share that ended in each way.
    curves: dict[str, list[float]]  # Of training episodes: `episode`, `update`, and each measure and its `mean.`
    checks: dict[str, list[float]]  # Those that chose the policy to keep.
    cpu_s: float
    stuck_rate: float | None = None  # Version 1 has neither of these, and its scores had no reflex.
    filtered_share: float | None = None
    driving: dict[str, float] = {}  # Speed and habits. Version 2 has none of these three.
    checked: dict[str, list[float]] = {}  # Unseen episodes, driven by the policy as it was along the way.
    policy: str | None = None  # Its file, from the comparison's folder.
    format_version: int = FORMAT_VERSION

    @property
    def measures(self) -> dict[str, float]:
        """All that is known of how the kept policy drives, but for its passes."""
        shares = {name: getattr(self, name) for name in ("success_rate", "stuck_rate", "filtered_share")}
        return {name: share for name, share in shares.items() if share is not None} | self.driving | self.outcomes

    @cached_property
    def curve(self) -> dict[str, list[float]]:
        """The means of `checked` at each update."""
        _, moment, counts = np.unique(self.checked.get("update", []), return_inverse=True, return_counts=True)
        return {name: (np.bincount(moment, values) / counts).tolist() for name, values in self.checked.items()}

    def time_to(self, passes: float) -> tuple[float, float]:
        """The updates and the seconds of CPU after which a check first had this many passes, or inf."""
        points = zip(*(self.curve.get(name, []) for name in ("update", "cpu_s", "passes")), strict=True)
        return next(((update, cpu_s) for update, cpu_s, mean in points if mean >= passes), (math.inf, math.inf))

    def save(self, path: Path) -> None:
        write_atomically(path, msgspec.json.encode(self))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged, since the run can be done again."""
        try:
            fields = msgspec.json.decode(path.read_bytes(), type=dict[str, object])
            check_version(str(path), fields.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
            return msgspec.convert(fields, cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return None


def run_job(job: Job) -> tuple[Trial, bytes]:
    """Returns the policy's file too."""
    if not job.map_files:
        return _train_and_score(job, job.config)
    with TemporaryDirectory() as folder:
        for name, content in job.map_files.items():
            Path(folder, name).write_bytes(content)
        course = replace(job.config.course, map=str(Path(folder, next(iter(job.map_files)))))
        return _train_and_score(job, replace(job.config, course=course))


def _train_and_score(job: Job, config: Config) -> tuple[Trial, bytes]:
    def terms() -> Terms | None:
        return job.terms.load() if job.terms else None  # Anew for each batch of cars, in case one keeps state.

    started, session = time.thread_time(), Session(config, job.seed, terms(), threads=1)
    snapshots, network = train_with_snapshots(session), session.run()
    with threadpool_limits(1, "blas"):
        checked = check_all(config, terms(), job.seed, snapshots)
    played = drive(config, greedy(network), evaluation_seeds(job.seed, job.episodes), threads=1)
    score, habits = Score.of(played, config), Habits.of(played, config)
    provenance = {"seed": job.seed, "terms": job.terms.identity if job.terms else None}
    policy = to_policy(network, session.config, provenance)
    trial = Trial(
        *(job.seed, score.passed_mean, score.success_rate),
        outcomes={
            end.name.lower(): float(np.mean(played["outcome"] == end))
            for end in Outcome
            if end != Outcome.DRIVING and (config.goal or end != Outcome.MISSED)
        },
        curves=curves_of(dict(zip(session.trainer.columns, session.trainer.log.T, strict=True))),
        checks={name: [getattr(one, name) for one in session.checks] for name in ("update", "episodes", "passed_mean")},
        cpu_s=time.thread_time() - started,
        stuck_rate=score.stuck_rate,
        filtered_share=score.filtered_share,
        driving={"crash_rate": score.crash_rate, "speed_mean": score.speed_mean}
        | {name: getattr(habits, name) for name in ("reversals_per_s", "swerves_per_s", *HABITS)},
        checked=checked,
    )
    return trial, policy.model


def curves_of(log: dict[str, Doubles]) -> dict[str, list[float]]:
    """A few hundred points from the columns of a run's metrics."""
    updates = log["update"]
    curves = {"episode": np.arange(1.0, len(updates) + 1), "update": updates, "passes": log["passes"]}
    curves |= {"score": log["score"]} | {f"mean.{name}": running_mean(log[name]) for name in ("passes", "score")}
    # Half of the points are even in episodes and half in updates, since late episodes are few and long.
    shares = np.linspace(0, 1, POINTS // 2)
    kept = np.arange(len(updates))
    if len(kept) > POINTS:
        kept = np.union1d((shares * kept[-1]).astype(int), np.searchsorted(updates, shares * updates[-1]))
    return {name: values[kept].round(4).tolist() for name, values in curves.items()}
