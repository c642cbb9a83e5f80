"""A small application's schema, and statements that each lack an index on it."""

_N = "(SELECT (a.n - 1) * 1000 + b.n AS n FROM shop.numbers a, shop.numbers b WHERE a.n <= 10) numbers"
_DAY = "TIMESTAMP('2024-01-01') + INTERVAL n * 7919 % 10000 HOUR"

SCHEMA = (
    "CREATE DATABASE app CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci",
    "USE app",
    "CREATE TABLE users (id INT PRIMARY KEY, tenant_id INT NOT NULL, email VARCHAR(255) NOT NULL,"
    " last_name VARCHAR(60), first_name VARCHAR(60), phone VARCHAR(20), country CHAR(2),"
    " is_active TINYINT(1), api_token TEXT, created_at DATETIME, deleted_at DATETIME,"
    " KEY by_tenant (tenant_id))",
    "CREATE TABLE orders (id INT PRIMARY KEY, user_id INT NOT NULL, shop_id INT NOT NULL, number VARCHAR(20),"
    " status ENUM('paid', 'shipped', 'pending', 'refunded'), total DECIMAL(10, 2), coupon_id INT,"
    " created_at DATETIME, shipped_at DATETIME, KEY by_shop_user (shop_id, user_id))",
    "CREATE TABLE order_items (id INT PRIMARY KEY, order_id INT NOT NULL, product_id INT NOT NULL,"
    " quantity INT)",
    "CREATE TABLE products (id INT PRIMARY KEY, sku VARCHAR(30), name VARCHAR(100), category_id INT,"
    " price INT, url VARCHAR(2000))",
    "CREATE TABLE comments (id INT PRIMARY KEY, commentable_type VARCHAR(40), commentable_id INT,"
    " user_id INT, score INT, body TEXT, created_at DATETIME)",
    "CREATE TABLE jobs (id BIGINT PRIMARY KEY, queue VARCHAR(255), priority INT, reserved_at INT,"
    " available_at INT, `key` CHAR(32))",
    "CREATE TABLE role_user (role_id INT, user_id INT, PRIMARY KEY (role_id, user_id))",
    "CREATE TABLE roles (id INT PRIMARY KEY, name VARCHAR(30))",
    "INSERT INTO users SELECT n, n % 5, CONCAT('user', n, '@example.com'), CONCAT('Name', n % 900),"
    " CONCAT('First', n % 70), 5550000 + n, CHAR(65 + n % 8, 65 + n % 7), n % 10 > 0, LEFT(SHA2(n, 256), 32),"
    f" {_DAY}, IF(n % 50, NULL, '2025-01-01') FROM {_N}",
    "INSERT INTO orders SELECT n, 1 + n * 31 % 2500, n % 200, CONCAT('R', n),"
    " IF(n % 97 = 0, 'pending', IF(n % 3, 'paid', 'shipped')), n * 37 % 5000, IF(n % 4, NULL, n % 300),"
    f" {_DAY}, IF(n % 89, {_DAY}, NULL) FROM {_N}",
    f"INSERT INTO order_items SELECT n, 1 + n * 13 % 5000, 1 + n * 17 % 3000, 1 + n % 3 FROM {_N}",
    "INSERT INTO products SELECT n, CONCAT('SKU-', n), CONCAT(LEFT(SHA2(n, 256), 32), ' thing'),"
    " n % 120, n * 53 % 9000,"
    f" CONCAT('https://example.com/p/', n) FROM {_N}",
    "INSERT INTO comments SELECT n, ELT(1 + n % 3, 'Post', 'Product', 'Order'), n % 1999, 1 + n * 7 % 3000,"
    f" n * 11 % 1000, LEFT(SHA2(n, 256), 32), {_DAY} FROM {_N}",
    "INSERT INTO jobs SELECT n, CONCAT('queue', n % 40), n % 9, IF(n % 7, n, NULL),"
    " n * 7919 % 10000, LEFT(SHA2(n, 256), 32)"
    f" FROM {_N}",
    f"INSERT INTO role_user SELECT 1 + n % 500, 1 + n * 3 % 9973 FROM {_N}",
    "INSERT INTO roles SELECT n, CONCAT('role', n) FROM shop.numbers WHERE n <= 500",
    "ANALYZE TABLE users, orders, order_items, products, comments, jobs, role_user, roles",
)

