"""The files in deploy/."""

import re

import yaml

from coterie import Store
from tests.operations.tools import DEPLOY, finished, write_edges
from tests.services import Process


def test_the_deployment_runs_through_a_process_work_pool(tmp_path, api, probe):
    write_edges(tmp_path / "edges.csv")
    tables = [f'[networks.pooled{seed}]\ninput = "edges.csv"\nseed = {seed}\n' for seed in range(2)]
    (tmp_path / "coterie.toml").write_text("".join(tables))
    env = api.env | probe.env | {"COTERIE_FOLDER": tmp_path, "PREFECT_WORKER_QUERY_SECONDS": 1}
    with Process("prefect", "worker", "start", "--pool", "coterie", "--type", "process", env=env) as worker:
        worker.wait_until(lambda: api.find("work_pools"), "the pool was made")
        finished(
            "prefect", "--no-prompt", "deploy", "--all", "--prefect-file", DEPLOY / "prefect.yaml", env=env
        )
        [deployment] = api.find("deployments", deployments={"name": {"any_": ["all-networks"]}})
        api.post(f"deployments/{deployment['id']}/create_flow_run")
        [run] = worker.wait_until(
            lambda: api.runs("all-networks", "Completed", "Failed", "Crashed"), "it ran"
        )
        assert run["state"]["message"] == "Published pooled0@1. Published pooled1@1.", worker.out + worker.err
    assert run["work_pool_name"] == "coterie"
    assert Store(tmp_path / "communities").networks() == ["pooled0", "pooled1"]
    assert probe.hosts() == {"127.0.0.1"}


def test_compose_has_no_default_password_and_no_port_beyond_the_host():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    assert [port for service in services for port in service.get("ports", [])] == ["127.0.0.1:4200:4200"]
    settings = [item for service in services for item in service.get("environment", {}).items()]
    secrets = [value for name, value in settings if re.search("PASSWORD|AUTH", name)]
    assert len(secrets) == 4 and all(re.fullmatch(r"\$\{\w+:\?.*}", value) for value in secrets)
