# What a source asks of a device (DEVICE/command), or what reached its driver (DEVICE/sent).
# The stamp is when the target applies; zero means now.
std_msgs/Header header

# Every joint of the device, once, in any order. Each array is empty or as long as `name`.
string[] name
float64[] position
float64[] velocity
float64[] effort
float64[] kp
float64[] kd

# Who is asking. One source owns a device at a time; empty counts as "ros".
string source
# Seconds between this source's commands. Above zero, a position is a stream and not a goal.
float64 period
# Take the device from its owner.
bool takeover
# Give the device up; the arrays are ignored.
bool release

# Filled in by robot_io; leave these empty.
uint64 sequence
string mode
string[] filters
# In a bag: when the device node received the command.
builtin_interfaces/Time received
