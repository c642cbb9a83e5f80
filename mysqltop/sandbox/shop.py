"""The small schema that every sandbox server starts with."""

import random

from mysqltop.sandbox.load import Load
from mysqltop.sandbox.server import Server

CUSTOMERS, PRODUCTS, ORDERS = 100, 100, 1000

_DIGITS = "(" + " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10)) + ")"

SCHEMA = (
    "CREATE DATABASE shop CHARACTER SET utf8mb4",
    "USE shop",
    "CREATE TABLE numbers (n INT PRIMARY KEY)",
    "CREATE TABLE customers (id INT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(60), email VARCHAR(80))",
    "CREATE TABLE products (id INT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(60), stock INT NOT NULL)",
    "CREATE TABLE orders (id INT PRIMARY KEY AUTO_INCREMENT, customer_id INT NOT NULL DEFAULT 1,"
    " state VARCHAR(20) NOT NULL DEFAULT 'new', total INT NOT NULL DEFAULT 0, note VARCHAR(200),"
    " KEY by_customer (customer_id))",
    "CREATE TABLE order_lines (id INT PRIMARY KEY AUTO_INCREMENT, order_id INT NOT NULL,"
    " product_id INT NOT NULL, quantity INT NOT NULL DEFAULT 1, KEY by_order (order_id))",
    f"INSERT INTO numbers SELECT 1 + a.d + 10 * b.d + 100 * c.d FROM {_DIGITS} a, {_DIGITS} b, {_DIGITS} c",
    "INSERT INTO customers SELECT n, CONCAT('Customer ', n), CONCAT('customer', n, '@example.com')"
    f" FROM numbers WHERE n <= {CUSTOMERS}",
    f"INSERT INTO products SELECT n, CONCAT('Product ', n), 1000000 FROM numbers WHERE n <= {PRODUCTS}",
    f"INSERT INTO orders SELECT n, 1 + n % {CUSTOMERS}, 'new', n * 7 % 500, NULL FROM numbers",
    f"INSERT INTO order_lines SELECT n, n, 1 + n % {PRODUCTS}, 1 FROM numbers",
    f"INSERT INTO order_lines SELECT {ORDERS} + n, n, 1 + n * 3 % {PRODUCTS}, 2 FROM numbers",
)

_WEB = (
    "CREATE DATABASE IF NOT EXISTS web",
    "CREATE TABLE IF NOT EXISTS web.pages (id INT PRIMARY KEY, visits INT NOT NULL)",
    "INSERT IGNORE INTO web.pages SELECT n, 0 FROM shop.numbers",
)


def _visit(chance: random.Random) -> list[str]:
    page = chance.randint(1, 1000)
    return [
        f"SELECT visits FROM web.pages WHERE id = {page}",
        f"SELECT SUM(visits) FROM web.pages WHERE id BETWEEN {page} AND {page + 50}",
        f"UPDATE web.pages SET visits = visits + 1 WHERE id = {page}",
    ]


def start_light_load(server: Server) -> Load:
    """Start everyday load, in a schema of its own so that it gets in the way of no staged incident."""
    for statement in _WEB:
        server.sql(statement)
    return server.load(_visit, sessions=3, pause=0.1, db="web", seconds=6 * 3600)
