"""The saved plans: each `NAME.plan` in this folder is the plan of the command NAME."""

from importlib.resources import files

from planlang_client.errors import InputError


def saved_names() -> list[str]:
    entries = (entry.name for entry in files(__package__).iterdir())
    return sorted(name.removesuffix(".plan") for name in entries if name.endswith(".plan"))


def saved_plan(name: str) -> str:
    if name not in (names := saved_names()):
        raise InputError("NO_SUCH_PLAN", f"no saved plan is named {name!r}. There are: {', '.join(names)}")
    return files(__package__).joinpath(f"{name}.plan").read_text(encoding="utf-8")
