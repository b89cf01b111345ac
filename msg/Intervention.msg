# A filter changed a joint's command `count` times since the last status; the values are the latest.
string device
string filter
string joint
float64 requested
float64 sent
uint64 count
