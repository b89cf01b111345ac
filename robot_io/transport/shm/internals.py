"""The private names of iceoryx2 that we use. A test fails if one of them goes.

The public methods only add a check of the payload's type, which takes longer than these calls do.
"""

import iceoryx2 as iox

loan_slice = getattr(iox.Publisher, "__loan_slice_uninit")
"""(publisher, byte count): an uninitialised sample in shared memory."""
assume_init = getattr(iox.SampleMutUninit, "__assume_init")
"""(loan): the same sample, ready to send."""
