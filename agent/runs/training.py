"""Training into a folder, in a way that can be stopped at any moment and taken up again."""

import filecmp
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from difflib import ndiff
from os import PathLike
from pathlib import Path

import msgspec

from raydrive.sim.config import Config, ConfigSource, config_from_dict, load_config, to_toml, with_map_in
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError, RaydriveError, command_line
from raydrive.sim.files import write_atomically
from raydrive.sim.rewards import Terms, TermsSource, check_weights, find_terms

from ..dqn import Diverged
from ..export import to_policy
from ..policy import CHECKPOINT_FILE, POLICY_FILE
from . import FAILED_BELOW, metrics
from .checkpoint import Checkpoint, Header, find_checkpoint, load_checkpoint, save_checkpoint
from .folder import (
    CONFIG_FILE,
    REPLACEMENT_FOLDER,
    clear_for_run,
    holding,
    refuse_to_overwrite,
    replace_run,
    unused_folder,
)
from .own_map import copy_map, pin_map, refuse_another_map
from .session import Check, Session

Watcher = Callable[[Session], None]

SLICE_S = 0.05  # How long training runs between looks at the watcher, the clock and Ctrl-C.
CHECKPOINT_EVERY_S = 5.0
CHECKPOINT_SHARE = 0.03  # A large replay is saved less often, so that saving takes at most this share of the time.


class Interrupted(RaydriveError):
    exit_status = 130
    label = ""


@dataclass(frozen=True)
class Run:
    folder: Path
    config: Config
    seed: int
    updates: int
    episodes: int
    kept: Check  # How the saved policy scored in its check.
    unwritten: tuple[Path, ...] = ()  # Tables or curves that could not be replaced. Resuming writes them.

    @property
    def policy_path(self) -> Path:
        return self.folder / POLICY_FILE

    @property
    def failed(self) -> bool:
        """Whether it has not learnt to drive. A policy with the 17th input is a study, which may show just that."""
        return self.kept.success_rate < FAILED_BELOW and not self.config.observation.passed


def train(
    config: ConfigSource = "classic",
    out: str | Path | None = None,
    seed: int = 0,
    *,
    overrides: Overrides = None,
    terms: TermsSource = None,
    force: bool = False,
    tensorboard: bool = False,
    watcher: Watcher | None = None,
) -> Run:
    """Train, and write the run to `out` (by default a new folder in runs/). `watcher` is called many times a second."""
    config, map_files = pin_map(load_config(config, overrides))
    folder = unused_folder(config.name) if out is None else Path(out)
    if not force:
        refuse_to_overwrite(folder)
    if tensorboard:
        metrics.require_tensorboard()
    own = find_terms(terms)
    # Everything that can refuse the job does so before the folder is touched.
    user_terms = own.load() if own else None
    check_weights([config.reward], user_terms)
    session = Session(config, seed, user_terms)
    stored = msgspec.to_builtins(with_map_in(session.config, Path()))
    header = Header(stored, session.seed, own.identity if own else None)
    with holding(folder), _stop_requests() as stop:
        if not force:
            refuse_to_overwrite(folder)  # Another process may have come and gone since.
            refuse_another_map(map_files, folder)
        working = clear_for_run(folder)
        copy_map(map_files, working)
        save_checkpoint(working, Checkpoint(header, session.state()))
        return _carry_on(folder, working, header, session, terms, stop, tensorboard, watcher)


def resume(
    folder: str | Path, *, terms: TermsSource = None, tensorboard: bool = False, watcher: Watcher | None = None
) -> Run:
    """Go on from the run's checkpoint, to the very policy that an unbroken run would have given."""
    folder = Path(folder).parent if Path(folder).name == REPLACEMENT_FOLDER else Path(folder)
    working = folder / REPLACEMENT_FOLDER if (folder / REPLACEMENT_FOLDER / CHECKPOINT_FILE).exists() else folder
    if not folder.is_dir():
        raise InputError(f"{folder} is not a run's folder.")
    find_checkpoint(working)  # Before the lock, which would leave a file in a folder that is not ours.
    if tensorboard:
        metrics.require_tensorboard()
    with holding(folder):
        header, arrays = load_checkpoint(working)
        user_terms = _same_terms(header, terms)
        config = with_map_in(config_from_dict(header.config, str(folder)), working)
        _refuse_edits(folder, working, config)
        session = Session(config, header.seed, user_terms)
        try:
            session.restore(arrays)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f"The checkpoint in {folder} does not fit its own config ({error}).") from None
        del arrays
        with _stop_requests() as stop:
            return _carry_on(folder, working, header, session, terms, stop, tensorboard, watcher)


