-- One row for each column, in the same shape as postgres.sql.
SELECT
  t.name, t.type, c.name, c.type, NOT c."notnull", c.dflt_value, c.pk,
  (SELECT k."table" || coalesce('.' || k."to", '') FROM pragma_foreign_key_list(t.name) k WHERE k."from" = c.name),
  (SELECT group_concat(i.sql, char(31)) FROM sqlite_master i WHERE i.type = 'index' AND i.tbl_name = t.name)
FROM sqlite_master t, pragma_table_xinfo(t.name) c
WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' AND c.hidden <> 1
ORDER BY t.name, c.cid
