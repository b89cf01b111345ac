# What became of a device's last goal.
string UNDERWAY=underway
string REACHED=reached
# A gripper has closed on something.
string GRASPING=grasping
string MISSED=missed
# A stop or a release ended it.
string CANCELLED=cancelled

string source
# Empty if it has had no goal, or has been given a stream since.
string state
# The joint that ended furthest from the goal. Empty for a goal of the tool.
string joint
# How far that joint (rad or m) or the tool (m) ended from the goal.
float64 distance
# How far the tool ended from the goal's orientation, in radians.
float64 angle
# For people, if it was missed or cancelled.
string reason
