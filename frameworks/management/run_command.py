"""What `attune judge` and `attune generate` say before and after their run."""

from collections.abc import Iterable, Sequence
from typing import Any

from frameworks.llm.completions import Failure
from frameworks.llm.runs import Plan
from frameworks.management.base import AttuneCommand
from frameworks.models import GenerationRun, JudgeRun
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed

DRY_RUN = "Nothing was sent or stored."


class RunCommand(AttuneCommand):
    def check_limit(self, limit: int | None, of_what: str) -> None:
        if limit is not None and not 0 < limit < 2**31:
            raise Refusal(f"--limit must be a number of {of_what}, from 1.")

    def announce(self, plan: Plan[Any, Any]) -> None:
        self.say(plan.cost, f"They go to {plan.endpoint.base_url} ({plan.endpoint.name}).")

    def show_first_request(self, plan: Plan[Any, Any]) -> None:
        self.stdout.write(plan.first_request())
        self.say(f"That is the first request. {DRY_RUN}")

    def conclude(
        self, run: JudgeRun | GenerationRun, refused: Sequence[str], failures: Iterable[str]
    ) -> None:
        """Report the end of a run, and raise a Refusal that lists `failures` if it is incomplete.

        `refused` names the request parameters, such as temperature, that the endpoint rejected.
        """
        if refused:
            self.say(f"The endpoint refused {listed(refused)}, so the requests went without.")
        if is_complete(run):
            return
        left = counted(run.requests - run.answered, "request")
        ending = f"{run.message} {left} to go. Run this again to resume.".strip()
        if run.replies.filter(failure=Failure.REFUSAL).exists():
            ending += " Those that were filtered or refused will probably be so again."
        raise Refusal("\n".join([*failures, ending]))


def is_complete(run: JudgeRun | GenerationRun) -> bool:
    return run.state == run.State.DONE and not run.failed
