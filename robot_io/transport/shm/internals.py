"""The private names of iceoryx2 that we use. A test fails if one of them goes.

The public ones only add a check of the payload's type or a copy of the header, which take longer.
"""

import iceoryx2 as iox

loan_slice = getattr(iox.Publisher, "__loan_slice_uninit")
"""(publisher, byte count): an uninitialised sample in shared memory."""
assume_init = getattr(iox.SampleMutUninit, "__assume_init")
"""(loan): the same sample, ready to send."""
payload_length = getattr(iox.Sample, "__slice_len").__get__
"""(received sample): its count of bytes."""
