"""What every setting of a run shares: the real world, the task, the launches and the budgets."""

import functools
from collections.abc import Sequence

import equinox as eqx

from courtyard._internal.rng import Draws, Seed, create_draws
from courtyard._internal.validation import MAX_LAUNCHES, is_list, validate_budgets, validate_integer, validate_seed
from courtyard.ball.speed_limit import validate_reachable_speed
from courtyard.ball.task import AnyTask, ControlTask, Task
from courtyard.ball.world import World, validate_world
from courtyard.errors import ArgumentError


class Experiment(eqx.Module):
    """The conditions under which agents are compared. All of them face the same launches, noise and jolts.

    Attributes:
        launches: The number of launches, which are episodes in a control task.
        k: The planning budget in evaluations of the cost, per decision. A list reports those budgets. A number
            reports every budget up to it in the nudge task, and itself alone in a control task.
        seed: "lesson" for the lesson's draws, or an integer from 0 to 2³² − 1.
        world: The real world.
        task: A `Task` or a `ControlTask`.
        chunk: The most launches per compiled call. By default it suits the device. Memory may lower it.
    """

    launches: int = eqx.field(default=60, static=True)
    k: int | Sequence[int] = eqx.field(default=512, static=True)
    seed: Seed = eqx.field(default="lesson", static=True)
    world: World = World()
    task: AnyTask = Task()
    chunk: int | None = eqx.field(default=None, static=True)

    def __post_init__(self) -> None:
        if not isinstance(self.task, Task | ControlTask):
            raise ArgumentError("task", self.task, "a Task or a ControlTask")
        budgets = validate_budgets(self.k)
        self.launches = validate_integer("launches", self.launches, 1, MAX_LAUNCHES)
        self.k = budgets if is_list(self.k) else budgets[-1]
        self.seed = validate_seed(self.seed)
        self.world = validate_world(self.world)
        self.chunk = None if self.chunk is None else validate_integer("chunk", self.chunk, 1, 1_000_000)
        validate_reachable_speed(self.world, self.task)

    @property
    def budgets(self) -> tuple[int, ...]:
        """The budgets that are reported, in ascending order."""
        if not isinstance(self.k, int):
            return tuple(self.k)
        return (self.k,) if isinstance(self.task, ControlTask) else _expand_budget(self.k)

    @property
    def draws(self) -> Draws:
        """The random streams of the evaluation's launches."""
        return create_draws(self.seed)


_expand_budget = functools.lru_cache(validate_budgets)
