"""`coterie serve`: runs each network of a config file on its schedule."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from pathlib import Path

import prefect
from filelock import Timeout
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.settings import get_current_settings
from prefect.states import Crashed

from coterie.config import Entry, load_config
from coterie.errors import CoterieError
from coterie.flows.many import run_config, turn_of
from coterie.flows.server import Server, api_fault, quiet, reporting_to
from coterie.methods.parallel import cores
from coterie.sources.secrets import redact

SECONDS_BETWEEN_CHECKS = 2
# A run that has not taken its turn this long after Prefect handed it out is dead.
TIME_TO_START = timedelta(seconds=30)
logger = logging.getLogger(__name__)


def _deployment(config: str, network: str, entry: Entry) -> RunnerDeployment:
    return RunnerDeployment.from_flow(
        run_config,
        name=network,
        parameters={"config": config, "network": network},
        interval=entry.interval(),
        cron=None if entry.interval() else entry.schedule,
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _free_slot(client: SyncPrefectClient, config: str, network: str) -> None:
    """A run that was killed, or that lost its server, keeps its network's one slot unless someone frees it."""
    deployment = client.read_deployment_by_name(f"{run_config.name}/{network}")
    limit = deployment.global_concurrency_limit
    with suppress(Timeout), turn_of(config, network):
        open_runs = client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment.id]}}),
            flow_run_filter=FlowRunFilter.model_validate(
                {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
            ),
        )
        cutoff = datetime.now(UTC) - TIME_TO_START
        if any(run.state and run.state.timestamp > cutoff for run in open_runs):
            return
        for run in open_runs:
            client.set_flow_run_state(run.id, Crashed(message="The run's process is gone."), force=True)
        if limit and limit.active_slots and limit.updated and limit.updated < cutoff:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def _watch(server: Server | None, config: str, networks: list[str], ended: threading.Event) -> None:
    while not ended.wait(SECONDS_BETWEEN_CHECKS):
        try:
            if server and server.process.poll() is not None:
                server.start()
                server.wait()
            with get_client(sync_client=True) as client:
                for network in networks:
                    _free_slot(client, config, network)
        except Exception:
            logger.debug("Will check again", exc_info=True)
        ended.wait(len(networks) / 4)


def serve(config: str, port: int, say: Callable[[str], None]) -> None:
    """Returns when interrupted."""
    entries, config = load_config(config), str(Path(config).resolve())
    # Each scheduled run is a process of its own, so they share out the cores.
    parallel = min(len(entries), cores())
    for variable in ("COTERIE_THREADS", "POLARS_MAX_THREADS"):
        os.environ[variable] = str(cores() // parallel)
    if not os.environ.get("COTERIE_DEBUG"):
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")

    with ExitStack() as stack:
        stack.enter_context(quiet())
        server = None
        if not get_current_settings().api.url:
            server = Server(port, with_ui=True)
            stack.callback(server.stop)
            stack.enter_context(reporting_to(server))
        elif fault := api_fault():
            raise CoterieError(fault)
        ended = threading.Event()
        stack.callback(ended.set)
        watching = (_watch, server, config, list(entries), ended)
        threading.Thread(target=copy_context().run, args=watching, daemon=True).start()

        say(f"Prefect: {server.address if server else redact(str(get_current_settings().api.url))}")
        for network, entry in entries.items():
            say(f"  {network}: {entry.schedule or 'no schedule; start it from Prefect'}")
        deployments = [_deployment(config, network, entry) for network, entry in entries.items()]
        while True:
            try:
                prefect.serve(
                    *deployments,
                    limit=parallel,
                    print_starting_message=False,
                    query_seconds=1,
                    prefetch_seconds=0,
                )
                return
            except Exception:
                if not (fault := api_fault()):
                    raise
                say("Prefect's API is away. The schedules go on once it is back.")
                while api_fault():
                    time.sleep(SECONDS_BETWEEN_CHECKS)
