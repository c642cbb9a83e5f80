"""The declared edges from causes to consequences, and checking them when advisors load."""

from collections.abc import Iterator, Mapping

from mysqltop.advice.advisor import Advisor
from mysqltop.advice.problem import Problem
from mysqltop.errors import suggestion


def declared_edges(advisor: Advisor) -> list[tuple[str, str]]:
    """The (cause, consequence) ids that this advisor declares."""
    return [
        *((advisor.id, id) for id in advisor.explains),
        *((id, advisor.id) for id in advisor.explained_by),
    ]


def edge_problems(advisors: Mapping[str, Advisor]) -> Iterator[Problem]:
    """A problem for each edge that can never fire. Its advisor runs all the same."""
    for advisor in advisors.values():
        for cause, effect in declared_edges(advisor):
            if unknown := next((id for id in (cause, effect) if id not in advisors), None):
                why = f"there is no advisor named {unknown}{suggestion(unknown, advisors)}"
            elif (advisors[cause].kind, advisors[effect].kind) == ("config", "incident"):
                why = "a check never explains an incident"
            else:
                continue
            yield Problem(advisor.file, advisor.line, f"{cause} cannot explain {effect}: {why}")
