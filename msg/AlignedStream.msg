# One stream's part in a frame.
string topic
# The sample nearest to the frame's time, and its stamp minus the frame's, in seconds.
builtin_interfaces/Time stamp
uint64 sequence
float64 skew
# Too old to trust, or none has arrived (then `sequence` is zero).
bool stale
# The previous frame used the same sample.
bool repeated
# The stream's numbers at the frame's time. Empty for images: look those up by `stamp`.
float64[] values
