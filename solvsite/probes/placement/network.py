"""The two networks, written once for NumPy (prediction) and PyTorch (training).

The *field* scores and moves single points. The *water network* starts from a field of its own and then lets the
sites exchange messages. Both give three logits and a shift toward the water.
Vectors are (3, points, channels) and are only ever scaled, summed and dotted, so turning the model turns the answer.
"""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from solvsite.probes.placement import field, messages
from solvsite.probes.placement.atom_types import CLASS_OF_TYPE
from solvsite.probes.placement.field import CHANNELS, Lookups
from solvsite.probes.placement.messages import Links

Array = Any  # a NumPy array or a PyTorch tensor
Weights = Mapping[str, Array]

HIDDEN_UNITS, EXPANDED, VECTORS, DOTS, TABLE_RANK, ROUNDS, CONDITIONS = 128, 192, 24, 32, 24, 4, 3
OUTCOMES = ("a water within 1 Å", "a water within 0.5 Å", "a water within 1 Å that has a low B-factor")
BLOCK = 512  # points at a time in prediction, to stay in cache


class Operations(NamedTuple):
    """What differs between the two array libraries."""

    constant: Callable[[np.ndarray], Array]
    matmul: Callable[[Array, Array], Array]
    concat: Callable[[list[Array], int], Array]
    sigmoid: Callable[[Array], Array]
    silu: Callable[[Array], Array]
    normalise: Callable[[Array], Array]
    dot: Callable[[Array, Array], Array]
    read_field: Callable[[Array, Lookups], tuple[Array, Array]]
    pass_messages: Callable[[Array, Array, Links], tuple[Array, Array]]


def _sigmoid(x: np.ndarray) -> np.ndarray:
    y = np.multiply(x, 0.5)
    np.tanh(y, out=y)
    y *= 0.5
    y += 0.5
    return y


