"""pt-stalk's results, as the readings that our own sources would have given."""

from collections.abc import Iterator, Sequence

from mysqltop.readings import Reading
from mysqltop.store.client_output import Record


def table_readings(results: Sequence[list[Record]], time: float, zone: float) -> Iterator[Reading]:
    for result in results:
        if "slave_io_running" in result[0] or "replica_io_running" in result[0]:
            columns = tuple(result[0])
            yield Reading(
                "replica_status", time, time, columns, [tuple(map(row.get, columns)) for row in result]
            )
