"""A made-up application: a random schema, and the clients that use it."""

from dataclasses import dataclass

from mysqltop.sandbox.incidents.slowdowns.traffic import fill
from mysqltop.sandbox.prepared import Prepared

SCHEMAS = ["crm", "erp", "ledger", "game", "clinic", "travel", "forum"]
TABLES = ["invoices", "tickets", "shipments", "sessions", "messages", "bookings", "payments", "scores"]
TABLES += ["comments", "devices", "contracts", "coupons", "parcels", "meters", "claims", "lessons"]
OWNERS = ["account_id", "user_id", "tenant_id", "site_id", "agent_id", "group_id", "vendor_id"]
AMOUNTS = ["amount", "weight", "points", "price", "minutes", "balance"]
STATES = ["status", "stage", "priority", "region", "kind"]
ACCOUNTS = ["webapp", "mobile", "worker", "gateway", "portal", "syncer", "partner", "kiosk", "etl", "bi_tool"]
PROGRAMS = ["django", "rails", "sidekiq", "celery", "spring", "laravel", "airflow", "metabase", None, None]
ROWS_PER_OWNER = 5


@dataclass
class Table:
    name: str
    rows: int
    owner: str
    """An indexed column."""
    amount: str
    state: str
    index: str

    def create(self, server, schema):
        name = f"{schema}.{self.name}"
        columns = ", ".join(f"{column} INT NOT NULL" for column in (self.owner, self.amount, self.state))
        server.sql(
            f"CREATE TABLE {name} (id INT PRIMARY KEY AUTO_INCREMENT, {columns}) STATS_AUTO_RECALC = 0"
        )
        fill(server, name, f"n, 1 + n % {self.rows // ROWS_PER_OWNER}, n * 7 % 1000, n % 9", self.rows)
        server.sql(f"ALTER TABLE {name} ADD INDEX {self.index} ({self.owner})")
        server.sql(f"ANALYZE TABLE {name}")


@dataclass
class Client:
    """Sessions of one account that repeat one statement."""

    table: Table
    template: str
    """With the table's fields in braces, and one random number wherever there is a `?`."""
    largest: int
    """That number's limit."""
    account: str
    program: str | None
    sessions: int
    pause: float
    prepared: bool = False

    @property
    def sql(self):
        return self.template.format(**vars(self.table))

    @property
    def fingerprint(self):
        """The part of its text that is the same in a digest: all before its first value."""
        return self.sql.partition("?")[0].rstrip("( ")

    def start(self, server, schema):
        sql = self.sql

        def statement(chance):
            value = chance.randint(1, self.largest)
            return Prepared(sql, (value,) * sql.count("?")) if self.prepared else sql.replace("?", str(value))

        return server.load(
            statement, self.sessions, self.pause, user=self.account, db=schema, program=self.program
        )


BY_OWNER = [
    "SELECT id, {amount} FROM {name} WHERE {owner} = ?",
    "SELECT SUM({amount}) FROM {name} WHERE {owner} = ?",
    "SELECT id, {state} FROM {name} WHERE {owner} = ? ORDER BY {amount} DESC",
]
WRITE_BY_OWNER = "UPDATE {name} SET {state} = {amount} WHERE {owner} = ?"
READ_BY_ID = [
    "SELECT {owner}, {amount} FROM {name} WHERE id = ?",
    "SELECT AVG({amount}) FROM {name} WHERE id BETWEEN ? AND ? + 40",
]
WRITE_BY_ID = "UPDATE {name} SET {amount} = {amount} + {state} WHERE id = ?"
INSERT = "INSERT INTO {name} ({owner}, {amount}, {state}) VALUES (?, ?, ?)"
SCANS = [
    "SELECT MAX({owner}) FROM {name} WHERE {amount} = ?",
    "SELECT {state}, SUM({owner}) FROM {name} WHERE {amount} > ? GROUP BY {state}",
    "SELECT id, {owner} FROM {name} WHERE {amount} + {state} < ? ORDER BY {amount} DESC LIMIT 20",
]


class Application:
    """One large table and a few small ones, read and written by three accounts."""

    def __init__(self, chance):
        self.chance = chance
        self.schema = chance.choice(SCHEMAS)
        *self.accounts, self.newcomer, self.spare_account = chance.sample(ACCOUNTS, 5)
        self.programs = dict(zip(ACCOUNTS, chance.sample(PROGRAMS, len(ACCOUNTS)), strict=True))
        large, *small = chance.sample(TABLES, chance.randint(3, 5))
        self.large = self._table(large, 1000 * chance.randint(150, 280))
        self.small = [self._table(name, 1000 * chance.randint(2, 8)) for name in small]
        self.clients = []
        """Those that are there from the start."""
        for table in (self.large, *self.small):
            self.add(table, chance.choice(READ_BY_ID), table.rows)
        for table in self.small:
            self.add(table, chance.choice([*BY_OWNER, WRITE_BY_ID, INSERT]), table.rows // ROWS_PER_OWNER)

    def _table(self, name, rows):
        owner, amount, state = map(self.chance.choice, (OWNERS, AMOUNTS, STATES))
        index = self.chance.choice([f"idx_{owner}", f"{name}_{owner}_index", f"by_{owner[:-3]}", "ix1"])
        return Table(name, rows, owner, amount, state, index)

    def client(self, table, template, largest, sessions=1, pause=None, account=None, prepared=None):
        chance = self.chance
        account = account or chance.choice(self.accounts)
        prepared = chance.random() < 0.2 if prepared is None else prepared
        pause = chance.uniform(0.08, 0.4) if pause is None else pause
        return Client(table, template, largest, account, self.programs[account], sessions, pause, prepared)

    def add(self, *arguments, **how):
        """Add a client to the steady traffic, and return it."""
        self.clients.append(self.client(*arguments, **how))
        return self.clients[-1]

    def install(self, server):
        server.sql(f"CREATE DATABASE {self.schema}")
        tables = (self.large, *self.small)
        for table in tables:
            table.create(server, self.schema)
        for account in (*self.accounts, self.newcomer, self.spare_account):
            server.create_user(account, *(f"ALL ON {self.schema}.{table.name}" for table in tables))

    def start(self, server):
        """Start the steady traffic, and return a load for each of `clients`."""
        return [client.start(server, self.schema) for client in self.clients]
