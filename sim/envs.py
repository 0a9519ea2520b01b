"""Gymnasium's view of a scenario: `gym.make("raydrive.sim.envs:raydrive/Classic-v0")`, and `gym.make_vec`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .arrays import Array, Bools, Floats
from .config import ConfigSource, load_config, preset_names
from .config.loading import Overrides
from .continuous import Stick
from .errors import InputError
from .pilot import Spec
from .rewards import TermsSource, check_weights, load_terms
from .seeds import TRAINING_FROM, next_seeds
from .task import Task

if TYPE_CHECKING:
    from .view import EnvView

RENDER_MODES = ["human", "rgb_array"]
Info = dict[str, Any]


class _Face:
    """What the single and the vector environment share."""

    metadata: dict[str, Any]

    def _build(
        self,
        config: ConfigSource,
        overrides: Overrides,
        terms: TermsSource,
        cars: int,
        mode: str | None,
        continuous: bool,
    ) -> tuple[gym.Space[Any], gym.Space[Any]]:
        """Returns one car's observation space and action space."""
        if mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be one of {RENDER_MODES}, not {mode!r}.")
        config, terms = load_config(config, overrides), load_terms(terms)
        check_weights([config.reward], terms)
        if continuous:
            Stick(Spec.of(config))
        self.task, self._continuous = Task(config, cars, terms, continuous=continuous), continuous
        self.metadata = self.metadata | {"render_fps": round(1 / self.task.fleet.spec.period_s) or 1}
        self.render_mode = mode
        self._view: EnvView | None = None
        self._started = False
        actions = gym.spaces.Box(-1, 1, (2,), np.float32) if continuous else gym.spaces.Discrete(self.task.actions)
        return gym.spaces.Box(self.task.fleet.pilot.inputs.low, 1, dtype=np.float32), actions

    def _start(self, seeds: Sequence[int | None], generator: np.random.Generator, cars: Bools | None = None) -> Floats:
        """A car with no seed goes on to the episode that follows its last."""
        last = self.task.fleet.simulator.cars["seed"]
        chosen = next_seeds(last if self._started else generator.integers(TRAINING_FROM, size=len(last)))
        for car, seed in enumerate(seeds):
            if seed is not None:
                chosen[car] = int(seed) % 2**63
        obs = self.task.restart(cars, chosen) if cars is not None and self._started else self.task.reset(chosen)
        self._started = True
        if self.render_mode == "human":
            self._draw(0)
        return obs.copy()

    def _checked(self, actions: Any, batch: tuple[int, ...]) -> Array:
        """As the task takes them. `batch` is the shape of the cars, which for a single environment is ()."""
        given = np.asarray(actions)
        numbers = given.dtype.kind in "biuf"
        if self._continuous:
            if numbers and given.shape == (*batch, 2) and np.isfinite(given).all():
                return given.reshape(-1, 2)
            wanted = "a speed and a turn, each from -1 to 1"
        else:
            if numbers and given.shape in (batch, batch or (1,)) and (given.dtype.kind != "f" or _whole(given)):
                whole = given.astype(np.int64, copy=False).ravel()
                if whole.view(np.uint64).max() < self.task.actions:
                    return whole
            wanted = f"a whole number from 0 to {self.task.actions - 1}"
        each = f" for each of {batch[0]:,} cars" if batch else ""
        raise InputError(f"An action is {wanted}{each}, not {actions!r}.")

    def _endings(self) -> dict[str, Any]:
        """What `info` adds at an episode's end, for every car."""
        simulator, by_term = self.task.fleet.simulator, zip(self.task.reward.names, self.task.totals, strict=True)
        return {"crashed": simulator.crashed, "is_success": simulator.succeeded, "reward_terms": dict(by_term)}

    def _draw(self, car: int) -> Array | None:
        if self.render_mode is None:
            return None
        if self._view is None:
            from .view import EnvView

            self._view = EnvView(self.task, self.render_mode)
        return self._view.render(car)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_view": None}  # A copy opens a window of its own.

    def _close_view(self) -> None:
        if self._view is not None:
            self._view.close()
            self._view = None


