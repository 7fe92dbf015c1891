-- A made-up tea shop. It loads into both SQLite and PostgreSQL.

CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    category TEXT NOT NULL,
    price NUMERIC NOT NULL,
    stock INTEGER NOT NULL
);

CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    country TEXT NOT NULL,
    ordered_on DATE NOT NULL
);

INSERT INTO products VALUES
    (1, 'Sencha', 'tea', 8.5, 120),
    (2, 'Oolong', 'tea', 12, 4),
    (3, 'Assam', 'tea', 6.25, 200),
    (4, 'Rooibos', 'tea', 5.75, 0),
    (5, 'Glass teapot', 'teaware', 29, 18),
    (6, 'Stoneware cup', 'teaware', 9.5, 64),
    (7, 'Gooseneck kettle', 'equipment', 64, 7),
    (8, 'Pocket scale', 'equipment', 17.5, 25);

INSERT INTO orders VALUES
    (1, 1, 2, 'France', '2026-01-05'),
    (2, 5, 1, 'France', '2026-01-05'),
    (3, 3, 6, 'Ireland', '2026-01-12'),
    (4, 7, 1, 'Japan', '2026-01-20'),
    (5, 2, 3, 'Canada', '2026-01-28'),
    (6, 6, 4, 'Canada', '2026-02-02'),
    (7, 1, 5, 'Germany', '2026-02-09'),
    (8, 4, 8, 'Kenya', '2026-02-14'),
    (9, 7, 2, 'Germany', '2026-02-23'),
    (10, 2, 4, 'Japan', '2026-03-03'),
    (11, 3, 10, 'Ireland', '2026-03-11'),
    (12, 5, 2, 'Brazil', '2026-03-18'),
    (13, 6, 6, 'Brazil', '2026-03-18'),
    (14, 2, 5, 'France', '2026-03-27');
