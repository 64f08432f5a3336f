"""The default recipe behind the common interface. docs/recognition.md explains it."""

import numpy as np

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.default import description, encoder
from hushwave_client.recognition.default.enrolling import fit, resident_templates
from hushwave_client.recognition.default.gallery import DefaultGallery
from hushwave_client.recognition.recipe import Arrays, Enrollment, Learner, Windows
from hushwave_common.plan import Plan, Vector


class DefaultRecipe:
    def window_seconds(self, radio: Radio) -> float:
        return description.RFID_SECONDS if radio.family == "rfid" else description.WIFI_SECONDS

    def describe(self, recording: Recording) -> Windows:
        return description.describe(recording)

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> DefaultGallery:
        templates = resident_templates(enrollment)
        width = enrollment.takes[0].windows.shape[1]
        fits = model is not None and len(model) == encoder.plan(width).size
        offered = encoder.Encoder.of(model, width) if model is not None and fits else None
        matchers, adopted = fit(list(templates.values()), enrollment.empty, offered)
        codes = np.array([encoder.code_of(enrollment.secret, name) for name in templates])
        return DefaultGallery(list(templates), codes, matchers, offered if adopted else None)

    def restore(self, arrays: Arrays) -> DefaultGallery:
        return DefaultGallery.restore(arrays)

    def plan(self, shape: tuple[int, ...]) -> Plan:
        return encoder.plan(shape[0])

    def learner(self, enrollment: Enrollment) -> Learner:
        from hushwave_client.training.encoder import EncoderLearner  # loads torch

        return EncoderLearner(enrollment)
