"""Problems with known answers, and the shorter papers' experiments. Name parts to run only those."""

import sys
import warnings
from collections import Counter

import numpy as np
from engine_common import load, table_path

from solvsite import evolve
from solvsite.workflows.motif import motif


def g6() -> None:
    for model in (evolve.EvolvedKNN(), evolve.EvolvedKNN(optimiser="ep"), evolve.EvolvedBayes()):
        name = repr(model)
        kept = [
            model.set_params(random_state=seed).fit(*evolve.make_synthetic("G6", seed=seed)).get_support()
            for seed in range(10)
        ]
        print(
            f"G6, 1,000 rows, {name}: of 10 seeds, each feature was kept in {np.sum(kept, axis=0).tolist()}", flush=True
        )


def neat() -> None:
    print("| Table | Network | Accuracy, all features | After elimination | Features |\n|---|---|---|---|---|")
    networks = {"NEAT": evolve.NEATClassifier(), "MLP 25": evolve.make_mlp(25), "MLP 50": evolve.make_mlp(50)}
    for name in ("led24", "spect", "breast_cancer_wisconsin", "soybean_large"):
        rows, labels = load(name)
        train, test = evolve.hold_out(labels, 0.25)
        rows = evolve.Scaling.fit(rows[train]).fill(rows)
        for title, network in networks.items():
            before, after = (
                evolve.run_trials(model, rows, labels, [(train, test)], 1)[0]
                for model in (network, evolve.MeanSubstitution(network))
            )
            kept = after.model.get_support()
            features = (
                f"{kept[:7].sum()} segments, {kept[7:].sum()} noise bits"
                if name == "led24"
                else f"{kept.sum()} of {len(kept)}"
            )
            print(
                f"| {name} | {title} | {before.measures.accuracy:.1%} | {after.measures.accuracy:.1%} | {features} |",
                flush=True,
            )


def wrapper() -> None:
    print("| Crossover | Naive Bayes | Tree | 1-NN | Features |\n|---|---|---|---|---|")
    for crossover in ("one-point", "xor", "or", "and"):
        *accuracies, features = evolve.judge_selector(
            evolve.GeneticSelector(crossover=crossover), *load("ionosphere")
        ).values()
        print(f"| {crossover} | {' | '.join(f'{one:.1%}' for one in accuracies)} | {features:.1f} |")


def motifs() -> None:
    print(
        "| Family | Cutting | Commonest pattern of 20 seeds | Held out, mean (range) | Shuffled, most |\n"
        + "|---" * 5
        + "|"
    )
    for family in ("zinc_finger_c2h2", "egf_like"):
        for cutting in ("width", "probability"):
            results = [motif(table_path(f"{family}.fasta"), cutting=cutting, seed=seed) for seed in range(20)]
            [(pattern, count)] = Counter(result.motif.prosite for result in results).most_common(1)
            held = [result.held_out.share for result in results]
            print(
                f"| {family} | {cutting} | `{pattern}` ({count}) "
                f"| {np.mean(held):.1%} ({min(held):.0%}–{max(held):.0%}) "
                f"| {max(result.shuffled.share for result in results):.1%} |"
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (g6, neat, wrapper, motifs)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
        print()
