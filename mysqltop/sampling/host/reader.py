"""The host's readings for one server, the same whether its machine is this one or behind SSH."""

import random
import re
from collections.abc import Mapping, Sequence

from mysqltop.connect.route import Route
from mysqltop.errors import ServerError
from mysqltop.readings import Failure, Frame, Reading, Row, Value
from mysqltop.sampling import clock
from mysqltop.sampling.host.cpu_users import CpuUsers
from mysqltop.sampling.host.local import LocalMachine
from mysqltop.sampling.host.machine import Machine, Sample, Stamp
from mysqltop.sampling.host.remote import RemoteMachine
from mysqltop.sampling.host.survey import Survey, survey
from mysqltop.sources.host import DISK_COLUMNS, PAIR, VOLUME_COLUMNS, is_short_of_room

SURVEY_EVERY = 120.0
RETRY_AFTER = 2.0
ROOMY_VOLUMES_EVERY = 10.0
MAX_DISKS = 16

_ELSEWHERE = {
    "local": "mysqld cannot be shown to run on this machine: run mysqltop on its host, or pass --ssh HOST",
    "ssh": "mysqld cannot be shown to run on the SSH host: give --ssh the database's own host (Linux only)",
}
_NO_WHOLE_DISK = re.compile(r"(loop|ram|zram|sr|fd).*|[a-z]*d[a-z]+\d+|.*\dp\d+")


class HostReader:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._machine: Machine | None = None
        self._survey: Survey | None = None
        self._survey_due = 0.0
        self._retry_after = RETRY_AFTER
        self._started: float | None = None
        self._cpu_users = CpuUsers()

    async def read(self, frame: Frame) -> list[Reading]:
        """Return the host's new readings.

        It goes on while mysqld does not answer, which is when the host has most to tell.
        """
        if "status" not in frame.latest or "variables" not in frame.latest:
            return []
        if frame.tick.started != self._started:
            self._started, self._survey, self._survey_due = frame.tick.started, None, 0.0
            self._retry_after = RETRY_AFTER
        if self._machine is None:
            if self._route.shell:
                self._machine = RemoteMachine(self._route.shell)
            elif self._route.target.ssh:
                return []
            else:
                self._machine = LocalMachine()
        try:
            return await self._read(self._machine, frame)
        except ServerError as error:
            return _failure(frame, str(error))

    async def _read(self, machine: Machine, frame: Frame) -> list[Reading]:
        if clock.now() >= self._survey_due:
            self._survey = await survey(machine, frame)
            # Not evenly, or a fleet's surveys would all come due together.
            wait = SURVEY_EVERY * random.uniform(0.75, 1) if self._survey else self._retry_after
            self._survey_due = clock.now() + wait
            self._retry_after = min(self._retry_after * 4, SURVEY_EVERY)
        if self._survey is None:
            return _failure(frame, _ELSEWHERE[machine.source])
        sample = await machine.sample(self._survey.request)
        if not sample.process:
            return _failure(
                frame, f"mysqld's process {self._survey.request.pid} has gone, or may not be read"
            )
        news = [reading for reading in _readings(self._survey, sample) if _is_new(reading, frame)]
        return news + await self._cpu_users.read(machine, self._survey.request.pid, frame)


def _failure(frame: Frame, message: str) -> list[Reading]:
    failure = Failure(message)
    known = frame.failures.get("host") == failure
    return [] if known else [Reading("host", clock.wall(), clock.now(), failure=failure)]


def _is_new(reading: Reading, frame: Frame) -> bool:
    last = frame.latest.get(reading.source)
    if last is None or reading.source in frame.failures:
        return True
    if reading.source == "host_volumes" and not any(map(is_short_of_room, (last, reading))):
        return reading.clock - last.clock >= ROOMY_VOLUMES_EVERY
    return last.rows != reading.rows if reading.source == "host_facts" else last.clock < reading.clock


def _readings(found: Survey, sample: Sample) -> list[Reading]:
    def pairs(source: str, stamp: Stamp, figures: Mapping[str, Value]) -> Reading:
        return Reading(source, *stamp, PAIR, [pair for pair in figures.items() if pair[1] is not None])

    volumes: list[Row] = [
        (volume.roles, volume.path, volume.filesystem, volume.device, sum(room), room[1])
        for volume in found.volumes
        if (room := sample.room.get(volume.access_path))
    ]
    machine = sample.machine
    return [
        pairs("host", machine.stamp, machine.figures),
        pairs("host_process", sample.stamp, sample.process | found.cgroups.figures(sample.files)),
        pairs("host_facts", sample.stamp, found.facts),
        Reading("host_disks", *machine.stamp, DISK_COLUMNS, _relevant_disks(found, machine.disks)),
        Reading("host_volumes", *sample.stamp, VOLUME_COLUMNS, volumes),
    ]


def _relevant_disks(found: Survey, disks: Sequence[Row]) -> list[Row]:
    """Return the disks under mysqld's directories, or all in use where ZFS, NFS or an overlay hides that."""
    ours = {volume.device for volume in found.volumes}
    if any(volume.device for volume in found.volumes if "data" in volume.roles):
        return [row for row in disks if row[0] in ours]
    whole = [row for row in disks if row[0] in ours or (row[2] and not _NO_WHOLE_DISK.fullmatch(str(row[0])))]
    return whole[:MAX_DISKS]
