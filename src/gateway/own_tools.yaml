# The gateway's own tools, as `tools/list` shows them.
- name: smith_find
  description: >-
    Finds tools in the project's catalog and among the built-in ones. With `query`, searches their operations by meaning.
    With `name` and `tool`, shows that operation's inputs. With `name` alone, shows that tool's operations, spec, files,
    last failed draft and recent stderr. With none, returns the reference for writing a spec.
  annotations: { readOnlyHint: true, openWorldHint: false }
  inputSchema:
    type: object
    properties:
      query: { type: string, description: "What the tool should do, in a few words" }
      name: { type: string, description: A catalog tool's name }
      tool: { type: string, description: One of its operations }
      offset: { type: integer, minimum: 0, description: "Where to go on in a long list of its operations" }

- name: smith_create
  description: >-
    Builds, tests and registers a tool, which is then callable at once. Give `spec` for a new or changed tool,
    or `name` for a built-in or catalog one. A failure gives the line, the expected and actual values or the build log,
    and leaves the last good tool in place.
  annotations: { destructiveHint: false, idempotentHint: true }
  inputSchema:
    type: object
    properties:
      spec: { type: string, description: "The spec as YAML text. smith_find {} gives the reference" }
      name: { type: string, description: "A built-in or catalog tool, if there is no `spec`" }
      files:
        type: object
        description: 'The files that the spec names, by path: text, or {"base64": "…"}'
        additionalProperties: { anyOf: [{ type: string }, { type: object }] }

- name: smith_call
  description: Calls any tool of the catalog, whether or not it is listed.
  inputSchema:
    type: object
    properties:
      name: { type: string, description: The catalog tool's name }
      tool: { type: string, description: "Which of its operations, if it has several" }
      arguments: { type: object, description: The operation's arguments }
    required: [name]

- name: smith_read
  description: Reads on in a large result that was answered only in part, or searches it.
  annotations: { readOnlyHint: true, openWorldHint: false }
  inputSchema:
    type: object
    properties:
      id: { type: string, description: As that answer gave it }
      offset: { type: integer, minimum: 0, description: "Where to start, in bytes" }
      grep: { type: string, description: "A regular expression: gives only the lines that match, each after its offset" }
    required: [id]
