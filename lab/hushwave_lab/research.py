"""All that `hushwave evaluate` and `hushwave audit` do, for scripts and notebooks. docs/research.md has examples."""

from hushwave_common import extras

with extras.named():
    from hushwave_client.capture.files import ArrayOptions, read_pieces
    from hushwave_client.privacy.accountant import Budget
    from hushwave_client.recognition.recipe import Verdict
    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import read_households
    from hushwave_lab.attacks.trial import attack_finding
    from hushwave_lab.evaluation.figures import identity_figures
    from hushwave_lab.evaluation.judging import evaluate
    from hushwave_lab.evaluation.scores import write_resident_scores, write_scores
    from hushwave_lab.evaluation.summary import summarise
    from hushwave_lab.leakage.figures import exposures
    from hushwave_lab.leakage.releases import embeddings, released_features, write_features
    from hushwave_lab.report.tables import comparison
    from hushwave_lab.report.terminal import show
    from hushwave_lab.sets.households import draw_households
    from hushwave_lab.sets.recordings import Recordings, open_set

__all__ = [
    "ArrayOptions",
    "Budget",
    "HushwaveError",
    "Recordings",
    "Verdict",
    "attack_finding",
    "comparison",
    "draw_households",
    "embeddings",
    "evaluate",
    "exposures",
    "identity_figures",
    "open_set",
    "read_households",
    "read_pieces",
    "released_features",
    "show",
    "summarise",
    "write_features",
    "write_resident_scores",
    "write_scores",
]