# Written before the adviser was first run.
FIRST = (
    "SELECT * FROM users WHERE email = 'user77@example.com'",
    "SELECT id FROM users WHERE last_name = 'Name7' AND first_name = 'First7'",
    "SELECT * FROM orders WHERE user_id = 32",
    "SELECT * FROM orders WHERE created_at >= '2024-03-01' AND created_at < '2024-03-03'",
    "SELECT * FROM orders WHERE total BETWEEN 100 AND 120 AND status = 'paid'",
    "SELECT * FROM orders ORDER BY created_at DESC LIMIT 20",
    "SELECT * FROM orders WHERE status = 'paid' ORDER BY created_at DESC LIMIT 10",
    "SELECT MAX(created_at) FROM comments",
    "SELECT * FROM products WHERE name LIKE 'ab%'",
    "SELECT * FROM products WHERE url = 'https://example.com/p/99'",
    "SELECT id FROM users WHERE api_token = LEFT(SHA2('5', 256), 32)",
    "SELECT * FROM users WHERE email = 'user5@example.com' OR phone = '5550009'",
    "SELECT * FROM orders WHERE shipped_at IS NULL",
    "SELECT category_id, AVG(price) FROM products WHERE category_id IN (3, 4, 5) GROUP BY category_id",
    "UPDATE jobs SET priority = 1 WHERE `key` = '6b86b273ff34fce19d6b804eff5a3f57'",
    "DELETE FROM comments WHERE created_at < '2024-01-05' ORDER BY created_at LIMIT 50",
    "SELECT o.id, i.quantity FROM orders o JOIN order_items i ON i.order_id = o.id WHERE o.id = 14",
    "SELECT o.* FROM users u JOIN orders o ON o.user_id = u.id WHERE u.email = 'user32@example.com'",
    "SELECT p.name FROM orders o, order_items i, products p"
    " WHERE i.order_id = o.id AND p.id = i.product_id AND o.number = 'R14'",
    "SELECT u.id, COUNT(c.id) FROM users u LEFT JOIN comments c ON c.user_id = u.id"
    " WHERE u.id IN (8, 15, 22) GROUP BY u.id",
    "SELECT * FROM products WHERE id IN (SELECT product_id FROM order_items WHERE order_id = 27)",
    "SELECT u.id, (SELECT MAX(o.total) FROM orders o WHERE o.user_id = u.id) FROM users u WHERE u.id < 6",
    "SELECT id FROM orders WHERE coupon_id = 8 UNION SELECT id FROM comments WHERE score = 8",
    "UPDATE orders o JOIN users u ON u.id = o.user_id SET o.total = 0 WHERE u.phone = '5550032'",
    # Django
    "SELECT `users`.`id`, `users`.`email` FROM `users` WHERE (`users`.`tenant_id` = 2"
    " AND `users`.`last_name` = 'Name12') ORDER BY `users`.`id` ASC LIMIT 21",
    "SELECT COUNT(*) AS `__count` FROM `orders` INNER JOIN `users` ON (`orders`.`user_id` = `users`.`id`)"
    " WHERE (`users`.`last_name` = 'Name32' AND NOT (`orders`.`status` = 'refunded'))",
    "SELECT (1) AS `a` FROM `products` WHERE `products`.`sku` = 'SKU-9000' LIMIT 1",
    "SELECT COUNT(*) FROM (SELECT DISTINCT `comments`.`user_id` AS `col1` FROM `comments`"
    " WHERE `comments`.`score` >= 990) subquery",
    # Rails
    "SELECT `comments`.* FROM `comments` WHERE `comments`.`commentable_id` = 12"
    " AND `comments`.`commentable_type` = 'Post' ORDER BY `comments`.`created_at` DESC /*action:show*/",
    "SELECT 1 AS one FROM `users` WHERE `users`.`email` = BINARY 'new@example.com'"
    " AND `users`.`id` != 4 LIMIT 1",
    "SELECT `order_items`.* FROM `order_items` WHERE `order_items`.`order_id` IN (1, 14, 27, 40, 53)",
    "SELECT `users`.* FROM `users` WHERE `users`.`deleted_at` IS NULL AND `users`.`tenant_id` = 3"
    " ORDER BY `users`.`created_at` DESC LIMIT 25 OFFSET 25",
    # Hibernate
    "select o1_0.id,o1_0.total,u1_0.email from orders o1_0 join users u1_0 on u1_0.id=o1_0.user_id"
    " where o1_0.status='pending' and o1_0.created_at>'2024-12-01' order by o1_0.created_at limit 0,20",
    "select order0_.id as id1_2_0_, items1_.id as id1_1_1_ from orders order0_ left outer join order_items"
    " items1_ on order0_.id=items1_.order_id where order0_.number='R27'",
    "select count(p1_0.id) from products p1_0 where p1_0.category_id=7 and p1_0.price between 100 and 4000",
    # Laravel
    "select * from `jobs` where `queue` = 'queue7' and ((`reserved_at` is null and `available_at` <= 100)"
    " or (`reserved_at` <= 5)) order by `id` asc limit 1 for update",
    "select `roles`.*, `role_user`.`user_id` as `pivot_user_id` from `roles` inner join `role_user`"
    " on `roles`.`id` = `role_user`.`role_id` where `role_user`.`user_id` in (4, 7, 10)",
    "select * from `users` where exists (select * from `orders` where `users`.`id` = `orders`.`user_id`"
    " and `total` > 100) and `phone` = '5550032' and `users`.`deleted_at` is null",
)

