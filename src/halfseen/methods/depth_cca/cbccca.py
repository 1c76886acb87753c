"""Centre-boundary collaborative canonical correlation analysis (the paper's section 3.2), for scikit-learn."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data


class CBCCCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Projects two views of labelled samples to where they agree most, and joins the projections.

    Covariances are those of the class centres plus `alpha` times those of the samples. It is a scikit-learn
    transformer.

    Args:
        split: How many of the first columns are one view; the rest are the other. By default, half.
        n_components: How many to keep for each view. By default, twice the number of classes.
        alpha: The weight of the samples beside the class centres.
        ridge: A share of a view's mean variance, which keeps covariances invertible when there are more columns than
            samples.
        centres: "confident" leaves values beyond one standard deviation out of a centre. "mean" with `alpha=0` is
            MeanCCA, and None is plain CCA.
    """

    def __init__(
        self,
        split: int | None = None,
        n_components: int | None = None,
        alpha: float = 0.1,
        ridge: float = 0.1,
        centres: Literal["confident", "mean"] | None = "confident",
    ) -> None:
        self.split = split
        self.n_components = n_components
        self.alpha = alpha
        self.ridge = ridge
        self.centres = centres

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the projections.

        Args:
            X: Samples x columns, with the two views side by side.
            y: Each sample's class.

        Returns:
            This transformer.
        """
        x, labels = validate_data(self, X, y, dtype=float, ensure_min_samples=2, ensure_min_features=2)
        split = self.split or x.shape[1] // 2
        classes = np.unique(labels, return_inverse=True)[1]
        if not 0 < split < x.shape[1]:
            raise ValueError(f"split is {split}; it must lie between the {x.shape[1]} columns")
        self.mean_ = x.mean(0)
        x = x - self.mean_
        if self.centres:  # stacked so that one product gives eq. 7, 8 or 9
            centres = np.array([self._centre(x[classes == label]) for label in range(classes.max() + 1)])
            x = np.r_[centres * np.sqrt(np.bincount(classes))[:, None], np.sqrt(self.alpha) * x]
        # Whitening each view and taking the SVD of their product solves eq. 6 without a columns x columns matrix.
        (first, to_first), (second, to_second) = (self._whitened(view, len(labels)) for view in np.hsplit(x, [split]))
        left, self.correlations_, right = np.linalg.svd(first.T @ second, full_matrices=False)
        kept = slice(self.n_components or 2 * (classes.max() + 1))
        self.first_weights_ = to_first @ left[:, kept]
        self.second_weights_ = to_second @ right[kept].T
        self.correlations_ = self.correlations_[kept]
        self._n_features_out = 2 * len(self.correlations_)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project samples.

        Args:
            X: Samples x columns, as in `fit`.

        Returns:
            Samples x the components of the first view and then the second.
        """
        check_is_fitted(self)
        first, second = np.hsplit(validate_data(self, X, reset=False) - self.mean_, [len(self.first_weights_)])
        return np.hstack([first @ self.first_weights_, second @ self.second_weights_])

    def _centre(self, members: np.ndarray) -> np.ndarray:
        """In each column, the mean of the values within one standard deviation of the mean."""
        if self.centres == "mean":
            return np.asarray(members.mean(0))
        inside = np.abs(members - members.mean(0)) <= members.std(0) * (1 + 1e-9) + 1e-12
        return np.asarray((members * inside).sum(0) / inside.sum(0))

    def _whitened(self, view: np.ndarray, samples: int) -> tuple[np.ndarray, np.ndarray]:
        """The view in coordinates of unit variance, and the weights that lead there."""
        rows, spreads, axes = np.linalg.svd(view / np.sqrt(samples), full_matrices=False)
        scales = (spreads**2 + self.ridge * (spreads**2).sum() / min(view.shape[1], samples) + 1e-12) ** -0.5
        return rows * (spreads * scales), axes.T * scales

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
