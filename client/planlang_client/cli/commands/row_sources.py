"""From a table's row to the workers that were asked about it."""

from planlang_client._connection.types import Run
from planlang_client.errors import NotFoundError
from planlang_client.terminal.session import Session


def workers_behind(session: Session, run: Run, row: int) -> list[tuple[Run, str]]:
    """Each worker's id, with its run: another one, if the answer was remembered."""
    coverage = session.client.get_result(run.id).coverage
    sources = [source for source in coverage.get("sources", ()) if row in source["rows"]]
    if not sources:
        said = f"no worker of run {run.id} is known to have been asked about row {row}"
        raise NotFoundError("NO_SUCH_WORKER", said)
    if not (kept := [(source.get("run_id"), source["worker"]) for source in sources if source["worker"]]):
        cause = "was remembered from a run that has been pruned, or from an imported recording"
        raise NotFoundError("NO_SUCH_WORKER", f"the answer for row {row} {cause}, so there is no thread")
    owners = [session.client.get_run(run_id) if run_id else run for run_id, _ in kept]
    session.screen.tell(
        f"The answer for row {row} was remembered from run {owner.id}."
        for owner in owners
        if owner.id != run.id
    )
    return [(owner, worker) for owner, (_, worker) in zip(owners, kept, strict=True)]
