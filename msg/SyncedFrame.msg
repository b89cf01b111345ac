std_msgs/Header header
uint64 index
AlignedStream[] streams
