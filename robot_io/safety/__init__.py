"""Private. What stands between every command and every driver. It does no I/O.

To audit it, read in this order:

- `state`: the states, and which stop outranks which.
- `node_safety`: one node's stops and the operator's acts. It learns of faults from `peers`,
  `health`, `monitors`, `interlocks` and each device's `guard`.
- `fallback`: what a stop does to a device.
- `guard`: one device. Commands pass `admission` and wait in the `schedule`; `setpoints` runs them
  through the `filter_chain`; `tracking`, `compliance`, `deadlines` and `delivery` watch the result.
- `stop_button`, `remote` and `standby`: the stops that come from outside a device's node.
- `policy_state` and `policy_checks`: when a policy may command, and what stops it.
"""
