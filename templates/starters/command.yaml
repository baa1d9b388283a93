
inputs:
  - { name: text, type: string, required: true, description: The lines to sort }
  - { name: reverse, type: boolean, description: Sort from last to first }

handler:
  command:
    argv: [sort, { if: reverse, args: [-r] }]
    stdin: "{{text}}"

# docker: { packages: [ripgrep] }
# permissions: { mounts: [{ source: ., target: /workspace }] }

tests:
  - name: sorts in reverse
    input: { text: "a\nc\nb", reverse: true }
    expect_contains: "c\nb\na"
