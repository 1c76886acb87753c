"""The ablations, the sweep over alpha and the t-SNE picture of the depth paper's section 4.3."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from halfseen.nn.classifier import Clip
from halfseen.pages.plots import Figure, plot_embeddings
from halfseen.pages.tables import accuracy_table
from halfseen.studies.evaluate import Run, read_test, summary
from halfseen.studies.trial import Trial
from halfseen.training.request import Request

ABLATIONS: dict[str, dict[str, object]] = {
    "Space alone": {"fusion": "space"},
    "Time alone": {"fusion": "time"},
    "Concatenation": {"fusion": "concat"},
    "CCA": {"fusion": "cca"},
    "MeanCCA": {"fusion": "mean-cca"},
    "CBCCCA without filtration": {"filtration": False},
    "CBCCCA": {},
}
ALPHAS = (0.01, 0.1, 1, 10, 100)
CLASSES_DRAWN = 8


def study(trial: Trial, base: Request) -> tuple[dict[str, pd.DataFrame], dict[str, Figure]]:
    variants = ABLATIONS | {f"alpha {alpha:g}": {"alpha": alpha} for alpha in ALPHAS}
    models = dict(
        trial.models({name: replace(base, settings={**base.settings, **own}) for name, own in variants.items()})
    )
    first = models["CBCCCA"][0]
    truth, sources = read_test(first, trial.test, trial.inputs)
    clear = list(first.recordings(sources))
    table = accuracy_table(
        {name: summary(truth, [Run.of(one, clear) for one in own])[0] for name, own in models.items()}
    )

    labels = truth.events.drop_duplicates("video").set_index("video").label
    drawn = [
        one
        for one in clear
        if "depth" in one.scene.modalities and labels[one.name] in first.card.classes[:CLASSES_DRAWN]
    ]
    places = {}
    for name in ("CBCCCA", "Concatenation") if len(drawn) > 2 else ():
        fused = models[name][0].network.fused([Clip.of(one) for one in drawn]).cpu().numpy()
        places[name] = TSNE(perplexity=min(30, len(drawn) / 4), random_state=0).fit_transform(fused)
    figures = {"t-SNE": plot_embeddings(places, np.array([labels[one.name] for one in drawn]))} if places else {}
    return {"Ablations": table[: len(ABLATIONS)], "The sweep over alpha": table[len(ABLATIONS) :]}, figures
