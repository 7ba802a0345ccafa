"""Site adaptation as a step before a classifier: the base of every method that sees the test site's scans."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from atlasite.data.scans import Scans, check_scans
from atlasite.data.splits import Split, inner_folds, site_folds
from atlasite.errors import InputError
from atlasite.methods.common.array_input import takes_arrays
from atlasite.methods.common.base import Atlases, Classifier
from atlasite.methods.common.edges import EdgeClassifier, EdgeMeasure
from atlasite.methods.common.tuning import LinearModel
from atlasite.methods.registry import METHODS, method_named


def transfer_folds(scans: Scans, labels: np.ndarray, n_folds: int, seed: int | None) -> list[Split]:
    """Return inner folds that hold out whole sites, to imitate an unseen site.

    They hold out people instead if there is one site, or if a fold of sites would train without some class.

    Parameters
    ----------
    scans : Scans
        The training scans.
    labels : ndarray of shape (scans,)
        Their classes.
    n_folds : int
        The most folds to make.
    seed : int or None
        Seeds the folds of people.
    """
    if len(set(scans.sites)) > 1:
        folds = site_folds(scans, n_folds)
        if all(set(labels[train]) == set(labels) for train, _ in folds):
            return folds
    return inner_folds(scans, labels, n_folds, seed)  # type: ignore[arg-type]


def not_among(scans: Scans, target: Scans | None) -> Scans | None:
    """Return the scans of ``target`` whose ids are not among ``scans``, or None if there are none."""
    return None if target is None else target[~np.isin(target.ids, scans.ids)] or None


class SiteAdaptingClassifier(Classifier):
    """The base class of methods that adapt to the site whose scans they score, without those scans' labels.

    A subclass supplies ``_fit_sites`` and ``_for_site``. It has ``predict_proba`` or ``decision_function`` if its final
    classifier does.

    Attributes
    ----------
    target_site_ : str or None
        The site of ``target_scans``, if ``fit`` was given any.
    """

    _target: tuple[str, int] | None = None  # the target site, and the number of its people that `fit` was given

    @property
    def _uses_sites(self) -> bool:
        return True

    @takes_arrays
    def fit(self, scans: Scans, y: ArrayLike, target_scans: Scans | None = None) -> Self:
        """Train the classifier, and return it.

        Parameters
        ----------
        scans : Scans or array-like
            The training scans: ``cohort.scans[train]``, a list of (time, regions) series, a stack of matrices or a
            (scans, features) table. They may include some of the target site's.
        y : array-like of shape (scans,)
            Each training scan's class.
        target_scans : Scans or array-like, optional
            Unlabelled scans of one site, which is then the only site that the model scores. Without them, each
            prediction adapts to the sites of the scans that it is given. Plain arrays are taken to be from a new site.
        sites, persons : array-like of shape (scans,), optional
            Each scan's site and person, for plain arrays. Inner folds keep a person's scans together.
        """
        with self._fitting(scans, y) as labels:
            self._final()  # refuses an unsuitable one before the work
            sites = [None] if target_scans is None else np.unique(check_scans(target_scans).sites).tolist()
            if len(sites) > 1:
                raise InputError(
                    f"target_scans must come from one site, but they come from {', '.join(map(str, sites))}. "
                    "Fit once for each site, or leave target_scans out to adapt when predicting."
                )
            self.target_site_: str | None = sites[0]
            self._target = None if target_scans is None else (str(sites[0]), len(set(target_scans.persons)))
            self._fit_sites(scans, labels, target_scans)
        return self

    def _fit_sites(self, scans: Scans, labels: np.ndarray, target: Scans | None) -> None:
        """Train on ``scans``, whose ``labels`` are positions in ``classes_``, for any unlabelled ``target``."""
        raise NotImplementedError

    def _for_site(self, scans: Scans, site: str) -> tuple[Any, np.ndarray]:
        """Return the fitted final classifier for the scans of one site, and their adapted features."""
        raise NotImplementedError

    def _final(self) -> Any:
        """Return the unfitted final classifier: the one in the setting ``classifier``, or else the method's own.

        A user's classifier keeps its own treatment of the classes, whatever ``class_weight`` is.
        """
        given = getattr(self, "classifier", None)
        if not isinstance(given, BaseEstimator):
            return self._own_final()
        if not is_classifier(given):
            raise InputError(f"{type(given).__name__} is not a classifier. Give one, or a pipeline that ends in one.")
        return clone(given)

    def _own_final(self) -> Any:
        """Return the classifier that the method ends in unless the user gives one."""
        return LinearModel

    def _sites_of(self, scans: Scans) -> dict[str, np.ndarray]:
        """Return the positions of each site's scans, after checking that the model can score those sites."""
        check_is_fitted(self)
        sites = np.unique(check_scans(scans).sites).tolist()
        if self.target_site_ is not None and (others := [site for site in sites if site != self.target_site_]):
            raise InputError(
                f"This model was fitted for site {self.target_site_}, but got scans from {', '.join(others)}. "
                "Refit it with that site's scans as target_scans, or refit without target_scans."
            )
        return {site: np.flatnonzero(scans.sites == site) for site in sites}

    def _ask(self, question: str, scans: Scans) -> np.ndarray:
        """Adapt to each site, call the final classifier's method of this name, and return the results in order."""
        groups = self._sites_of(scans)
        adapted = (self._for_site(scans[rows], site) for site, rows in groups.items())
        answers = np.concatenate([getattr(final, question)(features) for final, features in adapted])
        return answers[np.concatenate(list(groups.values())).argsort()]

    def _choose(self, scans: Scans) -> np.ndarray:
        return self._ask("predict", scans)

    @available_if(lambda self: hasattr(self._final(), "predict_proba"))
    @takes_arrays
    def predict_proba(self, scans: Scans) -> np.ndarray:
        """Return each class's probability after adapting to each scan's site, as (scans, classes)."""
        return self._ask("predict_proba", scans)

    @available_if(lambda self: hasattr(self._final(), "decision_function"))
    @takes_arrays
    def decision_function(self, scans: Scans) -> np.ndarray:
        """Return the final classifier's decision values, after adapting to each scan's site."""
        return self._ask("decision_function", scans)


