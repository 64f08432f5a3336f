"""Tag reads from an RFID reader that speaks LLRP, written as the rows of an RFID log."""

import math
import time
from contextlib import aclosing

from llrpkit import LLRPError, Reader, TagReport
from llrpkit.protocol import messages
from llrpkit.protocol.impinj import ImpinjInventorySearchType

from hushwave_client.capture.live.inbox import Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_PATIENCE = 10.0
"""A pulled cable closes no connection, so this long without a read counts as a lost one."""
_EVERY_ROSPEC = 0


def read_tags(source: Source, inbox: Inbox) -> None:
    try:
        inbox.run(_inventory(source, inbox), _PATIENCE)
    except LLRPError as error:
        raise HushwaveError(
            f"The RFID reader at {source.place}:{source.port} cannot be read.",
            "Check its power, cable and address, and that no other program is connected to it.",
            detail=error,
        ) from error


async def _inventory(source: Source, inbox: Inbox) -> None:
    """Session 0 and dual target make every tag answer again and again, where stocktaking wants each once."""
    reader = Reader(source.place, source.port, connect_timeout=3)
    try:
        await reader.connect()
        # The last client may have left its ROSpec, of which an Impinj holds one, and told the reader to hold reports.
        await reader.client.transact(messages.DELETE_ROSPEC(ro_spec_id=_EVERY_ROSPEC))
        reader.client.send(messages.ENABLE_EVENTS_AND_REPORTS())
        search = ImpinjInventorySearchType.Dual_Target if reader.impinj_extensions_enabled else None
        reports = reader.inventory(session=0, search_mode=search, include_phase=True, include_doppler=True)
        inbox.trouble = None
        async with aclosing(reports):
            async for report in reports:
                inbox.post(_row(report))
    finally:
        await reader.close()  # also after half a handshake, since a reader takes one client at a time


def _row(report: TagReport) -> bytes:
    """Under `decoding.TAG_HEADER`. A reader without a calendar clock gets the time of arrival."""
    microseconds = report.first_seen_us or time.monotonic_ns() // 1000
    phase = None if report.phase_deg is None else math.radians(report.phase_deg)
    cells = (report.antenna, report.rssi_dbm, phase, report.doppler_hz, report.channel_index)
    return f"{microseconds},{report.epc_hex},{','.join('' if cell is None else str(cell) for cell in cells)}\n".encode()
