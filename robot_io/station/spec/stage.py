"""A run's release stage, as plain data. docs/evaluation.md explains it."""

from msgspec import Struct


class Constraints(Struct, frozen=True, kw_only=True):
    """What the `constrained` stage leaves of a station's limits."""

    speed: float = 0.5
    tool_speed: float = 0.25
    force: float = 0.5
    tracking_error: float = 0.25
    reach: float = 0.8
    workspace: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {}
    cmd_vel: tuple[float, float, float] = (0.5, 0.3, 0.5)
    trials: int = 50


class Stage(Struct, frozen=True, kw_only=True):
    """The release stage that a run is in."""

    name: str = ""
    """Empty if none was asked for and none is needed."""
    note: str = ""
    """What the user must be told of it."""
    lifted: bool = False
    """It is `full` for a policy that has not earned that."""
    constraints: Constraints = Constraints()

    @property
    def constrained(self) -> bool:
        return self.name == "constrained"

    def refusal(self, trials: int) -> str:
        """Why a policy that has been started so many times may not start again."""
        if not self.constrained or trials < self.constraints.trials:
            return ""
        return (
            f"The constrained stage's quota of {self.constraints.trials} trials is used up. "
            "Look the robot over, and launch again."
        )
