string IDLE=idle
string ACTIVE=active
string FALLBACK=fallback
string ESTOPPED=estopped

std_msgs/Header header
string state
# A sentence for people, and one word for programs.
string reason
string cause
# When this state began.
builtin_interfaces/Time since
string[] warnings
DeviceStatus[] devices
Intervention[] interventions
