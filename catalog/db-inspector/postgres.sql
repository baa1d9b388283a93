-- One row for each column, in the same shape as sqlite.sql.
SELECT
  t.oid::regclass::text,
  CASE WHEN t.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
  c.attname,
  format_type(c.atttypid, c.atttypmod),
  NOT c.attnotnull,
  (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = t.oid AND adnum = c.attnum),
  EXISTS (SELECT FROM pg_constraint WHERE conrelid = t.oid AND contype = 'p' AND c.attnum = ANY (conkey)),
  (
    SELECT min(confrelid::regclass::text || '.' || target.attname)
    FROM pg_constraint JOIN pg_attribute target ON target.attrelid = confrelid
    WHERE conrelid = t.oid AND target.attnum = confkey[array_position(conkey, c.attnum)]
  ),
  (SELECT string_agg(pg_get_indexdef(indexrelid), chr(31)) FROM pg_index WHERE indrelid = t.oid)
FROM pg_class t
JOIN pg_namespace n ON n.oid = t.relnamespace
JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
WHERE t.relkind IN ('r', 'p', 'f', 'v', 'm') AND n.nspname !~ '^(pg_|information_schema$)'
ORDER BY 1, c.attnum
