import io

from mcap.writer import Writer

from robot_io.recording.write.mcap_internals import CHUNK_INDEXES, keep_indexes_compact


def written(prepare):
    file = io.BytesIO()
    writer = Writer(file, chunk_size=100)
    prepare(writer)
    writer.start()
    channel = writer.register_channel("/topic", "cdr", 0)
    for time in range(20):
        writer.add_message(channel, time, bytes(60), time)
    writer.finish()
    return writer, file.getvalue()


def test_mcap_still_keeps_its_chunk_indexes_under_the_name_that_we_replace():
    writer, plain = written(lambda writer: None)
    assert len(vars(writer)[CHUNK_INDEXES]) >= 10
    assert written(keep_indexes_compact)[1] == plain
