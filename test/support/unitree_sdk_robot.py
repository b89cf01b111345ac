"""Plays a G1 with Unitree's own SDK, in that SDK's Python: unitree_sdk_robot.py DOMAIN.

It prints each new command that it hears, as JSON, and ends when its input is closed.
"""

import json
import select
import sys

from unitree_sdk2py.core import channel
from unitree_sdk2py.idl.default import unitree_hg_msg_dds__LowState_
from unitree_sdk2py.idl.unitree_hg.msg.dds_ import LowCmd_, LowState_
from unitree_sdk2py.utils.crc import CRC

# The SDK's own configuration multicasts, and writes a log in /tmp.
channel.ChannelConfigHasInterface = """<CycloneDDS><Domain Id="any">
<General><Interfaces><NetworkInterface name="lo"/></Interfaces>
<AllowMulticast>false</AllowMulticast></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers>
</Discovery></Domain></CycloneDDS>"""
channel.ChannelFactoryInitialize(int(sys.argv[1]), "lo")
checksum = CRC()
heard = []


def hear(command):
    motors = [[m.mode, m.q, m.dq, m.tau, m.kp, m.kd] for m in command.motor_cmd[:29]]
    is_valid = command.crc == checksum.Crc(command)
    said = {"sound": is_valid, "machine": command.mode_machine, "motors": motors}
    if said not in heard:
        heard.append(said)
        print(json.dumps(said), flush=True)


commands = channel.ChannelSubscriber("rt/lowcmd", LowCmd_)
commands.Init(hear, 10)
states = channel.ChannelPublisher("rt/lowstate", LowState_)
states.Init()
state = unitree_hg_msg_dds__LowState_()
state.mode_machine = 5
state.imu_state.quaternion = [0.5, -0.5, 0.25, 0.125]
state.imu_state.gyroscope = [1.0, 2.0, 3.0]
for slot, motor in enumerate(state.motor_state):
    motor.q = slot / 64
    motor.dq = -slot / 8
    motor.tau_est = slot / 2
    motor.vol = 50.0
print("{}", flush=True)
while not select.select([sys.stdin], [], [], 0.005)[0]:
    state.tick += 5
    state.crc = checksum.Crc(state)
    states.Write(state)
