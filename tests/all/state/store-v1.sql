-- A store's file in format 1. Never edit it: every later release must open it.
PRAGMA application_id = 1952671084;
PRAGMA user_version = 1;

CREATE TABLE tallies (
    key TEXT PRIMARY KEY,
    level INTEGER NOT NULL,
    at INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
-- One call of each, on 2200-01-01, so that neither count has lapsed.
INSERT INTO tallies VALUES ('quota:86400:tool:forget', 86400000, 7258118400000, 7258204800000);
INSERT INTO tallies VALUES ('rate:60:caller:bob', 60000, 7258118400000, 7258118460000);

CREATE TABLE entries (
    space TEXT NOT NULL,
    key TEXT NOT NULL,
    cost INTEGER NOT NULL,
    expires INTEGER,
    value BLOB NOT NULL,
    PRIMARY KEY (space, key)
) STRICT;
INSERT INTO entries VALUES ('6:memory', 'city', 42, NULL, CAST('"Lyon"' AS BLOB));
INSERT INTO entries VALUES ('6:memory', 'gone', 41, 1700000000000, CAST('"old"' AS BLOB));
INSERT INTO entries VALUES ('6:memory:ann', 'city', 42, 7258118400000, CAST('"Oslo"' AS BLOB));

CREATE TABLE spaces (space TEXT PRIMARY KEY, used INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO spaces VALUES ('6:memory', 83);
INSERT INTO spaces VALUES ('6:memory:ann', 42);

CREATE INDEX tallies_by_expiry ON tallies (expires);
CREATE INDEX entries_by_expiry ON entries (expires) WHERE expires IS NOT NULL;

CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO spaces VALUES (new.space, new.cost) ON CONFLICT (space) DO UPDATE SET used = used + new.cost;
END;

CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
    UPDATE spaces SET used = used - old.cost WHERE space = old.space;
    DELETE FROM spaces WHERE space = old.space AND used = 0;
END;
