"""`coterie serve`: runs each network of a config file on its schedule.

Prefect keeps the schedules and the history, and this process carries out the runs. Prefect's own runner would
start a process for each, which takes seconds and shares neither the cores nor the memory budget.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from httpx import HTTPError
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.flow_engine import run_flow_sync
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings
from prefect.states import Cancelled, Crashed, Pending, State

from coterie.config import Entry, load_config
from coterie.errors import CoterieError, explain
from coterie.flows.many import Runs, run_config
from coterie.flows.server import Server, flush_history, prefect_api, quiet, reporting_to
from coterie.flows.session import open_session
from coterie.provenance import digest_of
from coterie.sources.secrets import redact

SECONDS_BETWEEN_CHECKS = 1
UNDER_WAY = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}})


def _deploy(client: SyncPrefectClient, config: str, network: str, entry: Entry) -> UUID:
    name = network
    with suppress(ObjectNotFound):
        # Another file may have a network of this name.
        if client.read_deployment_by_name(f"{run_config.name}/{name}").parameters.get("config") != config:
            name = f"{network}-{digest_of(config)[:8]}"
    deployment = RunnerDeployment.from_flow(
        run_config,
        name=name,
        parameters={"config": config, "network": network},
        interval=entry.interval(),
        cron=None if entry.interval() else entry.schedule,
        paused=False,
        entrypoint_type=EntrypointType.MODULE_PATH,
    ).apply()
    assert isinstance(deployment, UUID)
    if entry.interval():
        # The interval counts from now, so a service that restarts more often would never get to a run.
        client.create_flow_run_from_deployment(deployment)
    return deployment


def _carry_out(run: FlowRun) -> str:
    try:
        return run_flow_sync(run_config, run, run.parameters, return_type="state").message  # type: ignore[union-attr, return-value]
    except Exception as error:
        return f"{run.parameters['network']} failed: {explain(error)}"


class Dispatcher:
    """Starts the runs that are due, one at a time for each network."""

    def __init__(
        self,
        client: SyncPrefectClient,
        runs: Runs,
        config: str,
        networks: dict[UUID, str],
        say: Callable[[str], None],
    ) -> None:
        self.client, self.runs, self.config, self.say = client, runs, config, say
        self.networks = networks
        self._busy: dict[UUID, tuple[UUID, Future]] = {}
        self._last_words: dict[UUID | None, str] = {}

    def tell(self, deployment: UUID | None, news: str) -> None:
        """Only what has changed, so that a short interval does not fill the log."""
        if news != self._last_words.get(deployment):
            self.say(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} {news}")
        self._last_words[deployment] = news

    def check(self) -> None:
        for deployment, (_, future) in list(self._busy.items()):
            if future.done():
                del self._busy[deployment]
                self.tell(deployment, explain(error) if (error := future.exception()) else future.result())
        self._tidy(dict(self._busy.values()))
        due = self.client.get_scheduled_flow_runs_for_deployments(list(self.networks), datetime.now(UTC))
        for run in due:
            self._take(FlowRun.model_validate(run, from_attributes=True))

    def _under_way(self) -> list[FlowRun]:
        ours = DeploymentFilter.model_validate({"id": {"any_": list(self.networks)}})
        return self.client.read_flow_runs(deployment_filter=ours, flow_run_filter=UNDER_WAY)

    def _tidy(self, alive: dict[UUID, Future]) -> None:
        """Pass on cancellations, and close the runs that a kill or an outage has left open."""
        for run in self._under_way():
            cancelling = run.state_type == "CANCELLING"
            if run.id not in alive:
                state: State = (
                    Cancelled() if cancelling else Crashed(message="The run or its server was killed.")
                )
                self.client.set_flow_run_state(run.id, state, force=True)
            elif cancelling:
                self.runs.stop(alive[run.id])

    def _take(self, run: FlowRun) -> None:
        assert run.deployment_id is not None
        if run.parameters != {"config": self.config, "network": self.networks[run.deployment_id]}:
            refusal: State = Cancelled(
                message="`coterie serve` takes no custom parameters. Edit its config file."
            )
            self.client.set_flow_run_state(run.id, refusal)
        elif run.deployment_id not in self._busy:
            if self.client.set_flow_run_state(run.id, Pending()).status == "ACCEPT":
                self._busy[run.deployment_id] = (run.id, self.runs.start(_carry_out, run))
        elif run.auto_scheduled:
            skipped: State = Cancelled(name="Skipped", message="Another run of this network is under way.")
            self.client.set_flow_run_state(run.id, skipped)

    def close(self) -> None:
        with suppress(HTTPError, ObjectNotFound), temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
            for run in self._under_way():
                self.client.set_flow_run_state(run.id, Cancelled(message="Stopped serving."), force=True)
            for deployment in self.networks:
                self.client.pause_deployment(deployment)


@contextmanager
def _alone_with(config: str) -> Iterator[None]:
    """The system frees this lock when its holder is killed."""
    lock = FileLock(get_current_settings().home / "coterie-locks" / digest_of(config)[:24])
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        raise CoterieError(f"Another `coterie serve` is running {config}. Stop that one first.") from None
    with held:
        yield


def _timing(entry: Entry) -> str:
    if entry.schedule is None:
        return "no schedule; start it from Prefect"
    return f"now, then every {entry.schedule}" if entry.interval() else f"{entry.schedule} (UTC)"


def serve(config: str, port: int, say: Callable[[str], None]) -> None:
    """Returns when interrupted."""
    entries, config = load_config(config), str(Path(config).resolve())
    with suppress(KeyboardInterrupt), quiet(), _alone_with(config), ExitStack() as stack:
        server = None
        if url := get_current_settings().api.url:
            stack.enter_context(prefect_api())
        else:
            server = Server(port, with_ui=True)
            stack.callback(server.stop)
            stack.callback(flush_history)
            stack.enter_context(reporting_to(server))
            stack.enter_context(server.kept_alive())
        client = stack.enter_context(get_client(sync_client=True))
        networks = {_deploy(client, config, network, entry): network for network, entry in entries.items()}
        runs = Runs(stack.enter_context(open_session()))
        dispatcher = Dispatcher(client, runs, config, networks, say)
        stack.callback(dispatcher.close)
        stack.enter_context(runs)
        say(f"Prefect: {server.address if server else redact(str(url))}")
        for network, entry in entries.items():
            say(f"  {network}: {_timing(entry)}")
        _keep_going(dispatcher)


def _keep_going(dispatcher: Dispatcher) -> None:
    away = False
    while True:
        try:
            dispatcher.check()
        except ObjectNotFound:
            pass  # Someone deleted a run at this very moment.
        except HTTPError:
            away = True
            dispatcher.tell(None, "Prefect's API does not answer. The schedules go on once it does.")
        else:
            if away:
                dispatcher.tell(None, "Prefect's API answers again.")
            away = False
        time.sleep(SECONDS_BETWEEN_CHECKS)
