-- Added to version 1 as a store opens. Each table has one row, on a page of its own. See mixed.rs.

DROP TABLE IF EXISTS last_write;
DROP TABLE IF EXISTS last_log_a;
DROP TABLE IF EXISTS last_log_b;

CREATE TABLE last_write (log INTEGER NOT NULL, count INTEGER NOT NULL) STRICT;
CREATE TABLE last_log_a (log INTEGER NOT NULL, previous INTEGER) STRICT;
CREATE TABLE last_log_b (log INTEGER NOT NULL, previous INTEGER) STRICT;

INSERT INTO last_log_a VALUES (random(), NULL);
INSERT INTO last_log_b SELECT random(), log FROM last_log_a;
INSERT INTO last_write SELECT log, 0 FROM last_log_b;
