"""The trainer's settings."""

from typing import Annotated, Any, Literal, Self

from msgspec import Meta, StructMeta
from msgspec.structs import asdict, replace

from .fields import Share, Table, demand

Count = Annotated[int, Meta(ge=1, le=10**10)]
Width = Annotated[int, Meta(ge=1, le=4096)]


class _NotingWhatIsGiven(StructMeta):
    def __call__(cls, *values: Any, **named: Any) -> Any:
        made = super().__call__(*values, **named)
        vars(made)["_given"] = {*made.__struct_fields__[: len(values)], *named}
        return made


class Learner(Table, frozen=True, dict=True, metaclass=_NotingWhatIsGiven):
    hidden: Annotated[tuple[Width, ...], Meta(min_length=1, max_length=8)] = (64, 64)
    double: bool = True  # Double DQN, or plain DQN.
    target_every: Count = 100  # Updates between copies to the target network; 1 is the same as having none.
    gamma: Share = 0.93  # For each decision.
    n_step: Annotated[int, Meta(ge=1, le=100)] = 2
    mirror: bool = False  # Learn from mirror images too. Training turns it off where left and right may differ.
    reflex: bool = False  # Train behind the reflex. Every score has it on, whatever this says.
    loss: Literal["huber", "mse"] = "huber"
    action_gap: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # Widens the best action's lead by 1 / (1 - this).
    learning_rate: Annotated[float, Meta(gt=0, le=1e6)] = 2e-3
    anneal: bool = True  # The learning rate falls linearly to nothing: by each check, if `enough_passes` is set.
    average: Annotated[float, Meta(ge=0, lt=1)] = 0.99  # The policy is this exponential average of the weights.

    cars: Annotated[int, Meta(ge=1, le=100_000)] = 64  # There is one update for each step of all of them.
    batch: Annotated[int, Meta(ge=1, le=65_536)] = 256
    replay: Count = 200_000
    # If set, replay is prioritised: a step is drawn more often the larger its last error was, up to this error.
    priority_error: Annotated[float, Meta(ge=1e-6, le=1e6)] | None = None
    updates: Count = 5_000
    episodes: Count | None = None  # If set, training also ends after this many episodes.

    epsilon_end: Share = 0.02
    explore_share: Share = 0.1  # Epsilon falls linearly from 1 over this share of training,
    epsilon_decay: Share | None = None  # or, if this is set, is multiplied by it at each update.

    checks: Annotated[int, Meta(ge=1, le=1000)] = 4  # How often the policy is scored on unseen seeds.
    check_episodes: Annotated[int, Meta(ge=1, le=100_000)] = 64
    enough_passes: Annotated[float, Meta(ge=0, le=1e6)] | None = None  # If set, a check with this mean ends training.
    keep: Literal["best", "last"] = "best"

    def over(self, defaults: Self) -> Self:
        """`defaults`, with the settings that were named when this was made. One from a config names them all."""
        settings = asdict(self)
        return replace(defaults, **{name: settings[name] for name in vars(self).get("_given", settings)})

    def __post_init__(self) -> None:
        least = max(self.batch, self.cars) + self.cars * (self.n_step + 2)
        demand(self.replay >= 2 * least, f"replay must be at least {2 * least} for these cars, batch and n_step")
