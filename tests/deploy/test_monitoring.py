"""The chart's alerts and dashboard: in promtool, and in a real Prometheus that scrapes a fleet on loopback."""

import json
import math
import re
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest
import yaml

from hushwave.v1.home_pb2 import Health
from hushwave_common.plan import Plan, Stage
from hushwave_common.wire import spec_of
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider.client import NotAnswered
from tests.deploy.chart import rendered
from tests.federation import staged
from tests.needs import program

COORDINATOR, REGISTRAR = ('namespace="default",job="hw-status"', 'namespace="default",job="hw-registrar-status"')
FAULTS = {
    "HushwaveReplicaDown": {"up": "0x120"},
    "HushwaveCoordinatorDown": {"up": "0x120"},
    "HushwaveRegistrarDown": {"up registrar": "0x120"},
    "HushwaveNoLeader": {"hushwave_leader": "0x120"},
    "HushwaveRedisFull": {"hushwave_redis_full": "1x120"},
    "HushwaveCallsFail": {'hushwave_calls_total method="Identify",status="UNAVAILABLE"': "0+20x120"},
    "HushwaveHomesLost": {"hushwave_homes_online": "100x90 70x30"},
    "HushwaveHomeOffline": {'hushwave_home_offline_since_timestamp_seconds home="elm"': "60x120"},
    "HushwaveHomeUnwell": {'hushwave_home_problem home="elm",problem="radio"': "1x120"},
    "HushwaveCertificateEnding": {'hushwave_home_certificate_expiry_timestamp_seconds home="elm"': "800000x120"},
    "HushwaveRoundsFail": {'hushwave_rounds_total outcome="failed"': "0+1x120"},
    "HushwaveRunHalted": {'hushwave_run_halted family="f"': "1x120"},
}
WELL = {
    "up": "1x120",
    "up registrar": "1x120",
    "hushwave_leader": "1x120",
    "hushwave_redis_full": "0x120",
    'hushwave_calls_total method="Identify",status="OK"': "0+100x120",
    'hushwave_calls_total method="Identify",status="UNAVAILABLE"': "0+1x120",
    "hushwave_homes_online": "100x90 95x30",
    'hushwave_home_offline_since_timestamp_seconds home="elm"': "_x110 6600x10",
    'hushwave_home_certificate_expiry_timestamp_seconds home="elm"': "1800000x120",
    'hushwave_rounds_total outcome="failed"': "0x100 1x20",
    'hushwave_run_halted family="f"': "0x120",
}


@pytest.fixture(scope="module")
def manifest():
    values = {"monitoring.enabled": "true", "monitoring.labels.release": "watcher"}
    return rendered(values | {"coordinator.options.oldest-version": "0.2.0"})


