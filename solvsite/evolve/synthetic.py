"""The thesis's two-class sets with known answers (Raymer, 2000, section 3.1.5), and the LED display."""

from collections.abc import Callable

import numpy as np

from solvsite.evolve.settings import check_choice

Draw = Callable[[np.random.Generator, int], np.ndarray]


def _normal(mean: float, deviation: float = 2, noise: float = 0) -> Draw:
    return lambda rng, size: rng.normal(mean, deviation, size) + (rng.uniform(1, noise, size) if noise else 0)


def _uniform(low: float, high: float) -> Draw:
    return lambda rng, size: rng.uniform(low, high, size)


def _whole(low: int, high: int) -> Draw:
    return lambda rng, size: rng.integers(low, high, size, endpoint=True)


# Each feature as its distributions in the two classes.
SETS: dict[str, list[tuple[Draw, Draw]]] = {
    "G10.1": [(_normal(5), _normal(10))] * 10,
    "G10.2": [(_normal(7), _normal(10))] * 10,
    "G5": [(_normal(5), _normal(mean)) for mean in (10, 9, 8, 7, 6)],
    "G6": [(_normal(5), _normal(mean)) for mean in (10, 9, 8, 7, 6, 5)],
    "M6": [
        *(
            (_normal(one, deviation), _normal(two, deviation))
            for one, two, deviation in ((5, 7, 2), (2, 3, 1), (5, 7, 3), (2, 3, 2))
        ),
        (_uniform(1, 5), _uniform(3, 7)),
        (_whole(1, 5), _whole(3, 7)),
    ],
    "N5": [(_normal(5, noise=noise), _normal(7, noise=noise)) for noise in (0, 2, 3, 4, 5)],
    "N10": [(_normal(5, deviation), _normal(7, deviation)) for deviation in (2, 3, 4, 5, 6, 6, 6, 6, 6, 6)],
}
_DIGITS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"


def make_synthetic(name: str, n_per_class: int = 500, seed: int | None = 0) -> tuple[np.ndarray, np.ndarray]:
    """(rows, labels) of one of `SETS`, shuffled, with labels 0 and 1. In G6 the last feature is pure noise."""
    check_choice("name", name, tuple(SETS))
    rng = np.random.default_rng(seed)
    rows = np.column_stack([np.concatenate([draw(rng, n_per_class) for draw in feature]) for feature in SETS[name]])
    order = rng.permutation(2 * n_per_class)
    return rows[order], order // n_per_class


def make_led(n_rows: int = 3200, n_noise: int = 17, seed: int | None = 0) -> tuple[np.ndarray, np.ndarray]:
    """Digits from seven segments, each wrong one time in ten, then noise bits (Breiman et al., 1984)."""
    rng = np.random.default_rng(seed)
    digits = rng.integers(10, size=n_rows)
    segments = np.array([list(map(int, digit)) for digit in _DIGITS.split()])[digits] ^ (rng.random((n_rows, 7)) < 0.1)
    return np.hstack([segments, rng.integers(2, size=(n_rows, n_noise))]).astype(float), digits
