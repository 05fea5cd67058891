"""Compare recorded actions with the ball's motion, in a world whose friction and wind are unknown.

Between contacts, the position on each axis is linear in the starting state, the wind and the impulses. So short
windows of the trials are fitted twice: with the actions as recorded, and with a scaled, swapped or shifted copy. A
mismatch is reported only if the copy explains most windows to within the noise, and is decisively better than both the
recorded actions and no actions. Contacts and jolts spoil all fits alike, so they only tend to hide a mismatch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from courtyard.ball.world import DT, FLOOR, LOW

WINDOW_LENGTHS = 6, 14, 26  # steps: short windows avoid contacts, and long ones average the noise
MAX_WINDOW_COUNT = 200
FRICTIONS = np.geomspace(0.02, 1000, 56)
MAX_FRICTION = 4  # per second: above this, a weaker action and a higher friction move the ball alike
MIN_NOISE = 0.004  # metres: covers the spacing of FRICTIONS
MIN_EVIDENCE = 40  # the decrease in χ² that counts as decisive
MAX_MISFIT = 1.6
GAIN_TOLERANCE = 0.15


class _Fit(NamedTuple):
    friction: float
    gain: float  # the factor on the actions
    costs: np.ndarray  # each window's χ², capped so that a contact has a bounded effect
    misfits: np.ndarray  # each window's χ² per degree of freedom, which noise alone makes about 1


def find_action_mismatch(positions: np.ndarray, actions: np.ndarray, noise: float) -> str | None:
    """Return how `actions` must change to fit `positions`, or None if the evidence does not decide.

    Args:
        positions: Metres, NaN where unknown, shape (trials, steps + 1, 2).
        actions: Impulses in m/s, shape (trials, steps, 2).
        noise: The standard deviation of `positions` in metres.
    """
    variants = {
        "": actions,
        " with the columns swapped": actions[..., ::-1],
        " with y negated": actions * [1, -1],
        " applied one step earlier": np.pad(actions[:, 1:], ((0, 0), (0, 1), (0, 0))),
        " applied one step later": np.pad(actions[:, :-1], ((0, 0), (1, 0), (0, 0))),
    }
    first_action_index = int(actions.any(axis=(0, 2)).argmax())
    findings: list[tuple[float, str]] = []
    for length in WINDOW_LENGTHS:
        offset = (length // 2 - first_action_index) % length  # puts a single nudge at the centre of a window
        paths = _mask_wall_contacts(_split_windows(positions[:, :-1], length, offset, np.nan), noise)
        impulses = {name: _split_windows(values, length, offset, 0) for name, values in variants.items()}
        rows, axes = np.nonzero(np.isfinite(paths).sum(axis=-1) >= 6)
        is_acted = impulses[""][rows].any(axis=(1, 2))
        order = np.argsort(~is_acted, stable=True)[:MAX_WINDOW_COUNT]  # the other windows still show friction and wind
        rows, axes, is_acted = rows[order], axes[order], is_acted[order]
        if is_acted.sum() < 4:
            continue
        windows = _Windows(paths[rows, axes] / max(noise, MIN_NOISE), axes)
        responses = {name: values[rows, axes] / max(noise, MIN_NOISE) for name, values in impulses.items()}
        recorded, idle, scaled = fits = [windows.fit(responses[""], gain) for gain in (1.0, 0.0, None)]
        if scaled.friction > MAX_FRICTION and _is_decisive(idle.costs - scaled.costs, is_acted.sum()):
            return None
        if recorded.friction < MAX_FRICTION or np.median(recorded.misfits[is_acted]) > 2 * MAX_MISFIT:
            findings += _find_better_variants(windows, responses, fits, is_acted)
    return max(findings)[1] if findings else None


def _find_better_variants(
    windows: _Windows, responses: dict[str, np.ndarray], fits: list[_Fit], is_acted: np.ndarray
) -> Iterator[tuple[float, str]]:
    """Yield the decrease in χ² and the description of each variant of the actions that is decisively better."""
    recorded, idle, scaled = fits
    for name, impulses in responses.items():
        fit, rivals = (windows.fit(impulses), (recorded, idle, scaled)) if name else (scaled, (recorded, idle))
        change = f" times {fit.gain:.2g}" * (abs(fit.gain - 1) > GAIN_TOLERANCE) + name
        is_adequate = fit.friction < MAX_FRICTION and np.median(fit.misfits[is_acted]) < MAX_MISFIT
        if change and is_adequate and all(_is_decisive(rival.costs - fit.costs, is_acted.sum()) for rival in rivals):
            yield (recorded.costs - fit.costs).sum(), change.strip()


def _is_decisive(decreases: np.ndarray, acted_count: int) -> bool:
    """Return whether the windows' decreases in χ² are large, shared by several windows, and not a slight bias."""
    return decreases.sum() > max(MIN_EVIDENCE, 1.5 * np.linalg.norm(decreases), acted_count)