@pytest.fixture
def rules(manifest, tmp_path):
    """The rules, which are also in rules.yaml."""
    spec = manifest["PrometheusRule", "hw-monitoring"]["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(spec))
    return spec["groups"][0]["rules"]


def promtool(*words, folder):
    done = subprocess.run([program("promtool"), *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_monitor_picks_both_status_services_and_no_public_one(manifest):
    monitor = manifest["ServiceMonitor", "hw-monitoring"]
    selector, (endpoint,) = monitor["spec"]["selector"], monitor["spec"]["endpoints"]
    (choice,) = selector["matchExpressions"]
    picked = {
        name: [port["name"] for port in each["spec"]["ports"]]
        for (kind, name), each in manifest.items()
        if kind == "Service"
        and selector["matchLabels"].items() <= each["metadata"]["labels"].items()
        and each["metadata"]["labels"][choice["key"]] in choice["values"]
    }
    assert picked == {"hw-status": [endpoint["port"]], "hw-registrar-status": [endpoint["port"]]}
    assert monitor["metadata"]["labels"]["release"] == "watcher"


def test_the_chart_sets_the_oldest_release_served(manifest):
    (container,) = manifest["Deployment", "hw-coordinator"]["spec"]["template"]["spec"]["containers"]
    assert "--oldest-version=0.2.0" in container["command"]


def test_each_alert_fires_for_its_fault_and_none_for_a_fleet_that_is_well(rules, tmp_path):
    def case(series, firing, fires):
        inputs = []
        for key, values in series.items():
            name, _, labels = key.partition(" ")
            labels = REGISTRAR if labels == "registrar" else f"{COORDINATOR},{labels}".rstrip(",")
            inputs.append({"series": f"{name}{{{labels}}}", "values": values})
        check = {"expr": f'count(ALERTS{{alertstate="firing",alertname=~"{firing}"}})', "eval_time": "2h"}
        expected = [{"labels": "{}", "value": 1}] * fires
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [check | {"exp_samples": expected}]}

    assert {rule["alert"] for rule in rules} == FAULTS.keys()
    cases = [case(WELL, ".+", False), *(case(WELL | fault, alert, True) for alert, fault in FAULTS.items())]
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": cases}))
    promtool("check", "rules", "rules.yaml", folder=tmp_path)
    promtool("test", "rules", "cases.yaml", folder=tmp_path)


def ask(address, path, **parameters):
    with suppress(OSError), closing(HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
        if (response := connection.getresponse()).status != 503:
            answer = json.load(response)
            assert answer["status"] == "success", answer
            return answer["data"]
    return None


@pytest.mark.slow
def test_every_query_finds_its_data_in_a_prometheus_that_scrapes_a_fleet(manifest, rules, tmp_path):
    prometheus, (address, registrar) = program("prometheus"), free_addresses(2)
    (dashboard,) = manifest["ConfigMap", "hw-dashboard"]["data"].values()
    shown = [target["expr"] for panel in json.loads(dashboard)["panels"] for target in panel["targets"]]

    with staged(tmp_path, 2, registrar_options=["--status", registrar], paused=True, settle=0) as stage:
        targets = {"hw-status": stage.federation.status_addresses, "hw-registrar-status": [registrar]}
        jobs = [
            {"job_name": job, "static_configs": [{"targets": each, "labels": {"namespace": "default"}}]}
            for job, each in targets.items()
        ]
        times = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (config := tmp_path / "prometheus.yaml").write_text(
            yaml.safe_dump({"global": times, "rule_files": ["rules.yaml"], "scrape_configs": jobs})
        )
        options = {"config.file": config, "web.listen-address": address, "storage.tsdb.path": tmp_path / "series"}
        stage.federation.start("prometheus", [prometheus, *(f"--{key}={value}" for key, value in options.items())])

        def found(query):
            result = (ask(address, "query", query=query) or {}).get("result", [])
            return [each["metric"] for each in result if math.isfinite(float(each["value"][1]))]

        provider, spec = stage.provider(), spec_of("watched", (4,), Plan((Stage(1, 0, 4, "sum"),)), 8, 1e-5)
        well, unwell, _, gone = stage.homes(4, [spec], [provider])
        stage.disconnect([well, unwell, gone])
        well.health, unwell.health = Health(shared=True), Health(shared=True, dead_radios=1)
        stage.connect([well, unwell])
        assert provider.grants()
        stage.wait_for(lambda: len(found(f"hushwave_rounds_total{{{COORDINATOR}}}")) == 4, "the first scrapes")
        stage.operator.resume()
        with pytest.raises(NotAnswered):
            provider.identify(gone.name)

        selectors = {each for rule in rules for each in re.findall(r"\w+\{[^}]*\}", rule["expr"])}
        for query in (*shown, *selectors):
            stage.wait_for(lambda query=query: provider.identify(well.name) and found(query), query)
        (loaded,) = ask(address, "rules")["groups"]
        assert {rule["health"] for rule in loaded["rules"]} == {"ok"}
        (alert,) = stage.wait_for(lambda: found('ALERTS{alertname="HushwaveHomeUnwell"}'), "the alert")
        assert (alert["home"], alert["problem"]) == (unwell.name, "radio")
        offline = found("max by (home) (hushwave_home_offline_since_timestamp_seconds)")
        assert offline == [{"home": gone.name}]
