"""What counts as a problem in the health that a home tells."""

from hushwave.v1.home_pb2 import Health


def problems(health: Health) -> dict[str, str]:
    """In words, by the label that metrics use."""
    found = {}
    if health.no_radio or health.dead_radios:
        found["radio"] = "no radio" if health.no_radio else f"dead radios: {health.dead_radios}"
    if minutes := health.clock_minutes:
        found["clock"] = f"clock {abs(minutes)} min {'ahead' if minutes > 0 else 'behind'}"
    if health.held_grants:
        found["held_grants"] = f"grants on hold: {health.held_grants}"
    return found
