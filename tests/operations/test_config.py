import threading
from datetime import timedelta

import pytest

from coterie.config import load_config
from coterie.errors import InputError
from coterie.tasks.memory import Budget
from tests.services import wait_for

FORUM = '[networks.forum]\ninput = "edges.csv"\n'


def load(folder, text):
    (folder / "coterie.toml").write_text(text, encoding="utf-8")
    return load_config(folder / "coterie.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FORUM + 'shedule = "1h"', r"\[networks.forum\]: unknown key 'shedule'. Did you mean 'schedule'\?"),
        ('[networks.forum]\ninptu = "edges.csv"', r"unknown key 'inptu'. Did you mean 'input'\?"),
        ('stroe = "x"\n' + FORUM, r"unknown key 'stroe'. Did you mean 'store'\?"),
        ('[network.forum]\ninput = "edges.csv"', r"Did you mean 'networks'\?"),
        ("[networks.forum]", "'input' is missing"),
        ("", "'networks' is missing"),
        (FORUM + 'method = "lieden"', "method = 'lieden' is not valid.*'leiden'"),
        (FORUM + 'schedule = "hourly"', "neither cron"),
        (FORUM + 'schedule = "0s"', "neither cron"),
        (FORUM + 'schedule = "0 0 6 * * *"', "five fields"),
        (FORUM + "seed = ", "not valid TOML"),
        (FORUM + '[networks.other]\ninput = "b.csv"\nname = "forum"', "same name"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"coterie.toml.*{message}"):
        load(tmp_path, text)


def test_paths_are_relative_to_the_file_and_values_are_as_toml_has_them(tmp_path):
    (tmp_path / "truth.csv").touch()
    text = """\ufeffstore = "labels"
        [networks.forum]
        input = "edges.csv"
        truth = "truth.csv"
        columns = ["source", "target", "time"]
        since = 2020-01-31
        drop-negative = true
        set = ["resolution=0.5"]
        schedule = "90m"
        [networks.cora]
        input = "planetoid:cora"
        truth = "department"
        store = "s3://bucket/labels"
        schedule = "0 6 * * MON"
    """
    forum, cora = load(tmp_path, text).values()
    paths = [str(tmp_path / name) for name in ("edges.csv", "truth.csv", "labels")]
    assert [forum.input, forum.truth, forum.store] == paths
    assert (forum.columns, forum.since, forum.drop_negative) == ("source,target,time", "2020-01-31", True)
    assert (forum.name, forum.set, forum.interval()) == ("forum", {"resolution": 0.5}, timedelta(minutes=90))
    assert (cora.input, cora.truth, cora.store) == ("planetoid:cora", "department", "s3://bucket/labels")
    assert cora.interval() is None


def test_work_waits_for_memory_and_oversized_work_runs_alone():
    budget, order = Budget(100), []

    def work(amount):
        with budget.reserve(amount):
            order.append(amount)

    large, small = (threading.Thread(target=work, args=[amount], daemon=True) for amount in (500, 10))
    with budget.reserve(60):
        work(40)
        large.start()
        wait_for(budget._queue.locked, "the large work to queue")
        small.start()
        small.join(0.2)
        assert order == [40]
    large.join()
    small.join()
    assert order == [40, 500, 10]
