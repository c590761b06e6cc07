"""Accuracy, orientation and speed of water placement.

SOLVSITE_DATA=FOLDER python benchmarks/placement.py [chains92] [rotation] [scaling]
"""

import subprocess
import sys
import tempfile
from dataclasses import replace

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from scoring import DATA, entry, milliseconds_each, run_parts, score

import solvsite

CHAINS = sorted((DATA / "benchmarks" / "chains92" / "chains").iterdir())
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "solvsite", "predict", *sys.argv[1:]], check=True, capture_output=True)
print(f"{time.perf_counter() - start:.2f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
"""


def chains92():
    """Only the default model: the thesis's site classifier was trained on relatives of these chains."""
    print(score("sites", CHAINS, "--min-probability", "0"))
    print(f"{milliseconds_each(CHAINS):.0f} ms per chain, with conservation calls;", end=" ")
    print(f"{milliseconds_each(CHAINS, min_probability=0):.0f} ms listing every site")


def rotation():
    returned = []
    for seed, path in enumerate(CHAINS):
        model, turn = solvsite.read_structure(path), Rotation.random(random_state=seed)
        turned = replace(model, atoms=replace(model.atoms, xyz=turn.apply(model.atoms.xyz).round(3)))
        sure = solvsite.predict(model, min_probability=0.5).xyz
        returned += list(KDTree(solvsite.predict(turned).xyz).query(turn.apply(sure))[0] < 0.3)
    print(
        f"After turning and rounding, {np.mean(returned):.2%} of {len(returned):,} sites over 0.5 return within 0.3 Å"
    )


def scaling():
    """Separate copies of a dry protein, which have more surface than an assembly of that size."""
    protein = gemmi.read_structure(str(entry("1ahc")))
    protein.remove_waters()
    for copies in (5, 52, 156):
        assembly, model = gemmi.Structure(), gemmi.Model(1)
        for number in range(copies):
            copy = protein[0].clone()
            shift = gemmi.Vec3(*(65.0 * np.array(np.unravel_index(number, (6, 6, 6)))))
            copy.transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(), shift))
            copy[0].name = f"c{number}"
            model.add_chain(copy[0])
        assembly.add_model(model)
        assembly.setup_entities()
        with tempfile.TemporaryDirectory() as folder:
            assembly.make_mmcif_document().write_file(f"{folder}/big.cif")
            cost = subprocess.check_output(
                [sys.executable, "-c", MEASURE, f"{folder}/big.cif", "-o", folder], text=True
            )
        print(f"{model.count_atom_sites():,} atoms, whole command: {cost.strip()}")


if __name__ == "__main__":
    run_parts([chains92, rotation, scaling])
