"""Runs the commands of deploy/ as processes, in a network where they can have their addresses."""

import os
import re
import shlex
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, contextmanager

import kubernetes_validate
import pytest
import yaml

from harness import flight_sql, isolation, manual
from harness.isolation import isolated
from harness.processes import eventually

DEPLOY = manual.ROOT / "deploy"
OBJECTS = {
    (own["kind"], own["metadata"]["name"]): own
    for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for own in yaml.safe_load_all(path.read_text())
}


@contextmanager
def listening(command, **popen):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            assert process.stdout.readline().startswith("listening on")
            yield process
        finally:
            process.kill()


def prepare(folder):
    manual.write_samples(folder)
    (recipe,) = manual.texts("clusters.md#secrets")
    subprocess.run(["bash", "-ec", recipe], cwd=folder, check=True, capture_output=True)
    for last in (2, 5, 6):
        isolation.add_address(f"10.0.0.{last}")
    for name in ("SCOTER_TOKEN", "SCOTER_CLIENT_TOKEN"):
        del os.environ[name]


def variables_in(file):
    return dict(line.split("=") for line in file.read_text().splitlines())


def secrets_in(folder):
    """What the manual's kubectl commands make."""
    (commands,) = manual.texts("clusters.md#kubernetes")
    tokens, file = re.search(r"secret generic (\S+) --from-env-file (\S+)", commands).groups()
    tls, *files = re.search(r"secret tls (\S+) --cert (\S+) --key (\S+)", commands).groups()
    texts = [(folder / name).read_text() for name in files]
    return {
        tokens: variables_in(folder / file),
        tls: dict(zip(("tls.crt", "tls.key"), texts, strict=True)),
    }


@contextmanager
def pod(name, address, folder, *more):
    """Does the kubelet's part: volumes, variables and probes."""
    spec = OBJECTS["Deployment", name]["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    secrets, root = secrets_in(folder), folder / address
    for mount in container["volumeMounts"]:
        (volume,) = [own for own in spec["volumes"] if own["name"] == mount["name"]]
        place, files = root / mount["mountPath"][1:], {}
        place.mkdir(parents=True)
        if "secret" in volume:
            files = secrets[volume["secret"]["secretName"]]
        if "configMap" in volume:
            files = OBJECTS["ConfigMap", volume["configMap"]["name"]]["data"]
        for file, text in files.items():
            (place / file).write_text(text)

    def filled(text):
        return re.sub(r"(^|=)/", rf"\1{root}/", text.replace("$(POD_IP)", address))

    def value_of(variable):
        if secret := variable.get("valueFrom", {}).get("secretKeyRef"):
            return secrets[secret["name"]][secret["key"]]
        if "value" in variable:
            return filled(variable["value"])
        return {"status.podIP": address}[variable["valueFrom"]["fieldRef"]["fieldPath"]]

    variables = {variable["name"]: value_of(variable) for variable in container["env"]}
    command = ["scoter", *map(filled, container["args"]), *more]
    with listening(command, cwd=filled(container["workingDir"]), env=os.environ | variables) as own:
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for probe in ("readinessProbe", "livenessProbe"):
            get = container[probe]["httpGet"]
            assert direct.open(f"http://{address}:{ports[get['port']]}{get['path']}").status == 200
        yield own


@pytest.mark.parametrize("key", OBJECTS, ids="-".join)
def test_manifest_is_valid(key):
    kubernetes_validate.validate(OBJECTS[key], "1.34", strict=True)


@pytest.mark.parametrize("name", ["scoter", "scoter-workers"])
def test_service_leads_to_its_pods(name):
    service = OBJECTS["Service", name]["spec"]
    template = OBJECTS["Deployment", name]["spec"]["template"]
    assert service["selector"] == template["metadata"]["labels"]
    assert (
        service["ports"][0]["port"]
        == template["spec"]["containers"][0]["ports"][0]["containerPort"]
    )
    assert (service.get("clusterIP") == "None") == (name == "scoter-workers")


@isolated
def test_pods_find_each_other_by_name(tmp_path):
    prepare(tmp_path)
    hosts = isolation.own_hosts_file(tmp_path)

    def workers_used(*addresses):
        lines = ["10.0.0.2 scoter", *(f"{address} scoter-workers" for address in addresses)]
        hosts.write_text("\n".join(lines) + "\n")
        sql = f"SELECT median(id) FROM '{tmp_path}/events/*.parquet' GROUP BY user_id"
        assert len(flight_sql.rows(client, sql)) == 10
        used = flight_sql.rows(client, "SELECT worker FROM scoter_tasks() WHERE worker <> 'head'")
        return {worker.removesuffix(":7400") for (worker,) in used}

    with ExitStack() as stack:
        first, _ = (
            stack.enter_context(pod("scoter-workers", f"10.0.0.{n}", tmp_path)) for n in (5, 6)
        )
        stack.enter_context(pod("scoter", "10.0.0.2", tmp_path, f"--allow={tmp_path}/events"))
        token = variables_in(tmp_path / "tokens.env")["SCOTER_CLIENT_TOKEN"]
        roots = {"adbc.flight.sql.client_option.tls_root_certs": (tmp_path / "tls.crt").read_text()}
        client = stack.enter_context(
            flight_sql.connect("10.0.0.2:7500", token, "grpc+tls", **roots)
        )
        assert workers_used("10.0.0.5") == {"10.0.0.5"}
        assert workers_used("10.0.0.5", "10.0.0.6") == {"10.0.0.5", "10.0.0.6"}
        assert list(tmp_path.glob("10.0.0.5/spill/scoter-spill-*"))
        first.terminate()
        assert first.wait() == 0
        # DNS still lags, and the head may not yet have seen the link end.
        assert eventually(lambda: workers_used("10.0.0.5", "10.0.0.6") == {"10.0.0.6"})


@isolated
def test_systemd_unit_and_the_manuals_clients(tmp_path):
    prepare(tmp_path)
    setup, head = manual.texts("clusters.md#a-few-machines")
    text = (DEPLOY / "scoter-worker.service").read_text().replace("\\\n", "")
    installed = re.search(r"-t (\S+) (.*)", setup)
    assert set(re.findall(rf"{installed[1]}/(\S+)", text)) == set(installed[2].split())
    text = text.replace(installed[1], str(tmp_path)).replace("/var/cache/scoter", str(tmp_path))
    unit = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    program, *arguments = shlex.split(unit["ExecStart"])
    assert program == re.search(r"--prefix (\S+)", setup)[1] + "/bin/scoter"
    variables = variables_in(tmp_path / unit["EnvironmentFile"]) | dict(
        [unit["Environment"].split("=")]
    )
    serve, client = manual.texts("operations.md#flight-sql")

    # It listens on all addresses, so one process answers for both machines.
    with listening(["scoter", *arguments], env=os.environ | variables):
        shown = subprocess.check_output(["bash", "-ec", head], cwd=tmp_path, text=True)
        assert shown.count(" ready ") == 2
        with listening(["bash", "-ec", serve], cwd=tmp_path):
            variables = os.environ | variables_in(tmp_path / "tokens.env")
            command = [sys.executable, "-c", client]
            assert subprocess.check_output(command, cwd=tmp_path, env=variables) == b"[(600000,)]\n"