# Written after the adviser was tuned on those.
SECOND = (
    "SELECT * FROM comments WHERE user_id = 8 ORDER BY score DESC, created_at DESC LIMIT 3",
    "SELECT * FROM orders WHERE shop_id > 0 AND number IN ('R5', 'R6', 'R7')",
    "SELECT * FROM users WHERE (last_name, first_name) IN (('Name7', 'First7'), ('Name8', 'First8'))",
    "SELECT * FROM orders WHERE coupon_id = 8 OR coupon_id = 12",
    "SELECT * FROM orders WHERE coupon_id <=> 16",
    "SELECT * FROM products WHERE 8990 < price",
    "SELECT MIN(available_at) FROM jobs WHERE queue = 'queue3'",
    "SELECT id, price AS p FROM products ORDER BY p DESC, id DESC LIMIT 5",
    "SELECT * FROM comments WHERE created_at > TIMESTAMP('2025-02-20') - INTERVAL 2 DAY",
    "SELECT * FROM orders WHERE created_at < '2024-06-01' ORDER BY created_at DESC, id DESC LIMIT 30",
    "SELECT country, COUNT(*) FROM users WHERE created_at BETWEEN '2024-02-01' AND '2024-02-08'"
    " GROUP BY country HAVING COUNT(*) > 1",
    "SELECT * FROM users WHERE is_active = 1 AND country = 'AB' AND first_name = 'First8'",
    "DELETE FROM jobs WHERE queue = 'queue9' AND available_at < 300",
    "DELETE i FROM order_items i JOIN products p ON p.id = i.product_id WHERE p.sku = 'SKU-18'",
    "INSERT INTO roles SELECT id + 1000, phone FROM users WHERE last_name = 'Name3'",
    "SELECT c.body FROM comments c JOIN orders o USING (user_id) WHERE o.id = 17",
    "SELECT u.email FROM orders o RIGHT JOIN users u ON o.user_id = u.id WHERE u.phone = '5550063'",
    "SELECT b.id FROM products a JOIN products b ON b.category_id = a.category_id AND b.price < a.price"
    " WHERE a.id = 50",
    "SELECT p.sku, SUM(i.quantity) FROM users u JOIN orders o ON o.user_id = u.id"
    " JOIN order_items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id"
    " WHERE u.email = 'user63@example.com' GROUP BY p.sku",
    "SELECT * FROM users u WHERE u.id BETWEEN 10 AND 30"
    " AND NOT EXISTS (SELECT 1 FROM comments c WHERE c.user_id = u.id AND c.score > 500)",
    "SELECT u.id FROM users u LEFT JOIN orders o ON o.user_id = u.id AND o.status = 'pending'"
    " WHERE u.last_name = 'Name63' AND o.id IS NULL",
    "SELECT o.id, u.email FROM orders o JOIN users u ON u.id = o.user_id ORDER BY o.total DESC LIMIT 10",
    # Django
    "SELECT `products`.`id` FROM `products` WHERE `products`.`sku` LIKE BINARY 'SKU-123%'",
    "SELECT `users`.`id` FROM `users` WHERE `users`.`id` IN (SELECT U0.`user_id` FROM `comments` U0"
    " WHERE (U0.`commentable_id` = 40 AND U0.`commentable_type` = 'Product'))",
    "UPDATE `orders` SET `status` = 'refunded' WHERE (`orders`.`number` = 'R99' AND `orders`.`total` > 0)",
    # Rails
    "SELECT COUNT(*) FROM `products` INNER JOIN `order_items` ON `products`.`id` = `order_items`.`product_id`"
    " WHERE `order_items`.`order_id` = 40",
    "SELECT `jobs`.* FROM `jobs` WHERE (available_at <= 40 AND (reserved_at IS NULL OR reserved_at < 9000))"
    " ORDER BY priority ASC, available_at ASC LIMIT 5",
    "SELECT `orders`.* FROM `orders` WHERE `orders`.`coupon_id` = 20 AND `orders`.`id` > 100"
    " ORDER BY `orders`.`id` ASC LIMIT 1000",
    # Hibernate
    "select r1_0.user_id,r1_1.id,r1_1.name from role_user r1_0 join roles r1_1 on r1_1.id=r1_0.role_id"
    " where r1_0.user_id=22",
    "select p1_0.id from products p1_0 where p1_0.name like 'c4c%' escape '!' order by p1_0.name limit 10",
    # Laravel
    "select `products`.*, (select count(*) from `order_items` where `products`.`id` ="
    " `order_items`.`product_id`) as `items_count` from `products` where `category_id` = 9 limit 15 offset 0",
    "select exists(select * from `users` where `api_token` = 'none' and `users`.`deleted_at` is null)"
    " as `exists`",
)
