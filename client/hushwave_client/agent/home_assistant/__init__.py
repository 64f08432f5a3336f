"""What the agent asks of Home Assistant, and the blueprints. What it tells Home Assistant is in `mqtt`."""

from pathlib import Path

BLUEPRINTS = Path(__file__).with_name("blueprints")
