
inputs:
  - { name: text, type: string, required: true, description: The text to count }
outputs:
  - { name: words, type: integer }

handler:
  python: |
    def handle(args, ctx):
        return {"words": len(args["text"].split())}

# docker: { dependencies: [pyyaml] }
# permissions:
#   network: [api.example.com]
#   secrets: [{ name: API_TOKEN, hosts: [api.example.com] }]
#   mounts: [{ source: ., target: /workspace }]

tests:
  - name: counts words
    input: { text: one two three }
    expect: { words: 3 }