class DriveEnv(_Face, gym.Env[Floats, Any]):
    """One car. `reset(seed=n)` gives the same episode as `raydrive run --sim --seed n`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        config: ConfigSource = "classic",
        overrides: Overrides = None,
        terms: TermsSource = None,
        render_mode: str | None = None,
        continuous: bool = False,
    ) -> None:
        self.observation_space, self.action_space = self._build(config, overrides, terms, 1, render_mode, continuous)
        self._batches = {} if continuous else {action: np.array([action]) for action in range(self.task.actions)}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        return self._start([seed], self.np_random)[0], {"passed": 0}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        try:
            batch = self._batches[action]
        except (KeyError, TypeError):
            batch = self._checked(action, ())
        obs, reward, terminated, truncated, ended = self.task.step(batch)
        info: Info = {"passed": self.task.fleet.simulator.passed.item()}
        if ended is not None:
            info |= _of_one(self._endings())
        if self.render_mode == "human":
            self._draw(0)
        return obs[0].copy(), reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        return self._draw(0)

    def close(self) -> None:
        self._close_view()


class DriveVectorEnv(_Face, VectorEnv[Floats, Array, Array]):
    """Many cars in one batch. Car i of `reset(seed=n)` meets the episodes of a single environment seeded n + i."""

    metadata = DriveEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        config: ConfigSource = "classic",
        overrides: Overrides = None,
        terms: TermsSource = None,
        render_mode: str | None = None,
        continuous: bool = False,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if autoreset_mode not in (modes := [*AutoresetMode, *(mode.value for mode in AutoresetMode)]):
            raise InputError(f"autoreset_mode must be an AutoresetMode or one of {modes[3:]}, not {autoreset_mode!r}.")
        if max_episode_steps not in (None, -1) and not (
            isinstance(max_episode_steps, int | np.integer) and max_episode_steps > 0
        ):
            raise InputError(f"max_episode_steps must be a whole number above 0, not {max_episode_steps!r}.")
        spaces = self._build(config, overrides, terms, num_envs, render_mode, continuous)
        self.num_envs, self.autoreset_mode = num_envs, AutoresetMode(autoreset_mode)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self._step_limit = None if max_episode_steps == -1 else max_episode_steps  # -1 is Gymnasium's word for none.
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(space, num_envs) for space in spaces)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        seeds: Any = [None] * self.num_envs if seed is None else seed
        if np.ndim(seeds) == 0:
            super().reset(seed=int(seeds))
            seeds = range(seeds, seeds + self.num_envs)
        if len(seeds) != self.num_envs or not all(
            one is None or (isinstance(one, int | np.integer) and one >= 0) for one in seeds
        ):
            raise InputError(f"A list of seeds needs {self.num_envs:,} entries, each None or a whole number from 0.")
        cars = (options or {}).get("reset_mask")
        if cars is not None and not (
            isinstance(cars, np.ndarray) and (cars.dtype, cars.shape) == (bool, (len(seeds),))
        ):
            raise InputError(f"reset_mask must be a NumPy array of {self.num_envs:,} booleans.")
        return self._start(seeds, self.np_random, cars), self._passes(cars)

    def step(self, actions: Array) -> tuple[Floats, Array, Array, Array, Info]:
        simulator = self.task.fleet.simulator
        if simulator.ended and self.autoreset_mode == AutoresetMode.DISABLED:
            raise InputError('An episode has ended. Restart it first: reset(options={"reset_mask": ended}).')
        obs, reward, terminated, truncated, ended = self.task.step(self._checked(actions, (self.num_envs,)))
        obs, truncated, info = obs.copy(), truncated.copy(), self._passes()
        endings = {} if ended is None else _masked(self._endings(), simulator.done)
        if self._step_limit and (late := simulator.cars["step"] >= self._step_limit).any():
            truncated |= late
            self.task.cut_short(late)
        if simulator.ended and self.autoreset_mode == AutoresetMode.SAME_STEP:
            done, final_obs = simulator.done, np.full(self.num_envs, None)
            for car in np.flatnonzero(done):
                final_obs[car] = obs[car]
            final_info = self._passes(done) | endings
            endings = {"final_obs": final_obs, "_final_obs": done, "final_info": final_info, "_final_info": done.copy()}
            obs, info = self._start([], self.np_random, done), self._passes()
        elif self.render_mode == "human":
            self._draw(0)
        return obs, reward, terminated.copy(), truncated, info | endings

    def render(self) -> Any:
        return tuple(map(self._draw, range(self.num_envs))) if self.render_mode == "rgb_array" else self._draw(0)

    def close_extras(self, **_: Any) -> None:
        self._close_view()

    def _passes(self, cars: Bools | None = None) -> Info:
        passed = self.task.fleet.simulator.passed.astype(int)
        if cars is None:
            return {"passed": passed, "_passed": np.ones(self.num_envs, bool)}
        return _masked({"passed": passed}, cars)


def _whole(numbers: Array) -> bool:
    return bool(np.all((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**31)))


def _of_one(info: Info) -> Info:
    return {name: _of_one(value) if isinstance(value, dict) else value.item() for name, value in info.items()}


def _masked(info: Info, cars: Bools) -> Info:
    """In Gymnasium's form for what only some cars have: the others' entries are 0, and `_name` says which count."""
    values = {name: _masked(value, cars) if isinstance(value, dict) else value * cars for name, value in info.items()}
    return values | {f"_{name}": cars.copy() for name in info}


for _name, _preset in (
    {name.title().replace("-", ""): name for name in preset_names()} | {"Paper": "paper-r2"}
).items():
    gym.register(
        f"raydrive/{_name}-v0",
        entry_point=f"{__name__}:DriveEnv",
        vector_entry_point=f"{__name__}:DriveVectorEnv",
        kwargs={"config": _preset},
    )
gym.register("raydrive/GridWorld-v0", entry_point="raydrive.sim.gridworld.env:GridWorldEnv")
