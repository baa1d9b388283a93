
handler:
  server: { pypi: mcp-server-time, args: [--local-timezone, UTC] }

tests:
  - name: tells the time
    tool: get_current_time
    input: { timezone: Asia/Tokyo }
    expect_contains: "+09:00"