def _split_windows(values: np.ndarray, length: int, offset: int, padding: float) -> np.ndarray:
    """Return disjoint windows of (trials, steps, 2) as (windows, 2, length), after `offset` steps of padding."""
    widths = (0, 0), (offset, -(offset + values.shape[1]) % length), (0, 0)
    return np.pad(values, widths, constant_values=padding).reshape(-1, length, 2).swapaxes(1, 2)


def _mask_wall_contacts(paths: np.ndarray, noise: float) -> np.ndarray:
    """Keep the part of each window around its centre in which the ball is too far from a wall to have hit it."""
    clearances = np.minimum(paths, np.array(FLOOR)[:, None] - paths) - LOW
    strides = np.fmax.reduce(np.abs(np.diff(paths)), axis=-1, keepdims=True)
    before, after = np.split(clearances < 0.02 + 0.6 * np.maximum(strides - min(2.5 * noise, 0.25), noise), 2, axis=-1)
    is_beyond = np.concatenate([before[..., ::-1].cumsum(axis=-1)[..., ::-1], after.cumsum(axis=-1)], axis=-1) > 0
    return np.where(is_beyond, np.nan, paths)


class _Windows:
    """Windows of one coordinate each, in units of the noise. Arrays have the shape (frictions, windows, steps)."""

    def __init__(self, paths: np.ndarray, axes: np.ndarray) -> None:
        self.mask, self.axes = np.isfinite(paths).astype(float), np.eye(2)[axes]
        steps, frictions = np.arange(paths.shape[1]), FRICTIONS[:, None, None]
        self.reaches = -np.expm1(-frictions * DT * np.maximum(steps - steps[:, None], 0)) / frictions
        coasting = self._center(self.reaches[:, self.mask.argmax(axis=1)])
        self.coasting = coasting / (np.linalg.norm(coasting, axis=-1, keepdims=True) + 1e-12)
        self.paths = self._remove_start(np.nan_to_num(paths))
        self.wind = self._remove_start(DT * steps - self.reaches[:, :1])
        self.freedom = self.mask.sum(axis=1) - 2
        self.caps = self.freedom + 4 * np.sqrt(2 * self.freedom)

    def fit(self, impulses: np.ndarray, gain: float | None = None) -> _Fit:
        """Fit the friction, the wind and, unless it is given, the gain, by iteratively reweighted least squares."""
        response = self._remove_start(impulses @ self.reaches)
        target = self.paths if gain is None else self.paths - gain * response
        columns = np.stack([response * (gain is None), *(self.wind * axis[:, None] for axis in self.axes.T), target], 2)
        products = columns @ columns.swapaxes(2, 3)
        errors = products[..., 3, 3]
        for _ in range(6):
            sums = np.einsum("fw,fwij->fij", (self.caps + errors) ** -2.0, products)
            coefficients = np.linalg.pinv(sums[:, :3, :3], hermitian=True) @ sums[:, :3, 3:]
            weights = np.append(-coefficients[..., 0], np.ones((len(sums), 1)), axis=1)
            errors = np.einsum("fwij,fij->fw", products, weights[:, :, None] * weights[:, None])
        costs = np.minimum(errors, self.caps)
        best = costs.sum(axis=1).argmin()
        gain = float(coefficients[best, 0, 0]) if gain is None else gain
        return _Fit(FRICTIONS[best], gain, costs[best], errors[best] / self.freedom)

    def _center(self, values: np.ndarray) -> np.ndarray:
        return self.mask * (values - (self.mask * values).sum(-1, keepdims=True) / self.mask.sum(-1, keepdims=True))

    def _remove_start(self, values: np.ndarray) -> np.ndarray:
        """Project out the effect of each window's starting position and velocity."""
        values = self._center(values)
        return values - self.coasting * (self.coasting * values).sum(axis=-1, keepdims=True)
