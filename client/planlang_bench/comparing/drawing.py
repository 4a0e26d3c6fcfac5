"""Recall against cost, in characters."""

from collections.abc import Iterator, Mapping

_WIDTH, _HEIGHT = 60, 20


def drawing(points: Mapping[str, tuple[float, float]], unit: str) -> Iterator[str]:
    """`points` holds a cost and a recall by name. Each row's names follow it, from left to right."""
    dearest = max(cost for cost, _ in points.values()) or 1
    rows: dict[int, list[tuple[int, str]]] = {}
    for name, (cost, recall) in sorted(points.items(), key=lambda point: point[1]):
        rows.setdefault(round(recall * _HEIGHT), []).append((round(cost / dearest * _WIDTH), name))
    for height in range(min(max(rows) + 1, _HEIGHT), -1, -1):
        marks = rows.get(height, [])
        columns = {column for column, _ in marks}
        cells = "".join("*" if column in columns else " " for column in range(max(columns, default=0) + 1))
        scale = f"{height / _HEIGHT:.1f}" if height % 2 == 0 else ""
        yield f"{scale:>3} |{cells} {', '.join(name for _, name in marks)}".rstrip()
    yield f"    +{'-' * (_WIDTH + 1)}"
    yield f"     0{f'{dearest:,.4g} {unit}':>{_WIDTH}}"