def _split(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return sums[0], sums[1:]


NUMPY = Operations(
    constant=np.asarray,
    matmul=np.matmul,
    concat=np.concatenate,
    sigmoid=_sigmoid,
    silu=lambda x: x * _sigmoid(x),
    normalise=lambda x: x * ((np.einsum("ij,ij->i", x, x) / x.shape[1] + 1e-5) ** -0.5)[:, None],
    dot=lambda a, b: np.einsum("kij,kij->ij", a, b),
    read_field=lambda table, lookups: _split(field.read_field(table, lookups)),
    pass_messages=lambda values, filters, links: _split(messages.pass_messages(values, filters, links)),
)


def _bumps(nodes: int, count: int, fade: int = 0) -> np.ndarray:
    """(nodes, count) smooth basis functions, all falling to zero over the last `fade` nodes."""
    offset = np.linspace(0, count - 1, nodes)[:, None] - np.arange(count)
    basis = np.exp(-((offset / 0.8) ** 2))
    envelope = np.minimum(np.arange(nodes)[::-1] / fade, 1) if fade else np.ones(nodes)
    return (basis / basis.sum(axis=1, keepdims=True) * envelope[:, None]).astype(np.float32)


def _table_basis() -> np.ndarray:
    """(rows of one type's tables, coefficients): each of the four tables is smooth in both its coordinates."""
    far = np.kron(_bumps(field.FAR_NODES, 12, 3), _bumps(field.ANGLE_NODES, 6))
    near = np.kron(np.eye(3, dtype=np.float32), np.kron(_bumps(field.NEAR_NODES, 6, 3), _bumps(field.ANGLE_NODES, 4)))
    return np.block([[far, np.zeros((len(far), near.shape[1]))], [np.zeros((len(near), far.shape[1])), near]])


TABLE_BASIS = _table_basis().astype(np.float32)
FILTER_BASIS = _bumps(messages.FILTER_NODES, 16, 4)
# A type's embedding is its own part plus its chemical class's, so rare types borrow from common ones.
TYPE_BASIS = np.maximum(0.5 * np.eye(len(CLASS_OF_TYPE)), np.eye(len(CLASS_OF_TYPE))[CLASS_OF_TYPE]).astype(np.float32)


def weight_shapes(rounds: int) -> dict[str, tuple[int, ...]]:
    """The weights of the field (no rounds) or the water network. Matrices are (inputs, outputs)."""
    shapes: dict[str, tuple[int, ...]] = {
        "types": (len(CLASS_OF_TYPE), TABLE_RANK),
        "tables": (TABLE_RANK, TABLE_BASIS.shape[1], CHANNELS),
        "embed": (CHANNELS, HIDDEN_UNITS),
        "score": (HIDDEN_UNITS, len(OUTCOMES)),
        "score_bias": (len(OUTCOMES),),
        "shift": (HIDDEN_UNITS, VECTORS),
    }
    for step in range(rounds + 1):
        shapes |= {
            f"{step}.vectors": (CHANNELS, VECTORS),
            f"{step}.left": (VECTORS, DOTS),
            f"{step}.right": (VECTORS, DOTS),
            f"{step}.expand": (HIDDEN_UNITS * bool(step) + CHANNELS + DOTS, EXPANDED),
            f"{step}.expand_bias": (EXPANDED,),
            f"{step}.contract": (EXPANDED, HIDDEN_UNITS),
        }
        if step:
            shapes |= {
                f"{step}.send": (HIDDEN_UNITS, CHANNELS),
                f"{step}.gate": (HIDDEN_UNITS, 1),
                f"{step}.filters": (FILTER_BASIS.shape[1], CHANNELS),
            }
    shapes |= {"deepen": (HIDDEN_UNITS, HIDDEN_UNITS), "deepen_bias": (HIDDEN_UNITS,)}
    return shapes | ({"conditions": (CONDITIONS, HIDDEN_UNITS)} if rounds else {})


class State(NamedTuple):
    scalars: Array  # (points, HIDDEN_UNITS)
    vectors: Array  # (3, points, VECTORS)


class Network:
    def __init__(self, weights: Weights, operations: Operations = NUMPY) -> None:
        self.weights, self.ops = weights, operations
        self.rounds = sum(name.endswith(".send") for name in weights)
        profiles = operations.constant(TABLE_BASIS) @ weights["tables"]
        embeddings = operations.constant(TYPE_BASIS) @ weights["types"]
        self.table = operations.matmul(embeddings, profiles.reshape(TABLE_RANK, -1))

    def detached(self) -> "Network":
        """A NumPy view of a network in training."""
        view = copy(self)
        view.weights = {name: tensor.detach().numpy() for name, tensor in self.weights.items()}
        view.ops, view.table = NUMPY, self.table.detach().numpy()
        return view

    def encode(self, lookups: Lookups) -> State:
        sums, vector_sums = self.ops.read_field(self.table, lookups)
        vectors = self._linear(vector_sums, "0.vectors")
        return State(self._linear(sums, "embed") + self._mix(0, [sums], vectors), vectors)

    def exchange(self, state: State, links: Links, conditions: np.ndarray, block: int = BLOCK) -> State:
        """The rounds of messages. `conditions` describes the whole structure."""
        ops, (scalars, vectors) = self.ops, state
        scalars = scalars + ops.constant(conditions) @ self.weights["conditions"]
        blocks = [slice(begin, begin + block) for begin in range(0, len(scalars), block)]
        for step in range(1, self.rounds + 1):
            current = ops.normalise(scalars)
            sent = self._linear(current, f"{step}.send") * ops.sigmoid(self._linear(current, f"{step}.gate"))
            filters = ops.constant(FILTER_BASIS) @ self.weights[f"{step}.filters"]
            updated = []
            for part in blocks:
                sums, vector_sums = ops.pass_messages(sent, filters, links.into(part))
                own = (
                    (scalars, vectors, current)
                    if len(blocks) == 1
                    else (scalars[part], vectors[:, part], current[part])
                )
                new_vectors = own[1] + self._linear(vector_sums, f"{step}.vectors")
                updated.append(State(own[0] + self._mix(step, [own[2], sums], new_vectors), new_vectors))
            scalars, vectors = self.join(updated)
        return State(scalars, vectors)

    def decode(self, state: State) -> tuple[Array, Array]:
        """Logits (points, 3) of OUTCOMES, and shifts (points, 3) in Å."""
        current = self.ops.normalise(state.scalars)
        hidden = current + self.ops.silu(self._linear(current, "deepen") + self.weights["deepen_bias"])
        logits = self._linear(hidden, "score") + self.weights["score_bias"]
        return logits, (state.vectors * self._linear(hidden, "shift")).sum(2).T

    def join(self, states: list[State]) -> State:
        if len(states) == 1:
            return states[0]
        return State(self.ops.concat([s.scalars for s in states], 0), self.ops.concat([s.vectors for s in states], 1))

    def _mix(self, step: int, scalars: list[Array], vectors: Array) -> Array:
        dots = self.ops.dot(self._linear(vectors, f"{step}.left"), self._linear(vectors, f"{step}.right"))
        expanded = self._linear(self.ops.concat([*scalars, dots], 1), f"{step}.expand")
        return self._linear(self.ops.silu(expanded + self.weights[f"{step}.expand_bias"]), f"{step}.contract")

    def _linear(self, inputs: Array, name: str) -> Array:
        return self.ops.matmul(inputs, self.weights[name])
