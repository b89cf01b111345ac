"""A report's page: one file, with no script, that loads nothing."""

from html import escape
from pathlib import Path

from robot_io.files.atomic import write_whole

Table = tuple[list[str], list[list[str]]]
"""Headings, and rows of cells."""

_STYLE = """
:root { color-scheme: light dark; --line: #8883; --soft: #7b8494; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1160px; margin: 2rem auto;
  padding: 0 1rem; }
h1, h2 { margin: 0; overflow-wrap: anywhere; } h3 { margin: 1.8rem 0 .5rem; font-size: 1.05rem; }
small, th, .soft { color: var(--soft); font-weight: 400; } p { margin: .3rem 0; }
p, li, td { overflow-wrap: anywhere; } ul { margin: .3rem 0; padding-left: 1.2rem; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .25rem .8rem .25rem 0; border-bottom: 1px solid var(--line); }
td:first-child { white-space: nowrap; } .scroll { overflow-x: auto; }
.good, .fair, .poor { color: #fff; border-radius: 1rem; padding: .1rem .7rem; font-size: .85rem;
  font-weight: 600; vertical-align: middle; white-space: nowrap; }
.good { background: #15803d; } .fair { background: #b45309; } .poor { background: #b91c1c; }
.plots { display: grid; gap: 1.2rem 2rem;
  grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); }
.strip { display: grid; gap: .4rem; grid-template-columns: repeat(auto-fill, minmax(130px, 1fr)); }
figure { margin: 0; } img { width: 100%; border-radius: 4px; display: block; }
svg text { fill: var(--soft); font-size: 11px; } .grid { stroke: var(--line); }
polyline { fill: none; stroke-width: 1.3; stroke-linejoin: round; }
.legend { display: flex; flex-wrap: wrap; gap: 0 .9rem; font-size: .8rem; }
.legend i { display: inline-block; width: .7rem; height: .7rem; border-radius: 2px;
  margin-right: .3rem; }
details { margin-top: 1rem; } summary { cursor: pointer; font-weight: 600; }
"""


def save_page(path: Path, title: str, body: str) -> None:
    page = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'\">"
        f"<title>{escape(title)}</title><style>{_STYLE}</style>{body}</html>"
    )
    write_whole(path, page.encode(errors="replace"))


def badge(verdict: str) -> str:
    return f'<span class="{verdict}">{verdict}</span>'


def table_html(table: Table) -> str:
    headings, rows = table
    lines = ["".join(f"<th>{heading}</th>" for heading in headings)]
    for row in rows:
        cells = zip(headings, row, strict=True)
        shown = (badge(cell) if heading == "verdict" else escape(cell) for heading, cell in cells)
        lines.append("".join(f"<td>{cell}</td>" for cell in shown))
    return f'<div class="scroll"><table><tr>{"</tr><tr>".join(lines)}</tr></table></div>'