def _refuse_edits(folder: Path, working: Path, config: Config) -> None:
    """A run goes on with the config in its checkpoint, so a setting changed in config.toml would do nothing."""
    path, old = working / CONFIG_FILE, folder / CONFIG_FILE
    if not path.exists():
        return
    if old.exists() and old.stat().st_mtime_ns > path.stat().st_mtime_ns and not filecmp.cmp(old, path):
        raise InputError(f"{old} was edited after the run that is replacing it began. Move it out of {folder} first.")
    try:
        edited = _stored_text(load_config(path)).splitlines()
    except InputError as error:
        change = str(error).rstrip(".")
    else:
        if edited == (begun := _stored_text(config).splitlines()):
            return
        change = next((line for line in ndiff(begun, edited) if line[0] == "+"), "  a setting is gone")[2:]
    raise InputError(
        f"{path} has been edited ({change}), but a run can only go on as it began. To train with the edits: "
        f"{command_line('train', path)}\nTo go on without them, move that file out of {working}."
    )


def _stored_text(config: Config) -> str:
    return to_toml(with_map_in(config, Path()))


def _same_terms(header: Header, terms: TermsSource) -> Terms | None:
    """The run names its terms, but only the user may have them loaded."""
    found, begun = find_terms(terms), header.terms
    if begun is None:
        if found:
            raise InputError("This run was started without reward terms of your own. Leave out --terms.")
        return None
    if found and found.identity["sha256"] == begun.get("sha256"):
        return found.load()
    if "given_as" in begun:
        raise InputError(
            f"This run was given the reward terms {begun.get('name')} as functions. Give the same ones, unchanged, "
            "from Python: raydrive.agent.resume(folder, terms=...)"
        )
    if found is None:
        raise InputError(f"This run uses the reward terms in {begun.get('name')}. Give that file with --terms.")
    raise InputError(
        f"{terms} is not the file that this run started with: its hash differs. Restore it, or start anew."
    )


def _carry_on(
    folder: Path,
    working: Path,
    header: Header,
    session: Session,
    terms: TermsSource,
    stop: threading.Event,
    tensorboard: bool,
    watcher: Watcher | None,
) -> Run:
    """Train in `working`, which is `folder` or the replacement inside it."""
    if not (working / CONFIG_FILE).exists():
        write_atomically(working / CONFIG_FILE, _stored_text(session.config))
    untouched = "" if working == folder else f" The old run in {folder} is as it was."
    with ExitStack() as stack:
        board = metrics.TensorBoardLog(working, session) if tensorboard else None
        if board:
            stack.callback(board.close)
        save_at = time.monotonic() + CHECKPOINT_EVERY_S
        try:
            for _ in _slices(session, stop):
                if watcher:
                    watcher(session)
                if (started := time.monotonic()) > save_at and not session.finished:
                    _save(working, header, session)
                    if board:
                        board.catch_up()
                    save_at = started + max(CHECKPOINT_EVERY_S, (time.monotonic() - started) / CHECKPOINT_SHARE)
        except Diverged as error:
            _write_policy(working, header, session)
            metrics.write_reports(working, session)
            kept = f"The best policy so far is {working / POLICY_FILE}." if session.best else "No policy was saved."
            raise Diverged(f"{error} {kept}{untouched}") from None
    _save(working, header, session)
    if session.kept is None or not session.finished:
        if terms and not isinstance(terms, str | PathLike):
            command = f"raydrive.agent.resume({str(folder)!r}, terms=...), with the same terms"
        else:
            command = command_line("train", "--resume", folder, *(["--terms", terms] if terms else []))
        raise Interrupted(f"Stopped, and saved.{untouched} To go on: {command}")
    run = Run(working, session.config, session.seed, session.trainer.updates, session.trainer.episodes, session.kept)
    if working != folder and not (run.failed and metrics.best_success_rate(folder) >= FAILED_BELOW):
        replace_run(folder)
        run = replace(run, folder=folder, config=with_map_in(run.config, folder))
    return replace(run, unwritten=tuple(metrics.write_reports(run.folder, session)))


def _slices(session: Session, stop: threading.Event) -> Iterator[None]:
    updates = 1
    while not (session.finished or stop.is_set()):
        started = time.monotonic()
        session.advance(updates)
        updates = max(1, updates // 2) if time.monotonic() - started > SLICE_S else updates + updates // 4 + 1
        yield


def _save(folder: Path, header: Header, session: Session) -> None:
    try:  # First, since a disk with no room for the replay may have room for these.
        _write_policy(folder, header, session)
        if not session.finished:
            metrics.write_reports(folder, session)
    finally:
        save_checkpoint(folder, Checkpoint(header, session.state()))


def _write_policy(folder: Path, header: Header, session: Session) -> None:
    if session.best is not None:
        policy = to_policy(session.best, session.config, {"seed": header.seed, "terms": header.terms})
        write_atomically(folder / POLICY_FILE, policy.model)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a request, so that training stops between updates and not inside one."""
    stop = threading.Event()

    def request(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                stack.callback(signal.signal, number, signal.signal(number, request))
        yield stop
