"""Clients that share no code with Hushwave."""

import base64
import json
import subprocess
import time

import pytest

from hushwave.v1.identity_pb2 import Statement
from hushwave_common import membership
from hushwave_common.certificates import Role
from hushwave_common.pairing import whole_code
from hushwave_lab.loopback.light_home import LightHome
from hushwave_provider import folder as provider_folder
from tests.needs import ROOT, program

EXAMPLE = ROOT / "examples" / "node"


class Deceitful(LightHome):
    """Stands for a coordinator that does `deceit` to an answer."""

    deceit = None

    def answer(self, query, sequence=1):
        if self.deceit == "replay":
            query.nonce = bytes(16)
        reply = super().answer(query, sequence)
        statement = Statement.FromString(reply.answer.statement)
        if self.deceit == "alter":
            statement.time_ms = int(1000 * (time.time() - 120))
            reply.answer.statement = statement.SerializeToString()
        if self.deceit == "sign":
            reply.answer.certificate = self.forger.der
            reply.answer.signature = self.forger.sign("answer", reply.answer.statement)
        return reply


def granted(stage, folder, name, sealed):
    provider_folder.join(folder, stage.federation.invite(Role.PROVIDER, name))
    _, key = provider_folder.open_folder(folder)
    grants = {name: key.public_key().public_bytes_raw() if sealed else None}
    home = Deceitful(stage.federation.join(Role.HOME, f"{name}-home"), [], grants)
    home.codes[name] = whole_code("AAAA-AAAA-AAAA-AAAA", key)
    stage.connect([home])
    return home


def test_grpcurl_completes_a_plain_query_by_reflection(stage, tmp_path):
    keys = ["-cacert", "ca.pem", "-cert", "certificate.pem", "-key", "key.pem"]
    command, home = [program("grpcurl"), *keys], granted(stage, tmp_path, "curl", sealed=False)
    query = ["-d", json.dumps({"home": home.name}), stage.federation.address, "hushwave.v1.IdentityService/Identify"]
    answer = json.loads(subprocess.check_output([*command, *query], cwd=tmp_path))["answer"]
    assert answer["plain"]["sightings"][0]["resident"] == {"pseudonym": home.name}
    assert Statement.FromString(base64.b64decode(answer["statement"])).provider == "curl"


@pytest.mark.slow
def test_the_node_example_verifies_and_opens_a_sealed_answer(stage, tmp_path):
    node, npm = program("node"), program("npm")
    if not (EXAMPLE / "node_modules").is_dir():
        pytest.skip("needs `npm ci` in examples/node")
    subprocess.run([npm, "run", "generate"], cwd=EXAMPLE, check=True)
    home = granted(stage, tmp_path, "node", sealed=True)
    home.forger = stage.operator.credentials

    def identify():
        return subprocess.run([node, EXAMPLE / "identify.js", tmp_path, home.name], capture_output=True, text=True)

    code, home.codes["node"] = home.codes["node"], home.codes["node"][:20] + "AAAA-AAAA-AAAA-AAAA"
    assert "not proved a code" in identify().stderr
    home.codes["node"] = code
    done = identify()
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["sightings"][0]["resident"] == {"pseudonym": home.name}
    for home.deceit, cause in {
        "replay": "another query",
        "alter": "signature",
        "sign": "not that of the home",
    }.items():
        done = identify()
        assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True), done.stderr

    home.deceit, home.credentials = None, membership.renew(home.credentials)
    assert identify().returncode == 0
    stage.disconnect([home])
    stage.operator.revoke("home", home.name)
    impostor = LightHome(stage.federation.join(Role.HOME, home.name), [], home.grants)
    stage.connect([impostor])
    assert "another key answers" in identify().stderr
