"""A rehearsal of later visits: a home's own, each left out whole and scored against what remains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import Encoder, Matrix, SharedLayers
from hushwave_client.recognition.default.scoring import Scorer
from hushwave_client.recognition.default.templates import Template, thinned

FOLDS, TRIALS = 4, 1024


@dataclass(frozen=True)
class Trials:
    """One row for each exemplar that is tried, under an encoder that was fitted without it."""

    owner: NDArray[np.intp]
    group: NDArray[np.intp]
    """What was left out with it."""
    apart: Matrix
    """Its distance to each template without its own sitting, or its own take where there is only one sitting."""
    beside: Matrix
    """Its distance to each whole template, as a stranger might come right after a resident."""

    @classmethod
    def of(cls, templates: Sequence[Template], shared: SharedLayers | None) -> Self:
        groups = [_groups(template, number) for number, template in enumerate(templates)]
        folds = [np.unique(each, return_inverse=True)[1] % FOLDS for each in groups]
        owner = np.arange(len(templates)).repeat([len(each) for each in groups])
        group, fold = np.concatenate(groups), np.concatenate(folds)
        exemplars, parts = [template.exemplars for template in templates], []
        for number in np.unique(fold):
            kept = [t.windows[~np.isin(t.source, t.take[f == number])] for t, f in zip(templates, folds, strict=True)]
            scorer = Scorer.of(Encoder.fit(kept, shared), exemplars)
            rows = thinned(np.flatnonzero(fold == number), TRIALS // FOLDS)
            tried = scorer.exemplars[rows]
            apart = scorer.distances(tried, group[rows, None] == group)
            parts.append((owner[rows], group[rows], apart, scorer.distances(tried)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def own(self) -> NDArray[np.bool_]:
        return np.asarray(self.owner[:, None] == np.arange(self.apart.shape[1]))

    @property
    def genuine(self) -> Matrix:
        """To the owner's template. Infinite where nothing of it remains."""
        return self.apart[self.own]

    @property
    def impostor(self) -> Matrix:
        """To the housemates' templates."""
        return self.beside[~self.own]

    def usual(self) -> float:
        """The median genuine distance, or minus infinity if there is none."""
        known = self.genuine[np.isfinite(self.genuine)]
        return float(np.median(known)) if len(known) else -np.inf


def _groups(template: Template, resident: int) -> NDArray[np.intp]:
    """What is left out together: a sitting, or failing that a take, or failing that a segment."""
    if np.ptp(template.sitting):
        return -1 - template.sitting
    return (resident << 32) + (template.take if np.ptp(template.take) else np.arange(len(template.take)))
