"""Runs a plan in the foreground, until its end, a signal, or its launcher's death."""

import signal
import threading
from collections.abc import Callable

from robot_io.errors import InputError, StationError
from robot_io.ipc.operator import CONSOLE
from robot_io.ipc.parent import when_ended
from robot_io.nodes.base.plan import Plan
from robot_io.runtime.countdown import EXIT_FAULT
from robot_io.runtime.headset_notice import headset_notice
from robot_io.runtime.keyboard import Keyboard
from robot_io.runtime.progress import show_progress
from robot_io.runtime.supervisor import Supervisor
from robot_io.runtime.terminal import say, space_bar
from robot_io.teleop.keys import HELP
from robot_io.timing.clock import SECOND


def launch(plan: Plan, parent: int | None = None) -> int:
    """Returns the exit status."""
    return _in_lockstep(plan, parent) if plan.lockstep else _in_real_time(plan, parent)


def _on_end(stop: Callable[[], None], parent: int | None) -> None:
    # A handler that took the event's lock could deadlock with the thread that it interrupts.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *_: threading.Thread(target=stop).start())
    if parent:
        when_ended(parent, stop)


def _in_real_time(plan: Plan, parent: int | None) -> int:
    supervisor = Supervisor(plan, say, warn=say)

    def estop() -> None:
        try:
            supervisor.operator.estop("The space bar was pressed.")
        except StationError as error:
            say(str(error))

    try:
        _on_end(supervisor.stopping.set, parent)
        signal.signal(signal.SIGTSTP, lambda *_: say("Ctrl-Z is ignored while the robot runs."))
        supervisor.spawn()
        keys = Keyboard(supervisor.operator, list(plan.station.teleop.tools), say, inline=False)
        with space_bar(estop, keys.press if plan.teleop else None) as has_terminal:
            if has_terminal:
                say("Space is the e-stop. Ctrl-C ends the run.")
            supervisor.start()
            if plan.teleop and has_terminal:
                say(HELP)
            if plan.console and CONSOLE in plan.local_nodes:
                say(f"The console is at {plan.console.url}")
            if plan.xr and CONSOLE in plan.local_nodes:
                say("\n".join(headset_notice(plan.xr, in_colour=has_terminal)))
            supervisor.watch()
            return supervisor.stop()
    finally:
        supervisor.stop()


def _in_lockstep(plan: Plan, parent: int | None) -> int:
    from robot_io.runtime.lockstep import START, Lockstep

    if not plan.enable:
        raise InputError("enable: nothing could enable a lockstep launch later. Leave this out.")
    stopping = threading.Event()
    _on_end(stopping.set, parent)
    run = Lockstep(plan)
    try:
        try:
            run.start()
            with show_progress(plan.duration) as show:
                while run.exit_status is None and not stopping.is_set():
                    run.run_until(run.now + SECOND // 10)
                    show((run.now - START) / SECOND)
        finally:
            exit_status = run.stop()
    except InputError as loss:  # of a recording
        say(str(loss))
        return EXIT_FAULT
    if exit_status:
        status = run.operator.status()
        say(f"[{status['state']}] {status['reason']}")
    return exit_status
