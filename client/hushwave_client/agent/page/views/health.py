"""The doctor's findings, with what only a running agent knows."""

import asyncio
from dataclasses import asdict

from hushwave_client.agent.doctor.checks import examine
from hushwave_client.agent.doctor.findings import Finding
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.storage.brokers import former_brokers


async def health(desk: Desk) -> Answer:
    household = desk.household
    healths = {each.source: each.vitals.health() for room in household.monitors.values() for each in room.receivers}
    findings = await examine(desk.home, healths, desk.membership)
    if household.link_state == "failed" and all(each.ok for each in findings if each.check == "coordinator"):
        findings = [each for each in findings if each.check != "coordinator"]  # it answers calls, but no stream is open
        findings.append(Finding("coordinator", False, household.link))
    for line in (household.broker.now(), household.home_assistant.now()):
        if line.state != "off":
            well = line.state == "connected" and not line.remedy
            findings.append(Finding.of("Home Assistant", well, line.said, line.remedy))
    for broker in await asyncio.to_thread(former_brokers, desk.home):
        left = f"The broker at {broker.host}, which this home used before, still holds its names."
        findings.append(Finding("Home Assistant", False, left, "Switch it on, and the agent removes them."))
    return {"findings": [asdict(finding) for finding in findings]}
