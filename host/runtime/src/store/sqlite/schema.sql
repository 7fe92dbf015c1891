-- Version 1. Times are milliseconds since 1970.

CREATE TABLE tallies (
    key TEXT PRIMARY KEY,
    level INTEGER NOT NULL,
    at INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tallies_by_expiry ON tallies (expires);

CREATE TABLE entries (
    space TEXT NOT NULL,
    key TEXT NOT NULL,
    cost INTEGER NOT NULL,
    expires INTEGER,
    value BLOB NOT NULL,
    PRIMARY KEY (space, key)
) STRICT;
CREATE INDEX entries_by_expiry ON entries (expires) WHERE expires IS NOT NULL;

-- A running total, so that a write need not add up its space.
CREATE TABLE spaces (space TEXT PRIMARY KEY, used INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO spaces VALUES (new.space, new.cost) ON CONFLICT (space) DO UPDATE SET used = used + new.cost;
END;

CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
    UPDATE spaces SET used = used - old.cost WHERE space = old.space;
    DELETE FROM spaces WHERE space = old.space AND used = 0;
END;
