BEGIN TRANSACTION;
CREATE TABLE diagnoses (patient TEXT PRIMARY KEY, diagnosis TEXT NOT NULL);
CREATE TABLE findings (
            id TEXT PRIMARY KEY, digest TEXT NOT NULL,
            x INTEGER NOT NULL, y INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
            path BLOB NOT NULL, frame INTEGER, pixel_mm REAL, hu_black REAL, hu_white REAL,
            patient TEXT NOT NULL, sop_uid TEXT NOT NULL,
            kind TEXT NOT NULL, label TEXT NOT NULL, note TEXT NOT NULL, created REAL NOT NULL, points TEXT NOT NULL
        , mask TEXT NOT NULL DEFAULT '', method TEXT NOT NULL DEFAULT 'network', confirmed BLOB, link TEXT NOT NULL DEFAULT '', risk TEXT, lobe TEXT NOT NULL DEFAULT '');
INSERT INTO "findings" VALUES('7f91c58209664a70a7fb2f34e4d65723','7674e5bf42815b9b0c167bc3859c4af2',3,4,20,10,X'757375616C2F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.0.0','opacity','usual','slice 0',1.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('8b5eeac98e4e4130aea399c2c13c8767','80c8b17184b7036fa526a48c1cd27ae8',4,4,20,10,X'757375616C2F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.0.1','opacity','usual','slice 1',2.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('27d539df65c840ac80e9333f4c4f9c29','69d604ea88d567276f1ec31607d53c15',3,4,20,10,X'6C6F776573742F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.1.0','opacity','lowest','slice 0',3.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('84cbc752f5ae44678eb01a086daacd5f','2410e307f97b46545f83d71f377ade1c',4,4,20,10,X'6C6F776573742F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.1.1','opacity','lowest','slice 1',4.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('88813a8cd91642d89f3f7470d9b3d6e2','9285a06b9878137905b2ec27d1b61fe5',3,4,20,10,X'686967686573742F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.2.0','opacity','highest','slice 0',5.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('326099c3decd4c73b64a7c3f6a82decd','a495456c0129a74084a14a6d3f6b7128',4,4,20,10,X'686967686573742F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.2.1','opacity','highest','slice 1',6.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('cb2a1a3bbcf749b791f33779d98f3d9f','f52d92f54ee593f1507fff3022d911d0',3,4,20,10,X'6672616374696F6E732F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.3.0','opacity','fractions','slice 0',7.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('c5e072b6fa09488baff3d7f740905af6','9f2e048161aa97e990ee0bfa5d35c118',4,4,20,10,X'6672616374696F6E732F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.3.1','opacity','fractions','slice 1',8.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('58bb0db0a4ed4f6fb2c998cef50c8808','3c33ff986cb9c75556b4df79a1fb0b6b',3,4,20,10,X'72657363616C65642074776963652F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.4.0','opacity','rescaled twice','slice 0',9.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('d4b5373e3c7e4d60860605452b7b7301','06e24b281255f1a133405cce9be6eb68',4,4,20,10,X'72657363616C65642074776963652F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.4.1','opacity','rescaled twice','slice 1',10.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('3da625357eea48288306671485c10fd8','885461cf37b690dcdd3bdefef16d4c5f',3,4,20,10,X'706C616365642074776963652F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.5.0','opacity','placed twice','slice 0',11.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('877347a123ba4bbf982e465ec2355eca','3deb8813ed9d76b81ff2da2a99c7d375',4,4,20,10,X'706C616365642074776963652F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.5.1','opacity','placed twice','slice 1',12.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('339ab8c3cac64b9a9492d9208db4fc31','4af138fd421bb7768599ff903523baf4',3,4,20,10,X'6465666C617465642F302E64636D',NULL,NULL,NULL,NULL,'007','1.2.6.0','opacity','deflated','slice 0',13.0,'','','network',NULL,'',NULL,'');
INSERT INTO "findings" VALUES('1467a9a95c6545f2b883917f9207e8fa','65a84f4880d48fef1408cf6cd539327f',4,4,20,10,X'6465666C617465642F312E64636D',NULL,NULL,NULL,NULL,'007','1.2.6.1','opacity','deflated','slice 1',14.0,'','','network',NULL,'',NULL,'');
CREATE INDEX findings_by_digest ON findings (digest);
CREATE INDEX findings_by_link ON findings (link);
COMMIT;
PRAGMA user_version = 2;
