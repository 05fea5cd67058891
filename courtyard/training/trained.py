"""A learner with its parameters, as a component of an agent."""

from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, State
from courtyard.decision.prediction import is_dynamics, sample_final_positions
from courtyard.ball.physics import apply_impulse
from courtyard.ball.world import World
from courtyard.errors import InputError
from courtyard.protocols import Known
from courtyard.training.learner import Params

_ROLE_METHODS = frozenset(
    {"sample_next", "log_likelihood", "decode_position", "revise_belief"}
    | {"estimate", "init", "update", "get_belief", "select_action"}
)
_SIZE_ATTRIBUTES = frozenset({"width", "sample_count", "ensemble_size"})


@dataclass(frozen=True)
class TemplateInputs:
    """The arguments of `Learner.build_template`. All instances are equal, so that models share compiled code."""

    example: dict[str, Any] = field(compare=False)
    known: Known = field(compare=False)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Trained:
    """The result of `learn`: a pytree that follows the protocol of each role that its learner has.

    Attributes:
        params: What `fit` returned.
        learner: The learner.
        horizon: `task.horizon` in training, or 0 after a control task.
        template_inputs: What a checkpoint needs in order to rebuild the structure of `params`.
    """

    params: Params
    learner: Any = field(metadata={"static": True})
    horizon: int = field(metadata={"static": True})
    template_inputs: TemplateInputs | None = field(default=None, repr=False, metadata={"static": True})

    def __call__(self, state: State, nudge: Action, known: Known, key: Key) -> Array:
        """Return the endings, as a `Model`."""
        self.validate_support(known)
        if hasattr(self.learner, "ending"):
            return self.learner.ending(self.params, state, nudge, self._restrict(known), key)
        if not is_dynamics(self):
            raise InputError(f"As a model, {type(self.learner).__name__} must define step, sample_next or ending.")
        if not is_dynamics(self.learner):  # `step` takes no action, so the loop need not carry the nudge
            state, nudge = apply_impulse(state, nudge), jnp.zeros(2)
        return sample_final_positions(self, state, nudge, known, key)

    def __getattr__(self, name: str) -> Any:
        """Bind the parameters to the learner's method `name`, and withhold the constants from it."""
        if name in _SIZE_ATTRIBUTES:
            return getattr(self.learner, name)
        if name not in _ROLE_METHODS:
            raise AttributeError(name)
        if name == "sample_next" and not hasattr(self.learner, name) and hasattr(self.learner, "step"):
            return self._step_after_impulse
        method = getattr(self.learner, name)
        return lambda *arguments: method(self.params, *map(self._restrict, arguments))

    def validate_support(self, known: Known) -> None:
        """Refuse another horizon if the model goes straight to the ending.

        Args:
            known: Supplies the task.
        """
        is_direct = hasattr(self.learner, "ending") and not is_dynamics(self)
        if is_direct and getattr(known.task, "horizon", self.horizon) != self.horizon:
            raise InputError(f"This model predicts the ending only for task.coast_steps={self.horizon - 1}.")

    def revise(self, world: World) -> World:
        """Return the world with what the learner has found out about it.

        Args:
            world: The assumed world.
        """
        return self.learner.revise(self.params, world) if hasattr(self.learner, "revise") else world

    def get_member(self, index: Array | int) -> Trained:
        """Return one member of an ensemble.

        Args:
            index: From 0 to `ensemble_size` − 1.
        """
        return replace(self, params=jax.tree.map(lambda x: x[index] if eqx.is_array(x) and x.ndim else x, self.params))

    def _step_after_impulse(self, state: State, action: Action, known: Known, key: Key) -> State:
        return self.learner.step(self.params, apply_impulse(state, action), self._restrict(known))

    def _restrict(self, argument: Any) -> Any:
        if not isinstance(argument, Known):
            return argument
        return argument._replace(world=self.revise(withhold_constants(argument.world)))


@jax.tree_util.register_static
class _Withheld:
    """Replaces a constant, and raises when it is used."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("A learner is not told friction or restitution: it has to learn them from its trials.")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __neg__ = __pow__ = __lt__ = __gt__ = __float__ = __array__ = __jax_array__ = _refuse


_WITHHELD: Any = _Withheld()


def withhold_constants(world: World) -> World:
    """Return `world` without its friction, restitution and wind."""
    return world._replace(friction=_WITHHELD, restitution=_WITHHELD, wind=None)
