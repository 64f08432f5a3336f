"""The demo from start to end."""

import random
import shlex
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from hushwave_client.agent.page.client import page_url
from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Role
from hushwave_lab.demo import story, tables
from hushwave_lab.demo.stages import Simulated, Stage, recorded_stages, simulated_stages
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.processes import stand_apart
from hushwave_provider import folder as provider_folder
from hushwave_provider.client import Provider

PROVIDER = "front-door"
STAY_SECONDS = 15


def run_demo(data: Path | None, recipe: str, *, serve: bool) -> None:
    find_recipe(recipe)
    stand_apart()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hushwave-demo-")))
        stages: Sequence[Stage] = recorded_stages(data) if data else simulated_stages(folder / "signal", stack)
        _, houses = tell(folder, stages, recipe, stack)
        if data:
            tables.print_all_tests(houses, recipe)
        else:
            click.echo(
                "\nThese rooms are simulated, with good radios and people who differ clearly."
                "\nThey show that the parts work together, not how accurate it is."
            )
        if serve:
            with suppress(KeyboardInterrupt):
                _serve(houses, folder / "provider")


def tell(folder: Path, stages: Sequence[Stage], recipe: str, stack: ExitStack) -> tuple[Federation, list[story.House]]:
    """All that it starts goes on until `stack` is closed."""
    began = time.monotonic()

    def say(text: str) -> None:
        click.echo(f"[{time.monotonic() - began:4.0f} s] {text}")

    federation = stack.enter_context(Federation(folder / "federation", paused=True, round_deadline=600))
    say(f"Redis, a registrar and a coordinator are running, the last at {federation.address}.")
    houses = [
        story.move_in(federation, stage, stack.enter_context(Home(folder / stage.name)), recipe) for stage in stages
    ]
    say(f"{len(houses)} homes have joined, and started their agents.")
    if isinstance(houses[0].stage, Simulated):
        before, during, after = story.first_visit(federation, houses[0])
        say(f"Nobody is enrolled yet. Someone walks into {houses[0].name} and out: {before}, {during}, {after}.")
    for house in houses:
        story.enroll(house)
        say(f"{house.name} enrolled {', '.join(house.stage.residents)}.")

    say("The homes train one encoder together. Only masked updates leave them.")
    if story.federate(federation, houses):
        say(f"{story.adopters(houses)} of {len(houses)} homes found the model no worse than their own, and adopted it.")
    else:
        say("Too few of these homes have a model to share, so each works alone.")

    provider_folder.join(folder / "provider", federation.invite(Role.PROVIDER, PROVIDER))
    provider = stack.enter_context(Provider.from_folder(folder / "provider"))
    say(f"The provider {PROVIDER} asks without a grant: {story.refusal_of(provider, houses[0])}.")
    for house in houses:
        story.grant(provider, house)
    say("Each household enters its pairing code and approves. People come to the door.")
    tables.print_calls(story.visit_all(federation, provider, houses))
    tables.print_what_left(houses)
    return federation, houses


def _serve(houses: Sequence[story.House], provider: Path) -> None:
    click.echo("\nThe homes keep running, and people come and go. Press Ctrl-C to stop.")
    for house in houses:
        click.echo(f"  {house.name}: {page_url(house.home)}")
        if isinstance(house.stage, Simulated):
            house.stage.radio.speed = 1
    query = [sys.argv[0], "query", houses[0].name, "--provider", str(provider)]
    click.echo(f"Ask as the provider (add --watch to keep asking):\n  {shlex.join(query)}")
    while True:
        for house in houses:
            house.stage.show(
                house.home, random.choice([*house.stage.residents, *house.stage.residents, house.stage.stranger])
            )
        time.sleep(STAY_SECONDS)
        for house in houses:
            house.stage.show(house.home, None)
        time.sleep(STAY_SECONDS)
