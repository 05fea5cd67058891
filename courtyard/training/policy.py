"""The contract for a policy that is learned, in the real world or inside a model."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from courtyard._internal.arrays import Action, Key
from courtyard.protocols import Belief, Problem
from courtyard.training.learner import Configurable, Params, Report


class PolicyLearner(Configurable, ABC):
    """A policy that is learned. Write `init_params`, `select_action` and `fit`, and `sample_action` to explore.

    They see beliefs flattened to vectors. `known.world` lacks friction, restitution and wind, and another environment
    is withheld whole.

    Attributes:
        uses_model: Whether `fit` gets `ImaginedEpisodes` of the agent's model, in place of `RealEpisodes`.
        imagined_steps: The length of an imagined episode where there are several decisions.
    """

    uses_model: ClassVar[bool] = False
    imagined_steps: int = 32

    @abstractmethod
    def init_params(self, belief_size: int, key: Key) -> Params:
        """Return untrained parameters: any pytree. `fit` must return the same structure.

        Args:
            belief_size: The size of the estimator's `belief.mean`.
            key: A random key.
        """

    @abstractmethod
    def select_action(self, params: Params, belief: Belief, known: Problem, key: Key) -> Action:
        """Return the action when the policy is evaluated. It is then clipped to `known.action_space`.

        Args:
            params: From `fit`.
            belief: From the agent's estimator.
            known: The assumed world, the task and σ.
            key: A random key.
        """

    def sample_action(self, params: Params, belief: Belief, known: Problem, key: Key) -> Action:
        """Return the action in training episodes. The arguments are those of `select_action`, the default."""
        return self.select_action(params, belief, known, key)

    @abstractmethod
    def fit(self, params: Params, episodes: Any, known: Problem, key: Key, report: Report) -> Params:
        """Return the trained parameters. Nothing may be stored on `self`.

        Args:
            params: From `init_params`.
            episodes: `RealEpisodes`, or with `uses_model`, `ImaginedEpisodes`.
            known: The assumed world, the task and σ.
            key: A random key from the training seed.
            report: Call `report(losses, share_done)` for a progress bar and loss curves.
        """

    def build_template(self, example: dict[str, Any], known: Problem, key: Key) -> Params:
        """Return `init_params` for the belief in `example`. Override it if they depend on `known.action_space`."""
        return self.init_params(len(example["belief"]), key)
