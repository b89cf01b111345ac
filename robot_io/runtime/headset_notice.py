"""Tells the operator how to open the headset's page."""

import io

from robot_io.launch_args.console_address import ConsoleAddress
from robot_io.launch_args.headset_address import page_urls

_LIGHT_ON_DARK = "\x1b[97;40m{}\x1b[0m"  # a scanner needs this contrast, whatever the theme


def headset_notice(address: ConsoleAddress, in_colour: bool) -> list[str]:
    url, *others = page_urls(address)
    lines = [f"The headset's page is at {url}", *(f"  or at {other}" for other in others)]
    if not address.certificate:
        return [
            *lines,
            "Plug in the headset or phone, and run this. For Wi-Fi, launch with xr:=wifi.",
            f"  adb reverse tcp:{address.port} tcp:{address.port}",
            f"  adb shell \"am start -a android.intent.action.VIEW -d '{url}'\"",
        ]
    code = [_LIGHT_ON_DARK.format(row) if in_colour else row for row in _qr_code(url)]
    return [*lines, *code, "If the browser warns of the certificate, choose Advanced and proceed."]


def _qr_code(text: str) -> list[str]:
    import segno

    drawing = io.StringIO()
    segno.make_qr(text).terminal(drawing, compact=True)
    return drawing.getvalue().splitlines()
