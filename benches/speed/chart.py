"""The chart of docs/benchmarks.md."""

from html import escape

STYLE = (
    "text{font:13px system-ui,sans-serif;fill:#1f2328}rect{fill:#9aa4af}.own{fill:#2c9a63}"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}}"
)


def bars(title: str, times: dict[str, float]) -> str:
    height = 40 + 24 * len(times)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" width="720" role="img">',
        f'<title>{escape(title)}</title><style>{STYLE}</style><text x="0" y="16">{escape(title)}</text>',
    ]
    for place, (name, time) in enumerate(sorted(times.items(), key=lambda row: row[1])):
        top, width = 32 + 24 * place, 480 * time / max(times.values())
        tone = ' class="own"' if name.startswith("outvet") else ""
        parts.append(
            f'<text x="170" y="{top + 13}" text-anchor="end">{escape(name)}</text>'
            f'<rect x="180" y="{top}" width="{width:.0f}" height="17" rx="2"{tone}/>'
            f'<text x="{186 + width:.0f}" y="{top + 13}">{time:.1f}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])
