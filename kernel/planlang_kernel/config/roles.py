"""`[roles.NAME]`: what a worker is told, and may do."""

from planlang_kernel.config.table import Table, nearest
from planlang_kernel.config.values import RoleConfig

_TOOLS = ("ls", "read", "grep", "run", "edit")


def read_roles(tables: Table) -> dict[str, RoleConfig]:
    return {name: _read_role(tables.table(name)) for name in sorted(tables.values)}


def _read_role(table: Table) -> RoleConfig:
    table.allow_only("prompt", "tools", "editable")
    prompt, tools, editable = (
        table.values.get("prompt", ""),
        _texts(table, "tools"),
        _texts(table, "editable"),
    )
    if not isinstance(prompt, str):
        raise table.error("prompt", "must be text, in quotes")
    for tool in tools or ():
        if tool not in _TOOLS:
            raise table.error("tools", f"can't have {tool!r}; {nearest(tool, _TOOLS)}")
    if editable == ():
        raise table.error("editable", "can't be empty; to allow no edits, leave `edit` out of the tools")
    for pattern in editable or ():
        if pattern.strip() in ("", "!") or pattern.endswith("\\"):
            raise table.error("editable", f"can't have {pattern!r}: write patterns as in .gitignore")
    return RoleConfig(prompt.strip(), tools or (), editable or (), no_tools=tools == ())


def _texts(table: Table, key: str) -> tuple[str, ...] | None:
    value = table.values.get(key)
    if value is not None and not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
        raise table.error(key, 'must be a list of texts, such as ["a", "b"]')
    return None if value is None else tuple(value)
