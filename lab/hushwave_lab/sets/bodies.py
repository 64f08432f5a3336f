"""The table of body fat and muscle that WiPIN's body study needs."""

from pathlib import Path

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Manifest, folded
from hushwave_common.tables import read_table

BODY_RATES = ("fat_percent", "muscle_percent")


def read_bodies(path: Path, manifest: Manifest) -> dict[str, list[float]]:
    """Each person's BODY_RATES, under the manifest's spelling of the name. The table may list other people too."""
    people, bodies = {folded(person): person for person in manifest.people}, dict[str, list[float]]()
    for row in read_table(path, ("person", *BODY_RATES)):
        place, person = f"{path}, line {row.line}", people.get(folded(row["person"]), row["person"])
        try:
            rates = [float(row[rate].rstrip("% ").replace(",", ".")) for rate in BODY_RATES]
        except ValueError as error:
            raise HushwaveError(f"{place}: A rate is no number. Write it like 21.5.") from error
        if not all(1 < rate <= 100 for rate in rates):
            raise HushwaveError(f"{place}: A rate is no percentage of a body. Write 21.5% as 21.5.")
        if bodies.setdefault(person, rates) != rates:
            raise HushwaveError(f"{place}: {person!r} has other rates further up. Keep one row for each person.")
    return bodies
