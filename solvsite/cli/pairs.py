"""`solvsite compare` and `solvsite consensus`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from solvsite.cli.common import Inputs, Jobs, ModelNumber, NoSymmetry, Scheduler, progress_bar
from solvsite.cli.table_output import check_formats, deliver
from solvsite.files import write_atomically

if TYPE_CHECKING:
    from solvsite.workflows.compare import Comparison
    from solvsite.workflows.consensus import Consensus

ROWS_SHOWN = 15


def compare(
    unbound: Annotated[str, Argument(metavar="UNBOUND", help="The structure whose waters to label: a file or PDB id.")],
    bound: Annotated[str, Argument(metavar="BOUND", help="The same protein with a ligand.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write DIR/<unbound>_<bound>.csv.")
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", "-f", metavar="F", help="csv or json.  [default: a summary]")
    ] = None,
    unbound_chain: Annotated[str | None, Option(metavar="ID", help="Label this chain only.")] = None,
    bound_chain: Annotated[str | None, Option(metavar="ID", help="Fit this chain.  [default: the best]")] = None,
    ligands: Annotated[
        list[str] | None,
        Option("--ligand", metavar="CODE", help="A residue code or chain:ID in BOUND.  [default: whatever is new]"),
    ] = None,
    no_symmetry: NoSymmetry = False,
    model_number: ModelNumber = None,
) -> None:
    """Superpose an unbound and a bound structure; label waters."""
    from solvsite.workflows.compare import compare as workflow

    formats = check_formats(formats, ("csv", "json"), output)
    result = workflow(
        unbound,
        bound,
        unbound_chain=unbound_chain,
        bound_chain=bound_chain,
        ligands=ligands or None,
        symmetry=not no_symmetry,
        model_number=model_number,
    )
    deliver(result, formats, output, _comparison_summary)


def consensus(
    inputs: Inputs,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write DIR/consensus.csv and DIR/status.csv.")
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", "-f", metavar="F", help="csv, json or pdb.  [default: a summary]")
    ] = None,
    chain: Annotated[str | None, Option(metavar="ID", help="Use only this chain of the first structure.")] = None,
    diameter: Annotated[float, Option(metavar="Å", help="Cluster waters up to this far apart.")] = 2.4,
    shell: Annotated[float, Option(metavar="Å", help="List sites this close to the protein.")] = 3.6,
    max_rmsd: Annotated[float, Option(metavar="Å", min=0, help="Leave out chains that differ by more.")] = 2.0,
    no_symmetry: NoSymmetry = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the water sites that many structures share."""
    from solvsite.export.tables import to_csv
    from solvsite.workflows.consensus import consensus as workflow

    formats = check_formats(formats, ("csv", "json", "pdb"), output)
    with progress_bar("Structures") as update:
        result = workflow(
            inputs,
            chain=chain,
            diameter=diameter,
            shell=shell,
            max_rmsd=max_rmsd,
            symmetry=not no_symmetry,
            jobs=jobs,
            scheduler=scheduler,
            progress=update,
        )
    deliver(result, formats, output, _consensus_summary)
    if output is not None:
        write_atomically(output / "status.csv", to_csv(result.status), result.inputs)
    if "failed" in result.status["status"]:
        raise Exit(1)


def _comparison_summary(result: "Comparison") -> list[str]:
    from solvsite.export.summary import align_table

    details, columns = result.details, result.columns
    chains = details["chains"]
    lines = [f"{details['bound']} on {details['unbound']}: main-chain RMSD {result.rmsd:.2f} Å", ""]
    lines += align_table(
        {
            "unbound": [chain["unbound_chain"] for chain in chains],
            "bound": [chain["bound_chain"] for chain in chains],
            **{name: [chain[name] for chain in chains] for name in ("rmsd", "residues", "identity")},
            "ligands": [" ".join(chain["ligands"]) or "none" for chain in chains],
        }
    )
    lines += [
        "",
        f"{details['first_shell']} of {details['waters']} waters are in the first shell of these chains: "
        f"{details['conserved']} conserved, {details['displaced']} displaced",
    ]
    pocket = sorted(columns["pocket"].nonzero()[0], key=columns["ligand_distance"].__getitem__)
    if pocket:
        shown = pocket[:ROWS_SHOWN]
        table: dict[str, Any] = {
            "water": [f"{columns['chain'][i]}/{columns['resnum'][i]}{columns['icode'][i]}" for i in shown]
        }
        table |= {name: columns[name][shown].tolist() for name in ("b", "ligand_distance", "label")}
        conserved = (columns["label"][pocket] == "conserved").sum()
        lines += [f"{len(pocket)} are in the pocket: {conserved} conserved", "", *align_table(table)]
    return [*lines, "", "--format csv lists every first-shell water."]


def _consensus_summary(result: "Consensus") -> list[str]:
    from solvsite.export.summary import align_table

    columns, conservation = result.columns, result.columns["conservation"]
    used = result.status["status"] == "used"
    shown = "site conservation seen spread x y z reference_water nearest_atom".split()
    return [
        f"{used.sum()} structures on {result.details['reference']}, with main-chain RMSD up to "
        f"{result.status['rmsd'][used].max():.2f} Å",
        f"{len(result):,} sites: {(conservation == 1).sum()} in every structure, {(conservation >= 0.8).sum()} in 80% "
        f"or more, {(conservation >= 0.5).sum()} in half or more",
        "",
        *align_table({name: columns[name][:ROWS_SHOWN].tolist() for name in shown}),
        "",
        "--format csv lists every site.",
    ]
