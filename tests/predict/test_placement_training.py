import json
import shutil

import numpy as np
import pytest

import solvsite
from solvsite.classify.library import load_model
from solvsite.probes.placement import build_scene, bundled_placement
from solvsite.probes.placement.field import find_lookups
from solvsite.probes.placement.messages import find_links
from solvsite.probes.placement.network import Network
from solvsite.structure import Surroundings, read_structure

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def forward(example):
    structure = read_structure(example)
    scene, points = build_scene(Surroundings(structure.without_waters())), structure.waters.xyz
    lookups, links = find_lookups(scene, points), find_links(points, structure.crystal)

    def run(network, block):
        return network.decode(network.exchange(network.encode(lookups), links, np.ones(3, np.float32), block))

    return run


def in_torch():
    from solvsite.probes.placement.torch_operations import TORCH

    weights = {
        name: torch.tensor(array, requires_grad=True) for name, array in bundled_placement().network.weights.items()
    }
    return Network(weights, TORCH)


def test_numpy_in_blocks_agrees_with_pytorch(forward):
    for ours, theirs in zip(forward(bundled_placement().network, 7), forward(in_torch(), 1000), strict=True):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=2e-4)


@pytest.mark.parametrize("name", ["tables", "types", "1.filters", "2.send", "0.vectors"])
def test_gradients_match_finite_differences(forward, name):
    def loss(logits, shifts):
        return logits.sum() + (shifts**2).sum()

    network, weights = in_torch(), bundled_placement().network.weights
    loss(*forward(network, 1000)).backward()
    gradient = network.weights[name].grad.numpy()
    step = 0.2 * gradient / (gradient**2).sum()
    up, down = (loss(*forward(Network(weights | {name: weights[name] + sign * step}), 1000)) for sign in (1, -1))
    assert up - down == pytest.approx(0.4, rel=0.03)


def test_training_learns_repeats_itself_and_skips_reserved_entries(data, tmp_path, cli, example):
    names = ["1ahc", "2ctv", "153l", "135l", "1hel", "1apm"]
    for name in names:
        shutil.copy(data / "structures" / f"{name}.pdb.gz", tmp_path)
    splits = ["train,0"] * 4 + ["train,1", "dev,0"]
    rows = [f"{name}.pdb.gz,{family},{split}" for family, (name, split) in enumerate(zip(names, splits, strict=True))]
    (tmp_path / "entries.csv").write_text("\n".join(["file,families,split,chains92_homolog", *rows]))
    for output, steps in (("long", 120), ("short", 4), ("again", 4)):
        assert cli("train", tmp_path, "--task", "placement", "--steps", steps, "-o", tmp_path / output).status == 0

    assert (tmp_path / "short").read_bytes() == (tmp_path / "again").read_bytes()
    trained_on = set(load_model(tmp_path / "long").trained_on)
    assert len(trained_on) == 3 and trained_on < set(names[:4])
    long, short = (
        json.loads(cli("evaluate", tmp_path / name, tmp_path, "-f", "json").out) for name in ("long", "short")
    )
    assert long["tested_on"].startswith("1 dev")
    assert long["overall"]["1"]["f1"] > max(0.25, short["overall"]["1"]["f1"] + 0.05)
    assert solvsite.predict(example, model=tmp_path / "long").details["models"] == {
        "conservation": "default",
        "sites": "long",
    }


def test_one_family_is_not_enough(example, tmp_path, cli):
    shutil.copy(example, tmp_path)
    run = cli("train", tmp_path, "--task", "placement", "-o", tmp_path / "model.npz")
    assert run.status == 1 and "different sequence families" in run.err
