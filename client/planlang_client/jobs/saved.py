"""The saved plans: `NAME/NAME.plan` in this folder is the plan of the command NAME."""

from importlib.resources import files

from planlang_client.errors import InputError


def saved_names() -> list[str]:
    jobs = files(__package__).iterdir()
    return sorted(job.name for job in jobs if job.joinpath(f"{job.name}.plan").is_file())


def saved_plan(name: str) -> str:
    if name not in (names := saved_names()):
        raise InputError("NO_SUCH_PLAN", f"no saved plan is named {name!r}. There are: {', '.join(names)}")
    return files(__package__).joinpath(name, f"{name}.plan").read_text(encoding="utf-8")
