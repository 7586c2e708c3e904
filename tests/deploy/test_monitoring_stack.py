"""The shipped rules, dashboards and nginx configuration, under the real programs."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from support import RATE, converse, eventually, free_port, get, needs, pcm, running, served

from earmark.api.server import running_server
from earmark.samples import lose_packets
from earmark.settings import Settings
from earmark_client import Client

DEPLOY = Path(__file__).parents[2] / "deploy"


@needs("promtool")
def test_the_alert_rules():
    run = subprocess.run(
        ["promtool", "test", "rules", "rules_test.yml"],
        cwd=DEPLOY / "prometheus",
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr


@needs("prometheus")
def test_a_bad_carrier_shows_on_the_dashboards_and_fires_the_alert(model, speech, tmp_path):
    # The same rules, without their minutes of waiting.
    rules = re.sub(r"for: \dm", "for: 0s", (DEPLOY / "prometheus/rules.yml").read_text())
    (tmp_path / "rules.yml").write_text(rules.replace("[5m]", "[30s]"))
    (tmp_path / "key").write_text("k")
    settings = Settings(
        label_tags=["carrier"],
        api_keys=["k"],
        max_channels=1,
        webhook_url=f"http://127.0.0.1:{free_port()}",
        webhook_secret="s",
    )
    address = f"127.0.0.1:{free_port()}"
    with running_server(model, settings) as url:
        job = {
            "job_name": "earmark",
            "authorization": {"credentials_file": "key"},
            "static_configs": [{"targets": [url[7:]]}],
        }
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "1s"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [job],
        }
        (tmp_path / "config.yml").write_text(json.dumps(config))
        flags = (
            f"--config.file={tmp_path}/config.yml",
            f"--storage.tsdb.path={tmp_path}/data",
            f"--web.listen-address={address}",
        )

        def query(expression):
            return httpx.get(f"http://{address}/api/v1/query", params={"query": expression}).json()[
                "data"
            ]["result"]

        def play_until_firing():
            for carrier, audio in (("good", speech), ("bad", lose_packets(speech, 0.3))):
                with Client(url, "k").stream(tags={"carrier": carrier}) as stream:
                    stream.send(pcm(audio))
                    stream.finish()
                    list(stream)
            httpx.get(f"{url}/v1/streams")
            return query('ALERTS{alertname="EarmarkPoorQuality",alertstate="firing"}')

        with running("prometheus", *flags, stderr=subprocess.DEVNULL):
            eventually(lambda: (ready := get(f"http://{address}/-/ready")) and ready.is_success)
            eventually(lambda: query("up == 1"))
            firing = eventually(play_until_firing, 90)
            assert [alert["metric"]["tag_carrier"] for alert in firing] == ["bad"]
            answers = {}
            for path in (DEPLOY / "grafana/dashboards").glob("*.json"):
                for panel in json.loads(path.read_text())["panels"]:
                    filled = [
                        t["expr"].replace("$group", "tag_carrier").replace("$__rate_interval", "1m")
                        for t in panel["targets"]
                    ]
                    answers[panel["title"]] = eventually(
                        lambda filled=filled: [row for text in filled for row in query(text)]
                    )
    why = {
        (row["metric"]["tag_carrier"], row["metric"]["issue"]): float(row["value"][1])
        for row in answers["Why: share of speech with each issue"]
    }
    assert max(why, key=why.get) == ("bad", "packet_loss")


@needs("nginx")
def test_stopping_one_of_two_replicas_behind_nginx_loses_no_call(speech, tmp_path):
    port, audio = free_port(), pcm(speech[:RATE])
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as stack:
        (stopped, first), (_, second) = (stack.enter_context(served()) for _ in range(2))
        (tmp_path / "replicas.conf").write_text(
            "".join(f"server {u[7:]} max_fails=0;" for u in (first, second))
        )
        config = (
            (DEPLOY / "compose/nginx.conf")
            .read_text()
            .replace("listen 8000", f"listen 127.0.0.1:{port}")
        )
        temporary = "".join(
            f"{kind}_temp_path {tmp_path};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            config.replace("/dev/stdout", f"{tmp_path}/log").replace("http {", "http {" + temporary)
        )
        stack.enter_context(
            running(
                "nginx", "-c", tmp_path / "nginx.conf", "-g", f"daemon off; pid {tmp_path}/pid;"
            )
        )
        eventually(lambda: get(f"{url}/readyz"))

        calls = [stack.enter_context(Client(url).stream()) for _ in range(8)]
        assert [Client(replica).streams().total for replica in (first, second)] == [4, 4]
        with ThreadPoolExecutor(4) as pool:
            arriving = [pool.submit(converse, url, [audio]) for _ in range(40)]
            stopped.terminate()
            eventually(lambda: httpx.get(f"{first}/readyz").status_code == 503)
            for call in calls:
                call.send(audio)
                call.finish()
            summaries = [list(call)[-1] for call in calls] + [
                future.result()[-1] for future in arriving
            ]
        assert [summary.duration for summary in summaries] == [1] * 48
        assert stopped.wait(30) == 0
        assert converse(url, [audio])[-1].duration == 1


@needs("helm")
@pytest.mark.parametrize("everything", ["false", "true"])
def test_the_helm_chart(everything):
    values = [
        f"--set={part}.enabled={everything}" for part in ("gpu", "autoscaling", "serviceMonitor")
    ]
    subprocess.run(["helm", "lint", "--strict", DEPLOY / "helm/earmark", *values], check=True)
    rendered = subprocess.check_output(
        ["helm", "template", DEPLOY / "helm/earmark", *values], text=True
    )
    for text in ("nvidia.com/gpu", "HorizontalPodAutoscaler", "ServiceMonitor"):
        assert (text in rendered) == (everything == "true")
