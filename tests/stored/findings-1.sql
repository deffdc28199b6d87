BEGIN TRANSACTION;
CREATE TABLE diagnoses (patient TEXT PRIMARY KEY, diagnosis TEXT NOT NULL);
INSERT INTO "diagnoses" VALUES('007','covid');
CREATE TABLE findings (
            id TEXT PRIMARY KEY, digest TEXT NOT NULL,
            x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
            path BLOB NOT NULL, frame INTEGER, pixel_mm REAL, hu_black REAL, hu_white REAL,
            patient TEXT NOT NULL, sop_uid TEXT NOT NULL,
            kind TEXT NOT NULL, label TEXT NOT NULL, note TEXT NOT NULL, created REAL NOT NULL, points TEXT NOT NULL
        );
INSERT INTO "findings" VALUES('a','00000000000000000000000000000000',3,4,20,10,X'7363616E732F312E64636D',2,NULL,NULL,NULL,'007','1.2.3','opacity','ground glass','肺
second line',1.0,'');
INSERT INTO "findings" VALUES('b','11111111111111111111111111111111',1,2,7,8,X'7363616E732F322E706E67',NULL,0.5,-1000.0,400.0,'008','','ruler','','',2.0,'1.500 2.000 8.000 9.250');
CREATE INDEX findings_by_digest ON findings (digest);
COMMIT;
PRAGMA user_version = 1;
