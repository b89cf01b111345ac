"""Which node runs where, and the launches that are refused."""

import re
import socket

import pytest
from paths import ROOT

from robot_io import InputError
from robot_io.ipc.station_key import StationKey, usual_path
from robot_io.launch_args.arguments import parse_arguments
from robot_io.runtime.planning.placing import check_ports
from robot_io.runtime.planning.planner import make_plan
from robot_io.station.resolve.load import load_station

HOSTS = "extends: so101\nhosts: {robot: 127.0.0.1, gpu: 127.0.0.2}\n"
ELSEWHERE = "extends: so101\nhosts: {robot: 192.0.2.1, gpu: 127.0.0.1}\n"
CAMERA = "devices: {wrist: {host: gpu, hardware: {driver: synthetic}}}\n"


@pytest.fixture
def plan(write, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    StationKey.generate().save(usual_path("a"))

    def plan(text, name="a.yaml", **arguments):
        return make_plan(parse_arguments({"station": write(name, text), **arguments}))

    return plan


def test_the_manuals_station(write):
    page = (ROOT / "docs/deployment.md").read_text()
    text = re.findall("```yaml\n(.*?)```", page, re.DOTALL)[0]
    hosts = load_station(str(write("a.yaml", text))).hosts
    assert [hosts.of(node) for node in ("sim", "policy_runner")] == ["robot", "gpu"]


def test_a_device_runs_where_it_is_plugged_in_but_a_simulated_one_with_the_robot(plan):
    real = plan(HOSTS + CAMERA, host="gpu", backend="sim,wrist:hardware")
    assert real.local_nodes == ["wrist_driver", "gpu_link", "gpu_gateway"]
    assert plan(HOSTS + CAMERA, host="gpu").local_nodes == ["gpu_link", "gpu_gateway"]


def test_with_no_host_argument_it_is_an_ordinary_station(plan):
    whole = plan(HOSTS + CAMERA)
    assert whole.local_nodes == whole.nodes == ["station", "synchronizer", "sim"]
    assert "whole station runs on this computer" in whole.station.notes[-1]
    assert plan(HOSTS, clock="lockstep").safety_nodes == ["sim", "station"]


def test_the_hosts_agree_on_contents_and_not_on_paths(plan):
    ours = plan(HOSTS, host="robot").terms
    assert plan(HOSTS, "other/a.yaml", host="gpu").terms == ours
    assert plan(HOSTS + "devices: {arm: {rate: 50}}", host="gpu").terms != ours
    for change in ({"policy": "so101_demo"}, {"enable": False}, {"task": "x"}):
        assert plan(HOSTS, host="gpu", **change).terms != ours


def test_the_robot_needs_no_gpu_for_a_policy_that_runs_elsewhere(plan, write):
    model = ROOT / "config/policies/so101_demo"
    text = model.with_suffix(".yaml").read_text().replace("so101_demo.onnx", f"{model}.onnx")
    policy = write("p.yaml", f"{text}providers: cuda")
    station = "nodes: {policy_runner: {host: gpu}}"
    assert plan(HOSTS + station, host="robot", policy=policy).policy
    with pytest.raises(InputError, match="providers"):
        plan(HOSTS + station, host="gpu", policy=policy)


def test_an_estop_button_is_on_the_host_that_reads_it(plan):
    pad = "{kind: input, host: gpu, buttons: {estop: 0}, hardware: {driver: gamepad}}"
    text = f"{HOSTS}devices: {{pad: {pad}}}\n"
    arguments = {"host": "gpu", "backend": "sim,pad:hardware", "teleop": True, "console": "off"}
    with pytest.raises(InputError, match="pad has a button that stops"):
        plan(text, **arguments)
    assert "teleop" in plan(text + "nodes: {teleop: {host: gpu}}", **arguments).local_nodes


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        ("extends: so101", {"host": "gpu"}, "It lists no `hosts`"),
        (HOSTS, {"host": "gup"}, 'Did you mean "gpu"'),
        (HOSTS, {"host": "gpu", "clock": "lockstep"}, "Leave host:= out"),
        (HOSTS, {"host": "gpu", "transport": "ros"}, "shared memory"),
        (ELSEWHERE, {"host": "robot"}, "not an address of this computer"),
        (ELSEWHERE + CAMERA.replace("gpu", "robot"), {"backend": "sim,wrist:hardware"}, "host:="),
        (HOSTS + "nodes: {console: {host: gpu}}", {"host": "gpu", "teleop": True}, "same host"),
        (
            HOSTS + CAMERA.replace("wrist", "wrist_ft"),
            {"host": "gpu", "backend": "sim,wrist_ft:hardware"},
            "a stop must not wait for the network",
        ),
        (
            HOSTS + "devices: {arm: {host: gpu}, gripper: {host: robot}}",
            {"backend": "hardware,wrist:sim"},
            "a.yaml:3: devices.gripper.host: gripper shares a node with arm",
        ),
        (HOSTS + "nodes: {policy: {host: gpu}}", {}, 'Did you mean "policy_runner"'),
        (HOSTS + "nodes: {arm: {host: gpu}}", {}, "Give it `host` under `devices`"),
        (HOSTS + "devices: {arm: {host: pc}}", {}, "a.yaml:3: devices.arm.host: there is no host"),
        ("extends: so101\nhosts: {a: gpu.local}", {}, "expected an IPv4 address"),
        ("extends: so101\nhosts: {a: 0.0.0.0}", {}, "the address of one computer"),
        ("extends: so101\nhosts: {a-b: 10.0.0.1}", {}, "a host's name"),
        ("extends: so101\nhosts: {a: 10.0.0.1, b: 10.0.0.1}", {}, "a has this address already"),
    ],
)
def test_refusals(plan, text, arguments, words):
    text = text.replace("arm: {host: gpu}, g", "arm: {host: gpu, hardware: {driver: synthetic}}, g")
    with pytest.raises(InputError, match=re.escape(words)):
        plan(text, **arguments)


def test_a_port_in_use_is_named(plan):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        hosts = plan(
            HOSTS.replace("127.0.0.1", f"{{address: 127.0.0.1, port: {port}}}"), host="robot"
        )
        with pytest.raises(InputError, match=f"can't listen on 127.0.0.1:{port}"):
            check_ports(hosts.station.hosts, "robot")
