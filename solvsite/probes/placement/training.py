"""Fitting the field and the water network. Needs PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from solvsite.probes.placement.candidates import HYDROGEN_BOND, find_candidates
from solvsite.probes.placement.examples import Example, Targets, View
from solvsite.probes.placement.field import Lookups, find_lookups
from solvsite.probes.placement.messages import find_links
from solvsite.probes.placement.network import ROUNDS, Network, weight_shapes
from solvsite.probes.placement.scene import Scene, unit
from solvsite.probes.placement.search import climb, describe_conditions, judge, move, propose, shortlist
from solvsite.probes.placement.torch_operations import TORCH
from solvsite.structure import Grid

Arrays = dict[str, np.ndarray]
Report = Callable[[float], None]  # called with each step's loss

STRUCTURES_PER_STEP, STARTS_PER_STRUCTURE, UNMOVED, MOVED = 6, 800, 220, 480
SHIFT_RANGE, SHIFT_SCALE, SHIFT_WEIGHT = 1.5, 0.4, 1.0
MATRIX_RATE, OTHER_RATE, MATRIX_DECAY, OTHER_DECAY = 0.0016, 0.003, 0.15, 0.1
DRY_VIEWS = {View(True, True, 0): 0.36, View(False, True, 0): 0.24, View(False, False, 0): 0.15}
TYPICAL_SITES, MOST_SITES = 1500, 2500  # per step; a larger structure is cropped
SITE_JITTER = 0.1
SECOND_PASS_SHARE = 0.3
OUTCOME_WEIGHTS = torch.tensor([1.5, 1.0, 0.7])


def train_field(examples: Sequence[Example], odds: np.ndarray, steps: int, seed: int, report: Report) -> Arrays:
    """`odds` is how likely each example is to be drawn."""
    random = np.random.default_rng(seed)
    candidates = [find_candidates(example.show(View(False, True, 0), random)).astype("f4") for example in examples]

    def loss(network: Network) -> torch.Tensor:
        current = network.detached()
        lookups, targets = [], []
        for number in random.choice(len(examples), STRUCTURES_PER_STEP, p=odds):
            example = examples[number]
            share = random.choice([0, 1, random.random()], p=[0.5, 0.35, 0.15])
            scene = example.show(View(random.random() < 0.6, random.random() < 0.9, share), random)
            points = _sample_points(current, scene, candidates[number], random)
            targets.append(example.targets(points))
            lookups.append(find_lookups(scene, points, ignored=targets[-1].row))
        logits, shifts = network.decode(network.encode(_join_lookups(lookups)))
        joined = Targets(*map(np.concatenate, zip(*targets, strict=True)))
        return (_score_loss(logits, joined) + _shift_loss(shifts, joined)) / len(logits)

    return _optimise(_initial_weights(0, random), loss, steps, report)


def train_water_network(
    field_weights: Arrays, examples: Sequence[Example], odds: np.ndarray, steps: int, seed: int, report: Report
) -> Arrays:
    """Train on the sites that the field really proposes, starting from a copy of the field."""
    random, field = np.random.default_rng(seed), Network(field_weights)
    proposals: dict[tuple[int, View], np.ndarray] = {}

    def draw() -> tuple[Example, Scene, np.ndarray]:
        number = random.choice(len(examples), p=odds)
        example, choice = examples[number], np.searchsorted(np.cumsum(list(DRY_VIEWS.values())), random.random())
        if choice == len(DRY_VIEWS):
            scene = example.show(View(random.random() < 0.75, True, random.random() ** 0.5), random)
            return example, scene, propose(field, scene)
        view = list(DRY_VIEWS)[choice]
        scene = example.show(view, random)
        if (number, view) not in proposals:
            proposals[number, view] = propose(field, scene)
        return example, scene, proposals[number, view]

    def loss(network: Network) -> torch.Tensor:
        example, scene, points = draw()
        conditions = describe_conditions(scene, example.hydration)
        if random.random() < SECOND_PASS_SHARE:
            points, logits = judge(network.detached(), scene, points, conditions)
            points = points[shortlist(scene, points, logits)]
        if not len(points):
            return network.table.sum() * 0
        points, complete = _crop(points + random.normal(0, SITE_JITTER, points.shape), scene, random)
        state = network.encode(find_lookups(scene, points))
        logits, shifts = network.decode(
            network.exchange(state, find_links(points, scene.crystal), conditions, len(points))
        )
        arrived = example.targets(move(points, shifts.detach().numpy())[complete])
        total = _score_loss(logits[complete], arrived) + _shift_loss(
            shifts[complete], example.targets(points[complete])
        )
        return total / (max(len(complete), 1) * TYPICAL_SITES) ** 0.5

    return _optimise(_initial_weights(ROUNDS, random) | field_weights, loss, steps, report)


def _sample_points(field: Network, scene: Scene, candidates: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Starting points and where the field moves them. The answer plays no part, so the scores stay calibrated."""
    starts = candidates[random.integers(len(candidates), size=STARTS_PER_STRUCTURE)].astype(float)
    shown = np.flatnonzero(scene.is_water[: scene.n_own])
    if len(shown):
        count = min(STARTS_PER_STRUCTURE // 3, 2 * len(shown))
        starts[-count:] = scene.xyz[random.choice(shown, count)] + HYDROGEN_BOND * unit(random.normal(size=(count, 3)))
    moved, probability = climb(field, scene, starts)
    appeal = np.sqrt(probability + 1e-4, dtype=float)
    points = np.concatenate([random.choice(starts, UNMOVED), random.choice(moved, MOVED, p=appeal / appeal.sum())])
    return points + random.normal(size=points.shape) * random.choice(
        [0.15, 0.3, 0.7], (len(points), 1), p=[0.5, 0.4, 0.1]
    )


def _crop(points: np.ndarray, scene: Scene, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most `MOST_SITES` points in a ball, and the rows of those that have not lost close neighbours."""
    order = np.linalg.norm(points - random.choice(points), axis=1).argsort()
    kept, lost = points[np.sort(order[:MOST_SITES])], points[order[MOST_SITES:]]
    if len(lost) and scene.crystal is not None:
        lost = np.concatenate([lost, scene.crystal.images(lost, Grid(kept), 4.0)[1]])
    return kept, np.flatnonzero(~Grid(lost).any_within(kept, 4.0))


def _join_lookups(parts: list[Lookups]) -> Lookups:
    start = np.cumsum(np.concatenate([[0], *(np.diff(part.start) for part in parts)]))
    return Lookups(
        start, np.concatenate([part.row for part in parts]), np.concatenate([part.geometry for part in parts])
    )


def _score_loss(logits: torch.Tensor, targets: Targets) -> torch.Tensor:
    outcomes = np.column_stack([targets.distance < 1, targets.distance < 0.5, (targets.distance < 1) & targets.ordered])
    return binary_cross_entropy_with_logits(
        logits, torch.from_numpy(outcomes).float(), OUTCOME_WEIGHTS, reduction="sum"
    )


def _shift_loss(shifts: torch.Tensor, targets: Targets) -> torch.Tensor:
    """Heavy-tailed, so that a point between two possible sites goes to the likelier one and not half way."""
    near = np.flatnonzero(targets.distance < SHIFT_RANGE)
    error = shifts[near] - torch.from_numpy(targets.offset[near].astype(np.float32))
    return SHIFT_WEIGHT * torch.log1p((error / SHIFT_SCALE).square().sum(1)).sum()


def _initial_weights(rounds: int, random: np.random.Generator) -> Arrays:
    fixed_scale = {"types": 0.5, "tables": 0.12, "filters": 0.3, "shift": 0.005, "score": 0.02, "conditions": 0.1}
    weights = {}
    for name, shape in weight_shapes(rounds).items():
        scale = 0 if len(shape) == 1 else fixed_scale.get(name.split(".")[-1], shape[0] ** -0.5)
        # The rounds start faint, so that they do not drown what the field has learned.
        faint = name[0] in "123456789" and name.endswith(("contract", "vectors"))
        weights[name] = (random.normal(size=shape) * scale * (0.2 if faint else 1)).astype(np.float32)
    return weights | {"score_bias": np.array([-2, -3, -3], np.float32)}


def _optimise(initial: Arrays, loss: Callable[[Network], torch.Tensor], steps: int, report: Report) -> Arrays:
    weights = {name: torch.tensor(array, requires_grad=True) for name, array in initial.items()}
    is_matrix = {name: name.endswith(("expand", "contract", "send", "embed", "deepen")) for name in weights}
    optimisers = [
        torch.optim.Muon(
            [weights[name] for name in weights if is_matrix[name]],
            lr=MATRIX_RATE,
            weight_decay=MATRIX_DECAY,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW(
            [weights[name] for name in weights if not is_matrix[name]],
            lr=OTHER_RATE,
            betas=(0.9, 0.99),
            weight_decay=OTHER_DECAY,
            fused=True,
        ),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 100, 1.25 * (1 - step / steps), 1))
        for optimiser in optimisers
    ]
    for _ in range(steps):
        value = loss(Network(weights, TORCH))
        value.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        report(value.item())
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}
