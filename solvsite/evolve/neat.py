"""NeuroEvolution of Augmenting Topologies (Stanley and Miikkulainen, 2002), for classification.

The population is a pair of matrices with one column per innovation, so genes line up by themselves and mating,
mutation and species are array operations. Each node has a depth and links only lead deeper, so no network has a
cycle and one order of links evaluates them all.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy import float32

ABSENT, DISABLED, ENABLED = 0, 1, 2
ROWS_AT_ONCE = 256  # Every node's values for this many rows stay in the fastest cache.
WEIGHT_PENALTY = 0.5  # Per squared weight, against the summed log loss: a unit Gaussian prior.
WEIGHT_DISTANCE = 0.4  # How much differing weights count beside unshared genes.
TARGET_SPECIES, STAGNATION, BREEDING_SHARE = 4, 15, 0.25


@dataclass(frozen=True)
class Network:
    """Nodes are numbered: inputs, the bias, outputs, then hidden nodes. Links are in the order of evaluation."""

    n_classes: int
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """(rows, classes) values before the softmax."""
        first_output = rows.shape[1] + 1
        first_hidden = first_output + self.n_classes
        values = np.zeros(
            (max(first_hidden, self.sources.max(initial=0) + 1, self.targets.max(initial=0) + 1), len(rows))
        )
        values[: first_output - 1], values[first_output - 1] = rows.T, 1
        for source, target, weight in zip(self.sources, self.targets, self.weights, strict=True):
            signal = values[source]
            values[target] += weight * (signal / (1 + abs(signal)) if source >= first_hidden else signal)
        return values[first_output:first_hidden].T


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _log_losses(
    blocks: np.ndarray, truth: np.ndarray, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, n_nodes: int
) -> np.ndarray:
    """Summed log loss per genome. `blocks` is (blocks, inputs and bias, rows), and `truth` one-hot likewise."""
    first_output, n_classes, n_rows = blocks.shape[1], truth.shape[1], blocks.shape[2]
    first_hidden = first_output + n_classes
    losses = np.zeros(len(weights))
    values, top, total = np.zeros((n_nodes, n_rows), float32), np.empty(n_rows, float32), np.empty(n_rows, float32)
    one = float32(1)
    for block in range(len(blocks)):
        for node in range(first_output):
            for row in range(n_rows):
                values[node, row] = blocks[block, node, row]
        for genome in range(len(weights)):
            for link in range(len(sources)):
                weight, source, target = weights[genome, link], sources[link], targets[link]
                if weight != 0 and source < first_hidden:
                    for row in range(n_rows):
                        values[target, row] += weight * values[source, row]
                elif weight != 0:
                    for row in range(n_rows):
                        values[target, row] += weight * values[source, row] / (one + abs(values[source, row]))
            for row in range(n_rows):
                top[row], total[row] = values[first_output, row], 0
            for node in range(first_output + 1, first_hidden):
                for row in range(n_rows):
                    top[row] = max(top[row], values[node, row])
            loss = float32(0)
            for label in range(n_classes):
                for row in range(n_rows):
                    below = top[row] - values[first_output + label, row]
                    loss += truth[block, label, row] * below
                    # exp(-below), to 1e-4: unlike the library's, this form is vectorised.
                    small = below * float32(1 / 32)
                    power = one / (one + small * (one + small * (float32(1 / 2) + small * float32(1 / 6))))
                    for _ in range(5):
                        power *= power
                    total[row] += power
                    values[first_output + label, row] = 0
            for start in range(0, n_rows, 32):  # One logarithm serves 32 rows.
                product = np.float64(1)
                for row in range(32):
                    product *= total[start + row] if blocks[block, first_output - 1, start + row] else one
                losses[genome] += np.log(product)
            losses[genome] += loss
            for link in range(len(sources)):
                if targets[link] >= first_hidden and weights[genome, link] != 0:
                    for row in range(n_rows):
                        values[targets[link], row] = 0
    return losses


def _in_blocks(columns: np.ndarray) -> np.ndarray:
    """(rows, columns) as (blocks, columns, rows), filled up with zeros."""
    n_blocks = -(-len(columns) // ROWS_AT_ONCE)
    size = -(-len(columns) // (32 * n_blocks)) * 32
    padded = np.pad(columns.astype(np.float32), ((0, n_blocks * size - len(columns)), (0, 0)))
    return np.ascontiguousarray(padded.reshape(n_blocks, size, -1).transpose(0, 2, 1))


class Genomes:
    """A population that starts minimal: every input and the bias linked straight to every output."""

    def __init__(self, size: int, n_inputs: int, n_classes: int, rng: np.random.Generator) -> None:
        self.rng, self.n_classes = rng, n_classes
        self.depths = [0.0] * (n_inputs + 1) + [1.0] * n_classes
        self.links = [(source, n_inputs + 1 + label) for label in range(n_classes) for source in range(n_inputs + 1)]
        self.innovations = {link: number for number, link in enumerate(self.links)}
        self.splits: dict[int, int] = {}  # Splitting one link gives the same node in every genome.
        self.weights = rng.normal(0, 0.3 / np.sqrt(n_inputs), (size, len(self.links))).astype(np.float32)
        self.states: np.ndarray = np.full(self.weights.shape, ENABLED, np.int8)

    def expressed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sources, targets and (genomes, links) weights of the links in use, in the order of evaluation."""
        enabled = self.states == ENABLED
        used = np.flatnonzero(enabled.any(axis=0))
        sources, targets = np.array(self.links)[used].T
        order = np.argsort(np.array(self.depths)[sources], kind="stable")
        return sources[order], targets[order], (self.weights * enabled).take(used[order], axis=1)

    def distances(self, genome: int) -> np.ndarray:
        """Compatibility with one genome: unshared genes, and the mean difference of shared weights."""
        present = self.states != ABSENT
        own = np.flatnonzero(present[genome])
        shared = present[:, own]
        n_shared = shared.sum(axis=1)
        difference = (abs(self.weights[:, own] - self.weights[genome, own]) * shared).sum(axis=1) / n_shared
        return (present.sum(axis=1) + len(own) - 2 * n_shared) / np.sqrt(len(own)) + WEIGHT_DISTANCE * difference

    def mate(self, fitter: np.ndarray, other: np.ndarray) -> None:
        """Replace the population by children. Structure comes from the fitter parent, shared weights from both."""
        weights, mates = self.weights[fitter], self.weights[other]
        shared = (self.states[fitter] != ABSENT) & (self.states[other] != ABSENT)
        averaging = self.rng.random((len(fitter), 1)) < 0.4
        mix = np.where(averaging, np.float32(0.5), self.rng.integers(2, size=weights.shape, dtype=np.int8))
        self.weights, self.states = weights + shared * mix * (mates - weights), self.states[fitter]

    def mutate(self, first: int, add_node_rate: float, add_link_rate: float) -> None:
        """Change every genome from `first` on."""
        rng, weights = self.rng, self.weights[first:]
        # Each child draws its own step, so that both coarse and fine moves are always on trial.
        steps = (
            10 ** rng.uniform(-1, 0.3, (len(weights), 1))
            / np.sqrt((self.states[first:] == ENABLED).sum(axis=1, keepdims=True))
        ).astype(np.float32)
        weights += steps * rng.standard_normal(weights.shape, np.float32)
        for rate, change in ((add_node_rate, self.add_node), (add_link_rate, self.add_link)):
            for genome in first + np.flatnonzero(rng.random(len(weights)) < rate):
                change(int(genome))

    def add_node(self, genome: int) -> None:
        """Split a link in two, with weights that at first change little."""
        link = int(self.rng.choice(np.flatnonzero(self.states[genome] == ENABLED)))
        source, target = self.links[link]
        if link not in self.splits:
            self.splits[link] = len(self.depths)
            self.depths.append((self.depths[source] + self.depths[target]) / 2)
        self.states[genome, link] = DISABLED
        self._enable(genome, source, self.splits[link], 1.0)
        self._enable(genome, self.splits[link], target, 2 * self.weights[genome, link])

    def add_link(self, genome: int) -> None:
        """Join two of the genome's nodes that are not yet joined, if there are any."""
        links = [self.links[link] for link in np.flatnonzero(self.states[genome] != ABSENT)]
        nodes = np.unique(links)
        depths = np.array(self.depths)[nodes]
        free = depths[:, None] < depths
        enabled = np.array(links)[self.states[genome][self.states[genome] != ABSENT] == ENABLED]
        free[*np.searchsorted(nodes, enabled).T] = False
        if free.any():
            source, target = nodes[self.rng.choice(np.argwhere(free))].tolist()
            self._enable(genome, source, target, self.rng.normal())

    def _enable(self, genome: int, source: int, target: int, weight: float) -> None:
        link = self.innovations.setdefault((source, target), len(self.links))
        if link == len(self.links):
            self.links.append((source, target))
        if link == self.weights.shape[1]:
            room = ((0, 0), (0, 64))
            self.weights, self.states = np.pad(self.weights, room), np.pad(self.states, room)
        self.weights[genome, link], self.states[genome, link] = weight, ENABLED


