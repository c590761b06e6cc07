"""The genetic algorithm and evolutionary programming (Raymer, 2000, sections 3.1.2 and 3.1.3).

An optimiser is a generator of generations. It knows nothing of classifiers: it calls `cost_of(weights, ks)` with
(individuals, features) weights and (individuals,) values of k.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from solvsite.evolve.settings import Settings

CostFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]

MASK_BITS = 5
LARGEST_WEIGHT = {"real": 100.0, "integer": 10.0, "binary": 1.0}
BITS_PER_FEATURE = {"real": 32 + MASK_BITS, "integer": 4, "binary": 1}
COMBINE = {"xor": np.bitwise_xor, "or": np.bitwise_or, "and": np.bitwise_and}
FIRST_STEP, LEAST_STEP = 0.1, 1e-3  # EP's mutation steps, as shares of a gene's range


class Population(NamedTuple):
    weights: np.ndarray
    ks: np.ndarray
    costs: np.ndarray


def genetic_algorithm(
    cost_of: CostFunction, n_features: int, k_choices: np.ndarray, settings: Settings, rng: np.random.Generator
) -> Iterator[Population]:
    """Bit strings, sigma-scaled fitness-proportionate selection, and survival of the best individual."""
    k_bits = max(6, (len(k_choices) - 1).bit_length()) if len(k_choices) > 1 else 0
    n_bits = n_features * BITS_PER_FEATURE[settings.genes] + k_bits
    bits = rng.integers(2, size=(settings.population_size, n_bits), dtype=np.uint8)
    while True:
        weights = decode_weights(bits[:, : n_bits - k_bits], settings.genes)
        _never_empty(weights)
        ks = k_choices[_as_numbers(bits[:, n_bits - k_bits :]) * len(k_choices) >> k_bits]
        costs = cost_of(weights, ks)
        yield Population(weights, ks, costs)
        best = bits[costs.argmin()]
        bits = cross(bits[choose_parents(costs, settings.sigma_scaling, rng)], settings, rng)
        _flip_bits(bits, settings, rng)
        bits[0] = best


def evolutionary_programming(
    cost_of: CostFunction, n_features: int, k_choices: np.ndarray, settings: Settings, rng: np.random.Generator
) -> Iterator[Population]:
    """Self-adapting Gaussian mutation of weights and k, bit operators on the masks, and survival by tournament.

    Every individual has one child, and half of parents and children together go on.
    """
    size, n_genes = settings.population_size, n_features + (len(k_choices) > 1)
    shared_rate, own_rate = 1 / np.sqrt(2 * n_genes), 1 / np.sqrt(2 * np.sqrt(n_genes))

    def evaluate(values: np.ndarray, masks: np.ndarray) -> Population:
        weights = np.ones((size, n_features))
        if settings.genes != "binary":
            weights = values[:, :n_features] * LARGEST_WEIGHT[settings.genes]
        if settings.genes == "integer":
            weights = weights.round()
        weights *= _majority(masks.reshape(size, n_features, -1))
        _never_empty(weights)
        ks = k_choices[np.minimum(values[:, -1] * len(k_choices), len(k_choices) - 1).astype(np.intp)]
        return Population(weights, ks, cost_of(weights, ks))

    values, steps = rng.random((size, n_genes)), np.full((size, n_genes), FIRST_STEP)
    masks = rng.integers(2, size=(size, n_features * (MASK_BITS if settings.genes == "real" else 1)), dtype=np.uint8)
    population = evaluate(values, masks)
    while True:
        yield population
        change = shared_rate * rng.standard_normal((size, 1)) + own_rate * rng.standard_normal(steps.shape)
        new_steps = (steps * np.exp(change)).clip(LEAST_STEP, 1)
        new_values = values + new_steps * rng.standard_normal(steps.shape)
        new_values = 1 - abs(new_values % 2 - 1)  # Reflect at 0 and 1.
        new_masks = cross(masks, settings, rng)
        _flip_bits(new_masks, settings, rng)
        children = evaluate(new_values, new_masks)
        winners = play_tournament(np.concatenate([population.costs, children.costs]), settings.opponents, rng)
        values, steps = np.vstack([values, new_values])[winners], np.vstack([steps, new_steps])[winners]
        masks = np.vstack([masks, new_masks])[winners]
        population = Population(*(np.concatenate(pair)[winners] for pair in zip(population, children, strict=True)))


OPTIMISERS = {"ga": genetic_algorithm, "ep": evolutionary_programming}


def decode_weights(bits: np.ndarray, genes: str) -> np.ndarray:
    """(individuals, features) weights from bit strings. A real gene is 32 bits of weight, then its mask."""
    fields = bits.reshape(len(bits), -1, BITS_PER_FEATURE[genes])
    if genes == "real":
        numbers = np.packbits(fields[..., :32].ravel()).view(">u4").reshape(fields.shape[:2])
        return numbers * (LARGEST_WEIGHT[genes] / (2**32 - 1)) * _majority(fields[..., 32:])
    return (_as_numbers(fields) * (LARGEST_WEIGHT[genes] / (2 ** fields.shape[2] - 1))).round()


def choose_parents(costs: np.ndarray, sigma_scaling: float, rng: np.random.Generator) -> np.ndarray:
    """Indices in random order, by stochastic universal sampling."""
    fitness = np.maximum(costs.mean() + sigma_scaling * costs.std() - costs, 0) + 1e-12
    edges = np.cumsum(fitness)
    pointers = (rng.random() + np.arange(len(costs))) * (edges[-1] / len(costs))
    return rng.permutation(np.searchsorted(edges[:-1], pointers, side="right"))


def play_tournament(costs: np.ndarray, opponents: int, rng: np.random.Generator) -> np.ndarray:
    """Indices, in random order, of the half with most wins. The best wins every game, so it always goes on."""
    wins = (costs[:, None] <= costs[rng.integers(len(costs), size=(len(costs), opponents))]).sum(axis=1)
    return rng.permutation(np.lexsort((costs, -wins))[: len(costs) // 2])


def cross(bits: np.ndarray, settings: Settings, rng: np.random.Generator) -> np.ndarray:
    """Children of rows 0 and 1, 2 and 3, and so on."""
    children = bits.copy()
    first = 2 * np.flatnonzero(rng.random(len(bits) // 2) < settings.crossover_rate)
    mothers, fathers = bits[first], bits[first + 1]
    if settings.crossover in COMBINE:
        # These operators give one child, so the other parent goes on as it is.
        children[first] = COMBINE[settings.crossover](mothers, fathers)
    elif bits.shape[1] > 1:
        cuts = rng.integers(1, bits.shape[1], size=(len(first), 1), dtype=np.int32)
        swapped = (mothers ^ fathers) & (np.arange(bits.shape[1], dtype=np.int32) >= cuts).view(np.uint8)
        children[first], children[first + 1] = mothers ^ swapped, fathers ^ swapped
    return children


def _flip_bits(bits: np.ndarray, settings: Settings, rng: np.random.Generator) -> None:
    rate = settings.mutation_rate
    if rate is None:
        rate = 0.001 if settings.genes == "real" else 1 / max(bits.shape[1], 2)
    bits.flat[rng.choice(bits.size, rng.binomial(bits.size, rate), replace=False, shuffle=False)] ^= 1


def _never_empty(weights: np.ndarray) -> None:
    """An individual with every feature off is scored with the first on, so that no result is empty."""
    weights[~weights.any(axis=1), 0] = 1


def _as_numbers(bits: np.ndarray) -> np.ndarray:
    return bits @ (1 << np.arange(bits.shape[-1], dtype=np.int64)[::-1])


def _majority(masks: np.ndarray) -> np.ndarray:
    return sum(np.moveaxis(masks, -1, 0)) > masks.shape[-1] // 2
