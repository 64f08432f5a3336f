"""The default recipe behind the common interface. docs/recognition.md explains it."""

import numpy as np

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.default import encoder, features
from hushwave_client.recognition.default.calibration import RFID_CEILING, TOLERANCE, WIFI_CEILING
from hushwave_client.recognition.default.enrolling import fit
from hushwave_client.recognition.default.gallery import DefaultGallery
from hushwave_client.recognition.default.release import code_of
from hushwave_client.recognition.default.scoring import Scorer
from hushwave_client.recognition.default.templates import MOST, SEGMENT, resident_templates, segments, thinned
from hushwave_client.recognition.recipe import Arrays, Enrollment, Learner, Windows
from hushwave_common import extras
from hushwave_common.plan import Plan, Vector


class DefaultRecipe:
    version = features.VERSION
    gallery_version = 2

    def window_seconds(self, radio: Radio) -> float:
        return features.RFID_SECONDS if radio.family == "rfid" else features.WIFI_SECONDS

    def describe(self, recording: Recording) -> Windows:
        return features.describe(recording)

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> DefaultGallery:
        """On the features that all its takes have."""
        empty = [] if enrollment.empty is None else [enrollment.empty]
        width = min(windows.shape[1] for windows in (*empty, *(take.windows for take in enrollment.takes)))
        shared = None
        if model is not None and encoder.usable(model) and encoder.width_of(model) >= width:
            shared = encoder.SharedLayers.of(model, width)
        templates = resident_templates(enrollment, width)
        ceiling = RFID_CEILING if enrollment.radio.family == "rfid" else WIFI_CEILING
        fitted = fit(list(templates.values()), self.window_seconds(enrollment.radio) / 2, ceiling, shared)

        parts = [(each.exemplars, each.refreshed) for each in templates.values()]
        parts += [(room := thinned(segments(windows[:, :width]), MOST), room[:0]) for windows in empty]
        scorer = Scorer.of(fitted.encoder, [np.concatenate(part) for part in parts])
        glimpses = [np.median(scorer.distances(fitted.encoder.embed(thinned(each, MOST)))[:, -1]) for each in empty]
        return DefaultGallery(
            list(templates),
            np.array([code_of(enrollment.secret, enrollment.id_of(name)) for name in templates]),
            scorer,
            np.concatenate([np.repeat([False, True], list(map(len, part))) for part in parts]),
            fitted.calibration,
            empty_threshold=float(max([*fitted.calibration.thresholds, *np.add(glimpses, TOLERANCE)])),
            exemplar_windows=min(SEGMENT, float(np.median([len(take.windows) for take in enrollment.takes]))),
            adopted=fitted.adopted,
        )

    def restore(self, arrays: Arrays) -> DefaultGallery:
        return DefaultGallery.restore(arrays)

    def plan(self, shape: tuple[int, ...]) -> Plan:
        return encoder.plan(shape[0])

    def learner(self, enrollment: Enrollment) -> Learner:
        with extras.named():
            from hushwave_client.recognition.default.network import NetworkLearner

        return NetworkLearner(enrollment)
