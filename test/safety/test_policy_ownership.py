from robot_io.safety.policy_ownership import HANDOVER_TIME, PolicyOwnership


def test_only_another_source_on_one_of_its_devices_is_a_take_over():
    ownership = PolicyOwnership(["arm"])
    for device, owner in (("arm", ""), ("arm", "policy"), ("arm", "policy_start"), ("leg", "ros")):
        assert not ownership.receive_owner(device, owner, 0)
        assert ownership.blocker() is None
    assert ownership.receive_owner("arm", "ros", 0)
    assert not ownership.receive_owner("arm", "ros", 10 * HANDOVER_TIME), "that is known"
    assert ownership.blocker() == ("arm", "ros")
    ownership.receive_owner("arm", "", 0)
    assert ownership.blocker() is None


def test_the_old_owner_is_believed_again_once_the_handover_is_over():
    ownership = PolicyOwnership(["arm"])
    ownership.receive_owner("arm", "teleop", 0)
    ownership.claim_lost()
    assert ownership.blocker() is None
    assert ownership.note_command("arm", "policy", 100)
    assert not ownership.note_command("arm", "policy", 200), "only the first takes over"
    assert not ownership.receive_owner("arm", "teleop", 100 + HANDOVER_TIME)
    assert ownership.receive_owner("arm", "teleop", 101 + HANDOVER_TIME)


def test_a_stop_ends_its_claims():
    ownership = PolicyOwnership(["arm"])
    ownership.claim_all()
    ownership.drop()
    assert not ownership.note_command("arm", "policy", 0)


def test_after_losing_all_it_takes_back_even_a_device_that_seemed_free():
    ownership = PolicyOwnership(["arm"])
    ownership.lose_all()
    ownership.claim_lost()
    assert ownership.note_command("arm", "policy", 1)
