"""The default recipe behind the common interface. docs/recognition.md explains it."""

import numpy as np

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.default import description, shared
from hushwave_client.recognition.default.encoder import EncoderLearner
from hushwave_client.recognition.default.enrolling import fit
from hushwave_client.recognition.default.gallery import DefaultGallery
from hushwave_client.recognition.default.templates import resident_templates
from hushwave_client.recognition.default.thresholds import Amount
from hushwave_client.recognition.recipe import Arrays, Enrollment, Learner, Windows
from hushwave_common.plan import Plan, Vector

LARGEST = 1e9
"""No training gives a model such numbers, and they could overflow."""


class DefaultRecipe:
    def window_seconds(self, radio: Radio) -> float:
        return description.RFID_SECONDS if radio.family == "rfid" else description.WIFI_SECONDS

    def describe(self, recording: Recording) -> Windows:
        return description.describe(recording)

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> DefaultGallery:
        templates = resident_templates(enrollment)
        width = enrollment.takes[0].windows.shape[1]
        offered = None
        if model is not None and len(model) == shared.plan(width).size and (np.abs(model) < LARGEST).all():
            offered = shared.Shared.of(model, width)
        residents = list(templates.values())
        matchers, adopted = fit(residents, enrollment.empty, offered)
        codes = np.array([shared.code_of(enrollment.secret, enrollment.id_of(name)) for name in templates])
        return DefaultGallery(
            list(templates),
            codes,
            matchers,
            offered if adopted else None,
            margin=Amount.of(residents).margin,
            tests_lean=enrollment.radio.family != "rfid",
        )

    def restore(self, arrays: Arrays) -> DefaultGallery:
        return DefaultGallery.restore(arrays)

    def plan(self, shape: tuple[int, ...]) -> Plan:
        return shared.plan(shape[0])

    def learner(self, enrollment: Enrollment) -> Learner:
        return EncoderLearner(enrollment)
