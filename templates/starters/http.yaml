
inputs:
  - { name: id, type: string, required: true, description: The item's id }

handler:
  http:
    method: GET
    url: "{{env.API}}/items/{{id}}"
    headers: { authorization: "Bearer {{env.API_TOKEN}}" }

env: { API: "https://api.example.com" }
permissions:
  network: [api.example.com]
  secrets: [{ name: API_TOKEN, hosts: [api.example.com] }] # smith adds the value, and the tool never sees it

tests:
  - name: reads an item
    env: { API: "{{mock}}", API_TOKEN: test-token }
    mock:
      GET /items/7:
        request: { headers: { authorization: Bearer test-token } }
        json: { id: "7", title: Example }
    input: { id: "7" }
    expect: { title: Example }
