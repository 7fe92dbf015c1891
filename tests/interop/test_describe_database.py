"""`describe_database` against a real PostgreSQL."""

import json

pytest_plugins = ["postgres_fixtures"]

SCHEMA = """
    SET ROLE tools;
    CREATE TABLE my_bins (aisle int, shelf int, PRIMARY KEY (shelf, aisle)) PARTITION BY RANGE (shelf);
    CREATE TABLE my_low_bins PARTITION OF my_bins DEFAULT;
    CREATE TABLE my_stock (
        id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        "Product" int REFERENCES products ON DELETE CASCADE,
        aisle int NOT NULL DEFAULT 1 CHECK (aisle > 0),
        shelf int,
        code text DEFAULT 'n/a' UNIQUE,
        twice int GENERATED ALWAYS AS (aisle * 2) STORED,
        FOREIGN KEY (shelf, aisle) REFERENCES my_bins
    );
    COMMENT ON COLUMN my_stock.shelf IS 'From the floor.';
    CREATE INDEX by_code ON my_stock (lower(code)) WHERE shelf > 1;
    CREATE VIEW my_codes AS SELECT 1 AS one;
    CREATE MATERIALIZED VIEW my_sums AS SELECT 2 AS two;
    CREATE TABLE myxother ();
"""


def describe(host, table):
    failed, text = host.call("describe_database", table=table)
    assert not failed, text
    return json.loads(text)


def test_views_indexes_defaults_and_keys_are_described(sql_host, postgres):
    postgres.sql(SCHEMA)
    described = describe(sql_host(), "MY_")
    postgres.sql("DROP TABLE my_stock, my_bins, myxother; DROP VIEW my_codes; DROP MATERIALIZED VIEW my_sums")
    assert described["tables"] == {
        "my_bins": ["aisle integer NOT NULL", "shelf integer NOT NULL", "PRIMARY KEY (shelf, aisle)"],
        "my_stock": [
            "id integer NOT NULL GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
            '"Product" integer REFERENCES products(id) ON DELETE CASCADE',
            "aisle integer NOT NULL DEFAULT 1",
            "shelf integer -- From the floor.",
            "code text DEFAULT 'n/a'::text",
            "twice integer GENERATED ALWAYS AS (aisle * 2)",
            "CHECK (aisle > 0)",
            "FOREIGN KEY (shelf, aisle) REFERENCES my_bins(shelf, aisle)",
            "UNIQUE (code)",
        ],
    }
    assert described["views"] == {"my_codes": ["one integer"], "my_sums": ["two integer"]}
    assert described["indexes"] == {
        "my_stock": ["CREATE INDEX by_code ON my_stock USING btree (lower(code)) WHERE shelf > 1"]
    }
    assert described["definitions"] == {
        "my_codes": "CREATE VIEW my_codes AS SELECT 1 AS one;",
        "my_sums": "CREATE MATERIALIZED VIEW my_sums AS SELECT 2 AS two;",
    }


def test_a_table_is_described_whole_or_named_as_omitted(sql_host, postgres):
    columns = ", ".join(f"c{n} int" for n in range(400))
    postgres.sql("SET ROLE tools;" + "".join(f"CREATE TABLE big{n} ({columns});" for n in range(4)))
    described = describe(sql_host(), "big")
    postgres.sql("DROP TABLE big0, big1, big2, big3")
    assert {name: len(lines) for name, lines in described["tables"].items()} == {"big0": 400, "big1": 400}
    assert (described["truncated"], described["omitted"]) == (True, ["big2", "big3"])
