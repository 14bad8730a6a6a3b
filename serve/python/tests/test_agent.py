import signal

import armi_client
import pytest
from conftest import until


def test_a_farm_survives_a_kill_and_uses_a_newcomer(launch):
    agent = launch.agent()
    servers = [launch.server("--agent", agent.file) for _ in range(2)]
    found = []
    with agent.connect() as job:
        for value in job.farm("dawdle", ({"value": value} for value in range(200)), seconds=0.03):
            found.append(value)
            if value == 30:
                with servers[1].connect() as one:
                    assert one.status()["jobs"] <= 2
                servers[0].signal(signal.SIGKILL)
            if value == 60:
                servers.append(launch.server("--agent", agent.file))
    assert found == list(range(200))
    with servers[2].connect() as newcomer:
        first_id = newcomer.put("any", [1]).server.ask("POST", "jobs", {"problem": "ping"})["id"]
        assert not first_id.endswith("-1")


def test_a_silent_server_is_passed_over_unless_it_has_the_data(launch):
    agent = launch.agent()
    silent = launch.server("--agent", agent.file)
    with agent.connect(silence=2) as job:
        kept = job.put("only-here", [2, 1])
        running = job.submit("dawdle", seconds=3, value=7)
        until(lambda: kept.server.ask("GET", "status")["jobs"] == 1)
        silent.signal(signal.SIGSTOP)
        launch.server("--agent", agent.file)
        assert running.result(60) == 7
        with pytest.raises(armi_client.Unreachable, match="'only-here' was only on one server"):
            job.call("sort", values=kept)


def test_servers_and_the_agent_may_restart(launch):
    agent = launch.agent()
    server = launch.server("--agent", agent.file)
    with agent.connect() as job:
        job.call("ping")
        launch.restart(server, "--listen", server.connection["url"].removeprefix("http://"))
        assert list(job.farm("dawdle", [{"value": 1}, {"value": 2}], seconds=0)) == [1, 2]
        agent.signal(signal.SIGKILL)
        assert job.call("dawdle", seconds=0, value=3) == 3
        launch.restart(agent)
        until(lambda: job.status()["servers"] == 1)


def test_a_name_is_on_one_server_only(launch):
    agent = launch.agent()
    servers = [launch.server("--agent", agent.file, ranks=1) for _ in range(2)]
    with agent.connect() as job:
        for number, server in enumerate(servers):
            with server.connect() as one:
                job.call("sort", values=one.put(f"input-{number}", [number]), keep="result")
        assert job.get("result").tolist() == [1]
