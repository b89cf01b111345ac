"""Claims, e-stops and latches on a computer that several users share."""

import signal

import pytest
from private_computer import PrivateComputer, lack

pytestmark = [pytest.mark.realtime, pytest.mark.skipif(bool(lack()), reason=str(lack()))]
ROOT = 0
FIRST = 61001
SECOND = 61002

# A run folder and one node's socket, which is all that the commands see of a station.
STATION = """
run = RunFolder.claim({namespace!r})
run.write_index(namespace={namespace!r}, nodes=["arm"], guards=["arm"], devices={{}})
Server(run.socket("arm"), lambda request: {{}})
print("up")
for _ in sys.stdin:
    print(run.latch)
"""
STOPPED = "`robot-io estop` was run."


@pytest.fixture
def computer(tmp_path):
    computer = PrivateComputer(tmp_path)
    yield computer
    computer.close()


def station(computer, namespace, user, domain=0):
    process = computer.start(STATION.format(namespace=namespace), user, domain)
    assert process.stdout.readline() == "up\n"
    return process


def latch(process):
    print(file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def estop(computer, *arguments, user):
    return computer.run(f"operate.estop({list(arguments)})", user=user)


def test_a_domain_and_namespace_belong_to_one_station_of_whichever_user(computer):
    first = station(computer, "", FIRST)
    status, output = computer.run("RunFolder.claim('')", user=SECOND)
    assert status and 'already running in "/" with ROS_DOMAIN_ID=0, as another user' in output
    assert "Another user has one in" in computer.run("RunFolder.find(None)", user=SECOND)[1]
    station(computer, "other", SECOND)
    station(computer, "", SECOND, domain=1)
    first.kill()
    first.wait()
    station(computer, "", SECOND)


def test_an_estop_with_no_name_stops_all_in_reach_and_names_the_rest(computer):
    own = [station(computer, *place) for place in [("", FIRST), ("a", FIRST), ("", FIRST, 7)]]
    other = station(computer, "b", SECOND)
    status, output = estop(computer, user=FIRST)
    assert [latch(process) for process in (*own, other)] == [STOPPED] * 3 + ["None"]
    assert output.count("every device acknowledged") == 3
    assert status == 1 and '"/b" with ROS_DOMAIN_ID=0: NOT stopped' in output

    status, output = estop(computer, user=ROOT)
    assert (status, output.count("every device acknowledged"), latch(other)) == (0, 4, STOPPED)


def test_an_estop_with_a_name_stops_that_station_alone(computer):
    plain = station(computer, "", FIRST)
    named = station(computer, "a", FIRST)
    status, output = estop(computer, "-n", "/", user=ROOT)
    assert (status, latch(plain), latch(named)) == (0, STOPPED, "None")
    assert '"/a" with ROS_DOMAIN_ID=0 was not stopped' in output
    status, output = estop(computer, "-n", "b", user=FIRST)
    assert status == 1 and 'no station is running in "/b"' in output


def test_a_hung_or_damaged_station_keeps_no_other_from_stopping(computer):
    hung, _, sound = (station(computer, name, FIRST) for name in ("hung", "damaged", "sound"))
    hung.send_signal(signal.SIGSTOP)
    computer.run("(RunFolder.find_one('damaged').path / 'index.json').write_text('[')", user=FIRST)
    status, output = estop(computer, user=ROOT)
    assert (status, latch(sound)) == (1, STOPPED)
    assert "no answer from the node arm" in output and "its files can't be read" in output


def test_one_user_finds_and_resets_the_latch_that_another_left(computer):
    launch = "run = RunFolder.claim({!r}); run.recall_latch(['host 10.0.0.2']); "
    assert computer.run(launch.format("a") + "run.set_latch('A hand.')", user=FIRST) == (0, "")
    _, output = computer.run(
        launch.format("b") + "print(run.latch, run.clear_latch())", user=SECOND
    )
    assert output.startswith("The e-stop has been latched since 2") and output.endswith("hand. \n")
    assert computer.run(launch.format("a") + "print(run.latch)", user=FIRST) == (0, "None\n")
