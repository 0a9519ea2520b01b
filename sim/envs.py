"""Gymnasium's view of a scenario: `gym.make("raydrive.sim.envs:raydrive/Classic-v0")`, and `gym.make_vec`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .arrays import Array, Floats, Ints
from .config import ConfigSource, load_config, preset_names
from .config.loading import Overrides
from .errors import InputError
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
        self, config: ConfigSource, overrides: Overrides, terms: TermsSource, cars: int, mode: str | None
    ) -> None:
        if mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be one of {RENDER_MODES}, not {mode!r}.")
        config, terms = load_config(config, overrides), load_terms(terms)
        check_weights([config.reward], terms)
        self.task = Task(config, cars, terms)
        self.metadata = self.metadata | {"render_fps": round(1 / self.task.fleet.spec.period_s) or 1}
        self.render_mode = mode
        self._view: EnvView | None = None
        self._started = False

    def _spaces(self) -> tuple[gym.Space[Any], gym.Space[Any]]:
        return gym.spaces.Box(self.task.fleet.pilot.inputs.low, 1, dtype=np.float32), gym.spaces.Discrete(
            self.task.actions
        )

    def _start(self, seeds: Ints | None, generator: np.random.Generator) -> Floats:
        if seeds is None and self._started:
            seeds = next_seeds(self.task.fleet.simulator.cars["seed"])
        elif seeds is None:
            seeds = next_seeds(generator.integers(TRAINING_FROM, size=self.task.cars))
        self._started = True
        obs = self.task.reset(seeds).copy()
        if self.render_mode == "human":
            self._draw(0)
        return obs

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
    ) -> None:
        self._build(config, overrides, terms, 1, render_mode)
        self.observation_space, self.action_space = self._spaces()
        self._batches = {action: np.array([action]) for action in range(self.task.actions)}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        obs = self._start(None if seed is None else np.array([seed % 2**63]), self.np_random)
        return obs[0], {"passed": 0}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        batch = self._batches.get(int(action))
        if batch is None:
            raise InputError(f"An action is a whole number from 0 to {self.task.actions - 1}, not {action!r}.")
        obs, reward, terminated, truncated, ended = self.task.step(batch)
        simulator = self.task.fleet.simulator
        info: Info = {"passed": simulator.passed.item()}
        if ended is not None:
            info |= {"crashed": simulator.crashed.item(), "is_success": simulator.succeeded.item()}
            info["reward_terms"] = dict(zip(self.task.reward.names, self.task.totals[:, 0].tolist(), strict=True))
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
    ) -> None:
        self._build(config, overrides, terms, num_envs, render_mode)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | Sequence[int] | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: each car restarts by itself on the step after its end.")
        seeds = None if seed is None else np.asarray(seed, np.int64)
        if seeds is not None and seeds.ndim == 0:
            super().reset(seed=int(seeds))
            seeds = seeds + np.arange(self.num_envs)
        return self._start(seeds, self.np_random), self._info()

    def step(self, actions: Array) -> tuple[Floats, Array, Array, Array, Info]:
        actions = np.asarray(actions, np.int64)
        if actions.shape != (self.num_envs,) or actions.view(np.uint64).max() >= self.task.actions:
            raise InputError(f"Expected {self.num_envs} actions, each from 0 to {self.task.actions - 1}.")
        obs, reward, terminated, truncated, _ = self.task.step(actions)
        if self.render_mode == "human":
            self._draw(0)
        return obs.copy(), reward, terminated.copy(), truncated.copy(), self._info()

    def render(self) -> Any:
        return tuple(map(self._draw, range(self.num_envs))) if self.render_mode == "rgb_array" else self._draw(0)

    def close_extras(self, **_: Any) -> None:
        self._close_view()

    def _info(self) -> Info:
        return {"passed": self.task.fleet.simulator.passed.copy(), "_passed": np.ones(self.num_envs, bool)}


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
