"""Finds the manual's examples."""

import re

from paths import ROOT


def example(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
