annotations: { readOnlyHint: true }
inputs:
  - { name: customer, type: string, required: true, description: "The customer's name" }
handler:
  sql:
    database: shop.db # or such as postgresql://reader@localhost:5432/shop, with the second `permissions`
    query: SELECT id, total FROM orders WHERE customer = :customer ORDER BY id
permissions: { mounts: [{ source: ., target: /workspace }] }
# permissions: { network: ["localhost:5432"], secrets: [PGPASSWORD] }
tests:
  - sql: CREATE TABLE orders (id, customer, total); INSERT INTO orders VALUES (1, 'O''Neil', 30), (2, 'Ada', 5)
    input: { customer: O'Neil }
    expect: { rows: [{ id: 1, total: 30 }] }
