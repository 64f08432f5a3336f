"""The report's charts. Each comes with the caption that says how to read it."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hushwave_lab.evaluation.figures import error_curve
from hushwave_lab.evaluation.summary import Bin, reliability
from hushwave_lab.evaluation.trials import Scores, Trials
from hushwave_lab.findings import Finding
from hushwave_lab.leakage.figures import EMBEDDINGS, INPUT, RELEASED, RFBP, Exposure

Chart = tuple[str, Figure]

BLUE, ORANGE, GREEN, PURPLE, GREY = "#1f6fb2", "#d9730d", "#2e8b57", "#8e5bb5", "#777777"
MAX_LABELLED = 40
MAX_NAME = 20
SMALLEST_ERROR = 0.001


def recognition_charts(homes: Sequence[Trials]) -> Iterator[Chart]:
    if not homes:
        return
    yield _confusion(homes)
    if any(home.stranger.any() for home in homes):
        kinds = "residents", "strangers"
        parts = [(home.score[home.resident], home.score[home.stranger]) for home in homes]
    else:
        kinds = "right closest resident", "wrong closest resident"
        own = [(home.score[home.resident], (home.best == home.person)[home.resident]) for home in homes]
        parts = [(scores[right], scores[~right]) for scores, right in own]
    wanted, unwanted = map(np.concatenate, zip(*parts, strict=True))
    if len(wanted) and len(unwanted):
        yield _detection_error(wanted, unwanted, kinds)
    yield _histograms(wanted, unwanted, kinds)
    if bins := reliability(homes):
        yield _calibration(bins)


def leakage_charts(exposures: Sequence[Exposure]) -> Iterator[Chart]:
    if not (known := [each for each in exposures if each.activity is not None and each.chance is not None]):
        return
    figure, axes = _canvas("activity read by the best observer", "identity")
    for each in known:
        colour = {INPUT: ORANGE, RFBP: PURPLE, EMBEDDINGS: GREEN, RELEASED: BLUE}.get(each.what, GREY)
        axes.plot(np.array(each.activity), each.identity, "o", color=colour, markersize=9, label=each.what)
    axes.axvline(known[0].chance or 0, color=GREY, linestyle=":", label="chance for activity")
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03))
    axes.legend(loc="lower right")
    yield "Identity against activity leakage. A good release lies at the top, on the dotted line.", figure


def curve_chart(finding: Finding) -> Chart:
    figure, axes = _canvas(finding.columns[0], "accuracy")
    for name in finding.curves:
        values = np.array([row[finding.columns.index(name)] for row in finding.rows], np.float64)
        axes.plot(values, "s:" if name.startswith("paper") else "o-", label=name)
    axes.set_xticks(range(len(finding.rows)), [_short(row[0]) for row in finding.rows], rotation=45, ha="right")
    axes.set_ylim(0, 1.03)
    axes.legend()
    return finding.title, figure


def _confusion(homes: Sequence[Trials]) -> Chart:
    people = sorted({person for home in homes for person in home.residents})
    place = {person: number for number, person in enumerate([*people, ""])}
    counts = np.zeros((len(place), len(place)))
    for home in homes:
        for person, named, own, stranger in zip(home.person, home.named, home.resident, home.stranger, strict=True):
            counts[place[person if own else ""], place[named]] += own or stranger
    truths = [*people, "(strangers)"] if counts[-1].any() else people
    shares = (counts / counts.sum(axis=1, keepdims=True).clip(1))[: len(truths)]
    figure, axes = _canvas("named as", "who it was")
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto"))
    if len(people) <= MAX_LABELLED:
        size = min(10, 220 / len(place))
        axes.set_xticks(range(len(place)), [*map(_short, people), "(no name)"], rotation=90, fontsize=size)
        axes.set_yticks(range(len(truths)), list(map(_short, truths)), fontsize=size)
    return "Confusion matrix: the names given by default, as shares of each row.", figure


def _detection_error(wanted: Scores, unwanted: Scores, kinds: tuple[str, str]) -> Chart:
    figure, axes = _canvas(f"{kinds[1]}: share named", f"{kinds[0]}: share refused")
    axes.loglog(*np.clip(error_curve(wanted, unwanted), SMALLEST_ERROR, 1), color=BLUE, clip_on=False)
    axes.loglog([SMALLEST_ERROR, 1], [SMALLEST_ERROR, 1], color=GREY, linestyle=":")
    axes.set(xlim=(SMALLEST_ERROR, 1), ylim=(SMALLEST_ERROR, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    return "Detection error as one threshold moves for all homes. Both errors are equal on the dotted line.", figure


def _histograms(wanted: Scores, unwanted: Scores, kinds: tuple[str, str]) -> Chart:
    figure, axes = _canvas("score", "share of recordings")
    finite = [scores[np.isfinite(scores)] for scores in (wanted, unwanted)]
    edges = np.histogram_bin_edges(np.concatenate(finite), 40).tolist()
    for scores, kind, colour in zip(finite, kinds, (BLUE, ORANGE), strict=True):
        weights = np.ones(len(scores)) / max(len(scores), 1)
        axes.hist(scores, edges, weights=weights, color=colour, alpha=0.6, label=f"{kind} ({len(scores)})")
    axes.legend()
    return "Score histograms. The less they overlap, the better a threshold can tell them apart.", figure


def _calibration(bins: Sequence[Bin]) -> Chart:
    figure, axes = _canvas("probability", "share whose closest resident is right")
    sizes = 20 + 300 * np.array([each.trials for each in bins]) / sum(each.trials for each in bins)
    axes.scatter([each.probability for each in bins], [each.rank1 for each in bins], sizes, color=BLUE)
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    return "Calibration. True probabilities lie on the dotted line, and a larger dot has more trials.", figure


def _canvas(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((5.6, 4.6), layout="constrained")
    return figure, figure.add_subplot(xlabel=across, ylabel=up)


def _short(label: object) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= MAX_NAME else text[: MAX_NAME - 1] + "…"
