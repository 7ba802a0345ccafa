"""Our methods beside their public implementations, in time and in result. Run: python benchmarks/rivals.py

It needs the ``benchmark`` extra. The scans are synthetic, everything runs on one thread, and a time is the processor's,
at the best of three calls.
"""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from time import process_time

import numpy as np
import pandas as pd
from kalelinear.transformer import MIDA, TCA
from neuroCombat import neuroCombat
from nilearn.connectome import ConnectivityMeasure
from pyriemann.tangentspace import TangentSpace
from scipy.linalg import subspace_angles
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import atlasite
from atlasite.data.splits import inner_folds
from atlasite.methods.baselines import mida, tca
from atlasite.methods.baselines.combat import Harmoniser
from atlasite.methods.common.adaptation.domains import Domains
from atlasite.methods.common.adaptation.reduction import reduce_sites
from atlasite.methods.common.features import principal_coordinates
from atlasite.methods.common.l2_solver import L2_GRID
from atlasite.methods.common.memo import EDGES

ATLAS, TRAINING, TEST = "aal116", 300, 100
COMPONENTS = 50
REPEATS = 3

Job = Callable[[], np.ndarray]


def correlation(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"correlation {np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]:.3f}"


def largest_difference(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"largest difference {np.abs(ours - theirs).max():.0e}"


def canonical_correlations(ours: np.ndarray, theirs: np.ndarray) -> str:
    cosines = np.cos(subspace_angles(ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)))
    return f"{(cosines > 0.95).sum()} of {len(cosines)} canonical correlations above 0.95"


@dataclass(frozen=True)
class Race:
    task: str
    ours: Job
    rivals: dict[str, Job]
    agreement: Callable[[np.ndarray, np.ndarray], str]


def tangent_race(cohort: atlasite.Cohort) -> Race:
    series = list(cohort.scans.series(ATLAS))

    def with_pyriemann() -> np.ndarray:
        covariances = np.stack([ledoit_wolf(scale(one.astype(float)))[0] for one in series])
        rows, columns = np.triu_indices(covariances.shape[1])
        return TangentSpace().fit_transform(covariances)[:, rows < columns]

    def with_nilearn() -> np.ndarray:
        matrices = ConnectivityMeasure(kind="tangent").fit_transform([scale(one.astype(float)) for one in series])
        return matrices[:, *np.triu_indices(matrices.shape[1], 1)]

    return Race(
        f"Tangent edges of {len(cohort)} scans",
        lambda: atlasite.Edges(measure="tangent").fit_transform(cohort.scans),
        {"pyRiemann": with_pyriemann, "nilearn": with_nilearn},
        correlation,
    )


def logistic_race(train: atlasite.Cohort, test: atlasite.Cohort) -> Race:
    """C comes from the same grid, on the same inner folds."""

    def theirs() -> np.ndarray:
        measure = ConnectivityMeasure(kind="tangent", vectorize=True, discard_diagonal=True)
        edges = measure.fit_transform(list(train.scans.series(ATLAS)))
        grid, folds = {"C": L2_GRID / edges.var(axis=0).sum()}, inner_folds(train.scans, train.labels, 5, 0)
        search = GridSearchCV(LogisticRegression(), grid, scoring="neg_log_loss", cv=folds).fit(edges, train.labels)
        return search.predict_proba(measure.transform(list(test.scans.series(ATLAS))))[:, 1]

    return Race(
        f"Tuned tangent logistic regression, on {len(train)} scans for {len(test)}",
        lambda: atlasite.Logistic(measure="tangent").fit(train.scans, train.labels).predict_proba(test.scans)[:, 1],
        {"nilearn with scikit-learn": theirs},
        correlation,
    )


def combat_race(edges: np.ndarray, sites: np.ndarray) -> Race:
    def ours() -> np.ndarray:
        harmoniser, harmonised = Harmoniser.learn(edges, sites), np.empty_like(edges)
        for site in np.unique(sites):
            gain, offset = harmoniser.site_map(edges[sites == site])
            harmonised[sites == site] = gain * edges[sites == site] + offset
        return harmonised

    def theirs() -> np.ndarray:
        with contextlib.redirect_stdout(io.StringIO()):
            return neuroCombat(edges.T, pd.DataFrame({"site": sites}), "site")["data"].T

    return Race("ComBat's harmonised edges", ours, {"neuroCombat": theirs}, largest_difference)


def mida_race(edges: np.ndarray, sites: np.ndarray) -> Race:
    def ours() -> np.ndarray:
        coordinates = principal_coordinates(edges - edges.mean(axis=0))[0]
        return coordinates @ mida.independent_directions(coordinates, sites)[:, :COMPONENTS]

    def theirs() -> np.ndarray:
        model = MIDA(n_components=COMPONENTS, mu=mida.VARIANCE_WEIGHT, covariate_encoder="onehot")
        return model.fit_transform(edges, covariates=sites)

    return Race(f"MIDA's {COMPONENTS} components", ours, {"kalelinear": theirs}, canonical_correlations)


def tca_race(edges: np.ndarray, sites: np.ndarray) -> Race:
    features, is_target = reduce_sites(edges, sites, COMPONENTS)[1], sites == sites[0]

    def theirs() -> np.ndarray:
        model = TCA(n_components=COMPONENTS, kernel="rbf", gamma=tca.GAMMA)
        return model.fit_transform(features, covariates=is_target.astype(int), target_covariate=1)

    return Race(
        f"TCA's {COMPONENTS} components",
        lambda: tca.solve_tca(Domains(features, sites, is_target), n_dimensions=COMPONENTS).adapted,
        {"kalelinear": theirs},
        canonical_correlations,
    )


def timed(job: Job) -> tuple[float, np.ndarray]:
    seconds = []
    for _ in range(REPEATS):
        EDGES.clear()  # or our later calls would find the covariances computed
        start, result = process_time(), job()
        seconds.append(process_time() - start)
    return min(seconds), result


def run(race: Race) -> None:
    seconds, ours = timed(race.ours)
    print(f"{race.task}: {seconds:.3g} s")
    for name, job in race.rivals.items():
        their_seconds, theirs = timed(job)
        ratio = their_seconds / seconds
        print(f"  {name}: {their_seconds:.3g} s, {ratio:.1f} times ours; {race.agreement(ours, theirs)}")


def main() -> None:
    cohort = atlasite.synthetic_cohort(TRAINING + TEST, atlases=[ATLAS], effect=0.15)
    edges = atlasite.Edges().fit_transform(cohort.scans).astype(float)
    run(tangent_race(cohort))
    run(logistic_race(cohort[:TRAINING], cohort[TRAINING:]))
    for race in (combat_race, mida_race, tca_race):
        run(race(edges, cohort.sites))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