@dataclass
class _Species:
    best_cost: float = np.inf
    idle: int = 0  # generations since `best_cost` fell


def evolve_networks(
    rows: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    size: int,
    add_node_rate: float,
    add_link_rate: float,
    rng: np.random.Generator,
) -> Iterator[tuple[Network, np.ndarray, int]]:
    """Yield each generation's best network, its costs (penalised log loss per row) and its number of species.

    `rows` should be standardised.
    """
    blocks, truth = _in_blocks(np.column_stack([rows, np.ones(len(rows))])), _in_blocks(np.eye(n_classes)[labels])
    genomes = Genomes(size, rows.shape[1], n_classes, rng)
    species, threshold = [_Species()], 1.0  # The first genomes are the champions of these species.
    while True:
        sources, targets, weights = genomes.expressed()
        losses = _log_losses(blocks, truth, sources, targets, weights, len(genomes.depths))
        costs = (losses + WEIGHT_PENALTY * (weights**2).sum(axis=1)) / len(rows)
        on = weights[costs.argmin()] != 0
        yield Network(n_classes, sources[on], targets[on], weights[costs.argmin(), on]), costs, len(species)

        order = np.argsort(costs, kind="stable")
        members = _sort_into_species(genomes, order, species, threshold)
        threshold = float(np.clip(threshold * (1.1 if len(species) > TARGET_SPECIES else 0.95), 0.05, 100))
        for kind, group in zip(species, members, strict=True):
            kind.idle = 0 if costs[group[0]] < kind.best_cost else kind.idle + 1
            kind.best_cost = min(kind.best_cost, costs[group[0]])
        # Fitness is shared: a species earns children by its members' mean, not their sum.
        merit = np.empty(size)
        merit[order] = np.linspace(1, 0, size) ** 2
        alive = sorted(
            (place for place, kind in enumerate(species) if kind.idle < STAGNATION or members[place][0] == order[0]),
            key=lambda place: costs[members[place][0]],
        )[: min(2 * TARGET_SPECIES, size // 2)]
        species, members = [species[place] for place in alive], [members[place] for place in alive]
        shares = np.array([merit[group].mean() for group in members])
        champions = [group[0] for group in members]
        parents = [np.array([champions, champions])]
        for group, n_children in zip(members, rng.multinomial(size - len(members), shares / shares.sum()), strict=True):
            breeders = rng.integers(max(1, round(BREEDING_SHARE * len(group))), size=(2, n_children))
            parents.append(group[np.sort(breeders, axis=0)])
        genomes.mate(*np.hstack(parents))
        genomes.mutate(len(members), add_node_rate, add_link_rate)


def _sort_into_species(
    genomes: Genomes, order: np.ndarray, species: list[_Species], threshold: float
) -> list[np.ndarray]:
    """Each species' members, best first. Genomes far from every champion found species, which join `species`."""
    n_old = len(species)
    distances = np.array([genomes.distances(champion) for champion in range(n_old)])
    nearest = np.where(distances.min(axis=0) <= threshold, distances.argmin(axis=0), -1)
    nearest[:n_old] = np.arange(n_old)
    for genome in order[nearest[order] < 0]:
        if nearest[genome] < 0:
            nearest[(nearest < 0) & (genomes.distances(genome) <= threshold)] = len(species)
            species.append(_Species())
    return [order[nearest[order] == place] for place in range(len(species))]
