"""`predict`: a call for every water, and the sites that the file lacks."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from solvsite.classify.calls import call_points
from solvsite.classify.library import ModelChoice, choose_models
from solvsite.errors import SolvsiteError, blaming
from solvsite.features import Features, Setting, site_features, water_features
from solvsite.features.b_factors import water_b_problem
from solvsite.results import Result
from solvsite.structure import Source, read_structure
from solvsite.structure.edit import Edit
from solvsite.workflows.binding_site import BindingSite
from solvsite.workflows.explain import explain_row, find_row
from solvsite.workflows.inputs import resolve_input
from solvsite.workflows.sites import find_sites, score_own_waters


@dataclass(frozen=True)
class Group:
    """Points that one classifier calls: the waters, or the sites."""

    xyz: np.ndarray
    atom_rows: np.ndarray
    p_site: np.ndarray
    features: Features
    variant: str


def predict(
    source: Source,
    *,
    model: str | os.PathLike[str] = "default",
    min_votes: int | None = None,
    min_probability: float | None = None,
    ignore_waters: bool = False,
    sites: bool = True,
    symmetry: bool = True,
    model_number: int | None = None,
    pocket: str | None = None,
    ligand: str | os.PathLike[str] | None = None,
    explain: str | None = None,
) -> Result:
    """Call each water of a file, PDB id or gemmi structure conserved or displaced, and place the missing ones.

    `model` is `default`, `thesis` or a model file. `min_votes` replaces the model's reject thresholds, and
    `min_probability` its cut-off for sites. `pocket` (a selection) and `ligand` (a pose's file) keep to a binding
    site and make the calls for it. `explain` names a water, as `A:301`, or a site, as `site:3`.
    """
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise SolvsiteError(f"--min-probability is {min_probability:g}, but it must be from 0 to 1.")
    if ignore_waters and not sites:
        raise SolvsiteError("--ignore-waters with --no-sites leaves nothing to predict. Leave one out.")
    models = choose_models(model)
    original = read_structure(resolve_input(source), symmetry=symmetry, model_number=model_number)
    structure = original.without_waters() if ignore_waters else original
    binding_site = BindingSite.choose(original, pocket, None if ligand is None else Path(ligand))
    setting, notes = Setting(structure, models.conservation.field), [*structure.notes, *binding_site.notes]
    least = models.sites.min_probability if min_probability is None else min_probability

    with blaming(structure.path or structure.name):
        if structure.atoms.is_water.all():
            raise SolvsiteError("it has only water. Give a model with its protein.")
        groups = [_own_waters(models, setting, notes)] if len(structure.waters) else []
        xyz, p_site = find_sites(models.sites, setting, least) if sites else (np.empty((0, 3)), np.empty(0))
        xyz, p_site = (values[binding_site.holds(xyz)] for values in (xyz, p_site))
        if len(xyz) or not groups:
            groups.append(Group(xyz, np.full(len(xyz), -1), p_site, site_features(setting, xyz), "site"))
        parts = [_describe(group, setting, models, min_votes, binding_site) for group in groups]

        shown = np.flatnonzero(binding_site.holds(np.concatenate([group.xyz for group in groups])))
        columns = {name: np.concatenate([part[name] for part in parts])[shown] for name in parts[0]}
        details: dict[str, Any] = {"models": {"conservation": models.conservation_name, "sites": models.sites_name}}
        details |= ({"min_probability": least} if sites else {}) | binding_site.details
        result = Result(original, columns, np.concatenate([g.atom_rows for g in groups])[shown], tuple(notes), details)
        if ignore_waters:
            details["ignore_waters"] = True
            result = replace(result, edit=Edit(remove=original.water_rows, add=result.xyz))
        if explain is not None:
            row = find_row(result, explain)
            group, first = (groups[0], 0) if result.is_water[row] else (groups[-1], len(structure.waters))
            classifier = models.conservation.classifiers[group.variant]
            values = [group.features[tag][shown[row] - first] for tag in classifier.tags]
            details["explanation"] = explain_row(result, row, classifier, values)
    return result


def _own_waters(models: ModelChoice, setting: Setting, notes: list[str]) -> Group:
    structure = setting.structure
    problem = water_b_problem(structure)
    if problem:
        notes.append(f"Calls use no B-factors, since {problem}.")
    p_site, variant = score_own_waters(models.sites, setting), "no-B" if problem else "water"
    return Group(structure.waters.xyz, structure.water_rows, p_site, water_features(setting), variant)


def _describe(
    group: Group, setting: Setting, models: ModelChoice, min_votes: int | None, binding_site: BindingSite
) -> dict[str, np.ndarray]:
    count, name, classifier = len(group.xyz), models.conservation_name, models.conservation.classifiers[group.variant]
    if min_votes is not None and not 0 <= min_votes <= classifier.k:
        raise SolvsiteError(f"--min-votes is {min_votes}, but it must be from 0 to the model's k of {classifier.k}.")
    features, structure = group.features | binding_site.features(setting, group.xyz), setting.structure
    if group.variant == "site":
        ids = {"kind": np.full(count, "site")} | dict.fromkeys(
            ("chain", "resnum", "icode", "altloc"), np.full(count, "")
        )
    else:
        waters = structure.waters
        ids = {"kind": np.full(count, "water"), "chain": waters.chain, "resnum": waters.resnum.astype(str)}
        ids |= {"icode": waters.icode, "altloc": waters.altloc}
    columns = ids | dict(zip("xyz", group.xyz.round(3).T, strict=True)) | {"p_site": group.p_site}
    columns |= call_points(classifier, features, min_votes, binding_site.curve)
    columns["model"] = np.full(count, name if group.variant == "water" else f"{name}-{group.variant}")
    return columns | binding_site.effects(structure, group.xyz, features, columns["p_pocket"])
