"""Whether an episode is fit to train on."""

from collections.abc import Iterator
from typing import Any

GOOD = "good"
FAIR = "fair"
POOR = "poor"
MOST_STALE = 0.01
LOWEST_RATE = 0.9
LONGEST_GAP = 0.25
"""Seconds, or three periods if that is more. A gap must be twice this to make a frame stale."""


def judge(summary: dict[str, Any]) -> tuple[str, list[str]]:
    """The verdict, and its reasons with the worst first."""
    findings = sorted(_findings(summary), key=lambda finding: finding[0] != POOR)
    return findings[0][0] if findings else GOOD, [reason for _, reason in findings]


def _findings(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if summary["discarded"]:
        yield POOR, "It was discarded."
    if summary.get("outcome") == "failure":
        yield POOR, "Its outcome is failure."
    if summary["recording"]:
        yield POOR, "It is still being recorded."
    elif summary["unfinished"]:
        yield POOR, "It is unfinished: nobody stopped it. `robot-io label` can give it an outcome."
    if summary["torn"]:
        yield FAIR, "It was never closed, so its end is missing. `robot-io recover` indexes it."
    if recovered := summary.get("recovered"):
        if recovered["damaged"]:
            yield POOR, "Parts of it were damaged."
        else:
            yield FAIR, "Its end was torn off."
    if missing := summary["missing_files"]:
        yield POOR, f"{len(missing)} of its files are missing, such as {missing[0]}."
    if not any(topic["count"] for topic in summary["topics"].values()):
        yield POOR, "It holds no messages."
    elif "frames" in summary:
        yield from _station_findings(summary)


def _station_findings(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    frames = summary["frames"]
    if frames < 2:
        yield POOR, "It is too short to have two frames."
    if summary.get("teleoperated") and not summary["commands"]:
        yield POOR, "Nothing was commanded in it, so it is no demonstration."
    cut_off = (summary.get("trim") or [0])[0]  # so that a time is the one to review or trim at
    for event in summary.get("events", ()):
        if event["state"] in ("fallback", "estopped") and event["time"] <= summary["duration"]:
            yield POOR, f"At {cut_off + event['time']:.1f} s, {event['state']}: {event['reason']}"
    for problem in summary.get("frozen", {}).values():
        yield POOR, problem
    for name, topic in summary["topics"].items():
        if dropped := topic["dropped"]:
            yield POOR, f"{name} lost {dropped} of {topic['count'] + dropped} messages."
        if topic.get("backwards"):
            yield POOR, f"The stamps of {name} jump back, as when a simulator is reset."
        if name.endswith("/tool_pose"):  # its timing is that of the joints
            continue
        if stale := topic.get("stale"):
            grade = POOR if stale > MOST_STALE * frames else FAIR
            yield grade, f"{name} is stale in {stale} of {frames} frames."
        rate = topic["rate"]
        expected = topic.get("expected_rate", 0)
        if rate and rate < LOWEST_RATE * expected:
            yield FAIR, f"{name} came at {rate:.1f} Hz, not {expected:g}."
        gap = topic["longest_interval"] or 0
        if expected and gap > max(LONGEST_GAP, 3 / expected):
            yield FAIR, f"{name} has a gap of {gap * 1000:.0f} ms."
        if refused := topic.get("refused"):
            yield FAIR, f"Safety refused {refused} of the commands on {name}."
