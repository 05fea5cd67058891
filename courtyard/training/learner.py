"""The contract for a component that is fitted on real trials."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import equinox as eqx
import jax

from courtyard._internal.arrays import Key
from courtyard.errors import InputError
from courtyard.protocols import Problem
from courtyard.training.trial_checks import MAX_TRIAL_STEPS
from courtyard.training.trials import Trials

type Params = Any  # any pytree, such as an `equinox.Module`
type Report = Callable[[Any, float], None]  # the newest losses, as an array or a dict of them, and the share done


def ignore_report(losses: Any, progress: float) -> None:
    """Discard the losses."""


def skip_training(losses: Any, progress: float) -> None:
    """Stand in for `report` when only the parameters' structure is needed. `train_ensemble` then returns at once."""


class Configurable:
    """The base of learners, which are frozen dataclasses of options."""

    def validate_support(self, known: Problem) -> None:
        """Raise `InputError` for a problem in which this learner cannot work.

        Args:
            known: The assumed problem, without its constants.
        """

    def set_options(self, **options: Any) -> None:
        """Replace fields of a frozen dataclass with their validated values, from `__post_init__`.

        Args:
            **options: The new values, by field name.
        """
        for name, value in options.items():
            object.__setattr__(self, name, value)


class Learner(Configurable, ABC):
    """A model or estimator that is learned. Write `fit`, and the methods of one or more roles.

    A role's methods are those of its protocol, with `params` as the first argument.

    | Role | Methods |
    |---|---|
    | `Model` | `ending(params, state, nudge, known, key)` |
    | `Dynamics` | `sample_next(params, state, action, known, key)`, or `step(params, state, known)` after the impulse |
    | its rewards | `predict_reward`, `predict_termination` and `predict_value`, or `sample_transition` |
    | its density | `log_likelihood(params, state, action, next_state, known)` |
    | `Estimator` | `estimate(params, readings, known, key)` |
    | `Filter` | `init`, `update` and `get_belief` |
    | a latent state's meaning | `decode_position(params, state)` or `decode_reading(params, state)` |

    In all of them, `known.world` lacks friction, restitution and wind. Another environment is withheld whole.

    Attributes:
        needs: Which of the trials' "states", "readings" and "rewards" `fit` is shown.
        width: Roughly, the memory of one prediction in simulator rollouts. A larger one gives smaller batches.
        sample_count: The number of rollouts from each state and member, for a stochastic `sample_next`.
        max_trial_steps: More steps of training data than this are refused.
        ensemble_size: If set, the parameters' arrays have a leading axis of this many members. The methods of
            `Dynamics` then get one member, which stays the same throughout a rollout.
        members_share_states: Whether an ensemble with a filter has one filter, which gets all members.
    """

    needs: ClassVar[tuple[str, ...]] = ("states",)
    width: ClassVar[int] = 16
    sample_count: ClassVar[int] = 1
    max_trial_steps: ClassVar[int] = MAX_TRIAL_STEPS
    ensemble_size: ClassVar[Any] = None
    members_share_states: ClassVar[bool] = False

    @abstractmethod
    def fit(self, trials: Trials, known: Any, key: Key, report: Report) -> Params:
        """Return the learned parameters. Nothing may be stored on `self`.

        Args:
            trials: The training data, as JAX arrays.
            known: The task, the trials' σ, and the assumed world without its constants.
            key: A random key from the training seed.
            report: Call `report(losses, share_done)` for a progress bar and loss curves.
        """

    def revise(self, params: Params, world: Any) -> Any:
        """Return the world that the estimator assumes, and that predictions are shown.

        Args:
            params: From `fit`.
            world: The assumed world.
        """
        return world

    def build_template(self, example: dict[str, Any], known: Any, key: Key) -> Params:
        """Return parameters with the structure of `fit`'s and any values, to load a checkpoint into.

        A checkpoint names no code, so this is needed for anything but dicts and lists of arrays. By default it traces
        `fit`, or runs it if it cannot be traced.

        Args:
            example: Arrays with the fields and shapes of the training trials.
            known: As `fit` got it.
            key: A random key.
        """

        def fit(trials: Trials) -> Params:
            return self.fit(trials, known, key, skip_training)

        trials = jax.device_put(Trials(**example))
        try:
            return eqx.filter_eval_shape(fit, trials)
        except jax.errors.JAXTypeError, jax.errors.JAXIndexError, TypeError, InputError:
            return fit(trials)
