"""Checks the chains of jobs that run `after` one another."""

from collections.abc import Callable, Iterator, Mapping

from bridge.config.document import locate
from bridge.config.job import Job
from bridge.config.mistakes import Mistake

MAX_CHAIN_LENGTH = 20


def endless_chain(job: Job, find: Callable[[str], Job | None]) -> str | None:
    """Says why the job must not be started by the one before it: it is in a cycle, or its chain is too long."""
    chain = [job.id]
    leader = job.timing.leader
    while leader and leader not in chain:
        if len(chain) == MAX_CHAIN_LENGTH:
            return f"a chain has at most {MAX_CHAIN_LENGTH} jobs"
        chain.append(leader)
        leader = before.timing.leader if (before := find(leader)) else None
    if leader == job.id:
        return f"this is a cycle: {' after '.join([*chain, leader])}; give one of them another schedule"
    return None


def chain_mistakes(followers: list[Job], known: Mapping[str, Job | None]) -> Iterator[Mistake]:
    """Yields what keeps these jobs from ever running. In `known`, a job whose file has a mistake is None."""
    for job in followers:
        leader = job.timing.leader
        missing = f"there is no job '{leader}' to run after" if leader and leader not in known else None
        if message := endless_chain(job, known.get) or missing:
            yield locate(job.definition, ["schedule"], message)
