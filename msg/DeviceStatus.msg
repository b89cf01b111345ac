string name
# The source in control, or empty.
string owner
# Why the device's data can't be used, or empty.
string problem
# Samples a second, as measured.
float64 rate
uint64 missed_ticks
# Commands dropped so far, by cause, and the latest one in words.
string[] drop_causes
uint64[] drop_counts
string last_drop
# It keeps repeating one sample.
bool frozen
GoalStatus goal
