"""The switches that silence performance_schema while it is on. Its tables then answer, but stand still."""

from mysqltop.capabilities import GLOBAL_INSTRUMENTATION, SWITCHES, switched_off
from mysqltop.model.section import PERFORMANCE_SCHEMA_OFF, Unavailable
from mysqltop.readings import Frame
from mysqltop.sources.memo import once_per_answer

_COST = "a few percent of CPU; it is on by default"
_CONSUMER = "UPDATE performance_schema.setup_consumers SET enabled = '{}' WHERE name = '{}'"
_NO_CONSUMERS = {
    "statement instruments": Unavailable(
        "some of performance_schema's statement instruments are disabled or not timed",
        sql="UPDATE performance_schema.setup_instruments SET enabled = 'YES', timed = 'YES'"
        " WHERE name LIKE 'statement/%'",
        cost=_COST,
    ),
    "actors": Unavailable(
        "performance_schema instruments no account's sessions",
        "enable a row of performance_schema.setup_actors, which applies to new sessions",
    ),
}


def instrumentation_unavailable(frame: Frame, *needs: str) -> Unavailable | None:
    """Why performance_schema does not record what `needs` these switches; None if it does."""
    if frame.variable("performance_schema") == "OFF":
        return PERFORMANCE_SCHEMA_OFF
    if (name := switched_off(frame, GLOBAL_INSTRUMENTATION, *needs)) is None:
        return None
    return _NO_CONSUMERS.get(name) or Unavailable(
        f"performance_schema's consumer {name} is off",
        sql=_CONSUMER.format("YES", name),
        undo=_CONSUMER.format("NO", name),
        cost=_COST,
    )


@once_per_answer("variables", "lock_instruments")
def any_switched_off(frame: Frame) -> Unavailable | None:
    return instrumentation_unavailable(frame, *SWITCHES) if frame.enabled("performance_schema") else None
