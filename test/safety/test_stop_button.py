import pytest

from robot_io.safety.stop_button import InputStopButton, StopCircuit

MS = 1_000_000


def token(number):
    return b"<%02d>" % number


def probed(answer, count=20, circuit=None):
    """Whether it is open after each probe, or None while that is not known."""
    circuit = circuit or StopCircuit("port")
    found = []
    for number in range(count):
        circuit.probe(answer(number), token(number))
        found.append(circuit.is_open if circuit.is_known else None)
    return found


@pytest.mark.parametrize("noise", [b"", b"\0" * 99, token(99)])
def test_the_seventh_probe_with_no_echo_finds_it_open(noise):
    assert probed(lambda _: noise, 8) == [None] * 6 + [True] * 2


def test_an_echo_may_be_six_probes_late():
    assert probed(lambda n: token(n - 6) if n % 6 == 0 else b"") == [None] * 6 + [False] * 14


def test_an_old_echo_does_not_close_it_and_a_fresh_one_does():
    assert probed(lambda n: token(n - 8))[-1] is True
    assert probed(lambda n: token(n - 7), 8)[-2:] == [True, False]


def test_an_echo_counts_once():
    assert probed(lambda n: token(0), 9) == [None] + [False] * 6 + [True] * 2


def test_an_echo_may_come_in_pieces_after_noise():
    pieces = [b"", b"\0" * 99 + token(0)[:2], token(0)[2:]]
    assert probed(pieces.__getitem__, 3) == [None, None, False]


def test_it_is_not_open_until_it_is_known_and_a_failed_adapter_is_open_at_once():
    circuit = StopCircuit("/dev/ttyUSB0")
    assert not circuit.is_open and "/dev/ttyUSB0" in circuit.reason
    circuit.lose()
    assert circuit.is_open and circuit.is_known


@pytest.mark.parametrize("is_valid", [True, False])
@pytest.mark.parametrize(
    ("buttons", "is_down"), [((0, 1), True), ((0, 1, 0), True), ((1, 0, 1), False), ((1,), False)]
)
def test_an_input_s_button_counts_also_in_an_invalid_sample(buttons, is_valid, is_down):
    assert InputStopButton(1, 150 * MS).receive(buttons, MS, is_valid) is is_down


@pytest.mark.parametrize(("stale_after", "timeout"), [(150 * MS, 500 * MS), (900 * MS, 900 * MS)])
def test_an_input_is_lost_after_half_a_second_or_its_own_longer_timeout(stale_after, timeout):
    button = InputStopButton(0, stale_after)
    button.receive((0,), 100 * MS, is_valid=True)
    button.receive((0,), 200 * MS, is_valid=False)
    assert not button.is_lost(100 * MS + timeout, first_due=5000 * MS)
    assert button.is_lost(100 * MS + timeout + 1, first_due=5000 * MS)


def test_an_input_that_never_sends_is_lost_once_its_first_sample_is_overdue():
    button = InputStopButton(0, 150 * MS)
    assert not button.is_lost(5500 * MS, first_due=5000 * MS)
    assert button.is_lost(5500 * MS + 1, first_due=5000 * MS)
