"""iceoryx2's private names are still there, and do what its public methods do."""

import ctypes

import iceoryx2 as iox

from robot_io.ipc.run_folder import RunFolder
from robot_io.transport.shm.bus import open_node
from robot_io.transport.shm.internals import assume_init, loan_slice, payload_length


def test_a_sample_sent_by_the_private_names_is_read_by_the_public_ones():
    run = RunFolder.claim("internals")
    try:
        builder = open_node(run).service_builder(iox.ServiceName.new("bytes"))
        service = builder.publish_subscribe(iox.Slice[ctypes.c_uint8]).create()
        subscriber = service.subscriber_builder().create()
        publisher = service.publisher_builder().initial_max_slice_len(8).create()
        loan = loan_slice(publisher, 3)
        ctypes.memmove(loan.payload_ptr, b"abc", 3)
        assume_init(loan).send()
        sample = subscriber.receive()
        assert bytes(sample.payload().as_memory_view()) == b"abc"
        assert payload_length(sample) == 3
        del sample, loan, publisher, subscriber, service, builder
    finally:
        run.leave()