@dataclass(kw_only=True, eq=False, repr=False)
class AdaptedLogistic(SiteAdaptingClassifier, EdgeClassifier):
    """A site adaptation followed by L2 logistic regression, which is tuned on folds of whole sites.

    It takes the settings of ``EdgeClassifier``, with tangent edges by default, and one more.

    Parameters
    ----------
    classifier : scikit-learn classifier, optional
        Takes the place of the logistic regression.
    """

    measure: EdgeMeasure = "tangent"
    classifier: BaseEstimator | None = None

    def _folds(self, scans: Scans, labels: np.ndarray) -> list[Split]:
        return transfer_folds(scans, labels, self.n_folds, self.random_state)


def adapted(adaptation: str, classifier: Any, atlases: Atlases = None, **settings: Any) -> SiteAdaptingClassifier:
    """Put a site adaptation between the edges and any classifier.

    Parameters
    ----------
    adaptation : {"combat", "mida", "pca", "tca", "lrr", "rdalr", "malrr1", "malrr"}
        The method's name. ``"pca"`` with ``n_components=None`` only centres each site, and sets one overall scale.
    classifier : scikit-learn classifier or pipeline
        It gets an array (scans, features), and the classes as 0, 1, ...
    atlases : str or list of str, optional
        Their edges are joined. By default, as the method chooses.
    **settings
        The method's other settings, such as ``measure``.

    Returns
    -------
    classifier
        It takes scans, and ``target_scans`` in ``fit``, as ``MaLRRClassifier`` does.

    Examples
    --------
    >>> import atlasite
    >>> from sklearn.linear_model import RidgeClassifier
    >>> cohort = atlasite.synthetic_cohort(60, atlases=["aal116to10"])
    >>> new = cohort.sites == "site3"
    >>> model = atlasite.adapted("combat", RidgeClassifier()).fit(cohort.scans[~new], cohort.labels[~new])
    >>> model.decision_function(cohort.scans[new]).shape
    (20,)
    """
    if "classifier" not in method_named(adaptation).defaults:
        steps = [name for name, one in METHODS.items() if "classifier" in one.defaults]
        raise InputError(f"{adaptation} cannot go before a classifier. Choose from: {', '.join(steps)}.")
    return METHODS[adaptation].estimator(atlases, classifier=classifier, **settings)
