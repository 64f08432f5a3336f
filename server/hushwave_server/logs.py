"""The servers' logs, as JSON lines."""

import json
import logging
from datetime import UTC, datetime


def log(event: str, level: int = logging.INFO, **facts: str | float) -> None:
    """Facts are counts, ids and members' certified names: never anything out of a query, an answer or an update."""
    logging.getLogger("hushwave").log(level, event, extra={"facts": facts})


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "facts", {}))


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("hushwave").setLevel(logging.INFO)
