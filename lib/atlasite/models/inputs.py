"""What a model was trained on under each atlas, and so what it accepts."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel, model_validator

from atlasite.data.intake.log import examples
from atlasite.data.scans import Signals
from atlasite.errors import InputError

# Further than the SPM12 and PCP masks of AAL lie apart.
MAX_SHIFT_MM = 10.0


class AtlasInput(BaseModel):
    labels: list[str]
    regions: list[str]
    networks: list[str] = []
    centroids: list[tuple[float, float, float]] | None
    is_series: bool
    global_signal_regressed: bool
    header: list[str] = []  # the training files' own names for the regions, where the atlas does not know them
    recipes: list[str] = []  # the ways in which `atlasite extract` denoised the series, where it left a record

    @model_validator(mode="after")
    def _one_entry_per_region(self) -> Self:
        if (
            not len(self.labels)
            == len(self.regions)
            == len(self.networks or self.labels)
            == len(self.centroids or self.labels)
            == len(self.header or self.labels)
        ):
            raise ValueError("the columns of an atlas differ in length")
        return self

    @classmethod
    def of(cls, signals: Signals) -> Self:
        atlas = signals.atlas
        return cls(
            labels=atlas.labels.tolist(),
            regions=atlas.regions.tolist(),
            networks=atlas.networks.tolist(),
            centroids=atlas.centroids.tolist() if atlas.located else None,
            is_series=signals.is_series,
            global_signal_regressed=signals.global_signal_regressed,
            header=list(signals.header),
            recipes=sorted(set(signals.recipes) - {""}),
        )

    def aligned(self, signals: Signals) -> Signals:
        """Return the signals with their regions in the order of training, if both have headers of their own."""
        ours, theirs = ([name.casefold() for name in header] for header in (self.header, signals.header))
        if not ours or len(ours) != len(theirs) or ours == theirs:
            return signals
        name = signals.atlas.name
        if unknown := [label for label in signals.header if label.casefold() not in ours]:
            raise InputError(
                f"These scans' {name} has the regions {examples(unknown)}, but the model was trained on "
                f"{examples(self.header)}. Use the header of training, or the atlas's own labels."
            )
        if signals.global_signal_regressed:
            raise InputError(
                f"These scans' {name} has its regions in another order than in training, so the global signal "
                "weighed them wrongly. Put the columns in the order of training."
            )
        order = [theirs.index(label) for label in ours]
        arrays = [one[:, order] if signals.is_series else one[np.ix_(order, order)] for one in signals.arrays]
        return replace(signals, arrays=arrays, header=tuple(self.header))

    def check(self, signals: Signals, *, shrinks: bool) -> None:
        """Raise an ``InputError`` unless the signals were made as those of training were.

        ``shrinks`` says whether the model uses shrunk covariances, which series and stored matrices give differently.
        """
        name, given = signals.atlas.name, self.of(signals)
        if difference := self._atlas_difference(given):
            raise InputError(
                f"These scans' {name} is not the model's: {difference}. Use the atlas of training, or fit again."
            )
        if given.global_signal_regressed != self.global_signal_regressed:
            raise InputError(
                "The model was trained after global-signal regression. Pass `scans.without_global_signal()`."
                if self.global_signal_regressed
                else "The model was trained without global-signal regression. Pass scans that have not had it."
            )
        if self.recipes and (others := [recipe for recipe in given.recipes if recipe not in self.recipes]):
            raise InputError(
                f"These scans' {name} was denoised with {others[0]}, but the model was trained on series made with "
                f"{' or '.join(self.recipes)}. Run `atlasite extract` with those flags into a new folder, or fit again."
            )
        if shrinks and given.is_series != self.is_series:
            kind = "time series" if self.is_series else "stored matrices"
            raise InputError(
                f"The model was trained on {kind} of {name}, and tangent and partial connectivity differ between "
                f"series and matrices. Supply {kind}, or fit again."
            )

    def _atlas_difference(self, given: Self) -> str | None:
        if len(given.labels) != len(self.labels):
            return f"it has {len(given.labels)} regions, not {len(self.labels)}"
        for ours, theirs in ((self.labels, given.labels), (self.regions, given.regions)):
            for number, (expected, found) in enumerate(zip(ours, theirs, strict=True), 1):
                if found != expected:
                    return f"region {number} is {found!r}, not {expected!r}"
        if self.centroids and given.centroids:
            shifts = np.linalg.norm(np.subtract(self.centroids, given.centroids), axis=1)
            if shifts.max() > MAX_SHIFT_MM:
                return f"{self.regions[shifts.argmax()]!r} lies {shifts.max():.0f} mm away"
        return None
