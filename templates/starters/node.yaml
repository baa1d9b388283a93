
inputs:
  - { name: text, type: string, required: true, description: The text to count }
outputs:
  - { name: words, type: integer }

handler:
  node: |
    export default async ({ text }, ctx) => {
      return { words: text.split(/\s+/).filter(Boolean).length };
    };

# docker: { dependencies: [yaml@2] }
# permissions:
#   network: [api.example.com]
#   secrets: [{ name: API_TOKEN, hosts: [api.example.com] }]
#   mounts: [{ source: ., target: /workspace }]

tests:
  - name: counts words
    input: { text: one two three }
    expect: { words: 3 }
