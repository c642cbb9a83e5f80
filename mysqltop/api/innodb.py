"""InnoDB status, semaphores, purge, redo and flushing, the thread pool and MyRocks."""

from mysqltop.model.flush_checklist import ChecklistLine, flush_checklist
from mysqltop.model.flushing import Flushing
from mysqltop.model.innodb_status import Deadlock, InnodbStatus, SemaphoreWait, StatusLock, StatusTransaction
from mysqltop.model.purge import Purge
from mysqltop.model.read_views import ReadView, read_views
from mysqltop.model.redo import Redo
from mysqltop.model.rocksdb import Rocksdb, read_rocksdb
from mysqltop.model.semaphores import Latch, Semaphores
from mysqltop.model.thread_pool import ThreadPool, read_thread_pool
from mysqltop.model.trends import PurgeTrend, RedoTrend, purge_trend, redo_trend

__all__ = [
    "ChecklistLine",
    "Deadlock",
    "Flushing",
    "InnodbStatus",
    "Latch",
    "Purge",
    "PurgeTrend",
    "ReadView",
    "Redo",
    "RedoTrend",
    "Rocksdb",
    "SemaphoreWait",
    "Semaphores",
    "StatusLock",
    "StatusTransaction",
    "ThreadPool",
    "flush_checklist",
    "purge_trend",
    "read_rocksdb",
    "read_thread_pool",
    "read_views",
    "redo_trend",
]
