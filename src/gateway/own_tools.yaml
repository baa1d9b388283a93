# The gateway's own tools, as `tools/list` shows them.
- name: smith_find
  description: >-
    Finds tools in the project's catalog and among the built-in ones. With `query`, searches their operations by meaning,
    and gives the first hit's inputs.
    With `name` and `tool`, shows that operation's whole schema. With `name` alone, shows that tool's operations, spec, files,
    last failed draft and recent stderr. With none, returns the reference for writing a spec.
  annotations: { readOnlyHint: true, openWorldHint: false }
  inputSchema:
    type: object
    properties:
      query: { type: string, description: "What the tool should do, in a few words" }
      name: { type: string, description: A catalog tool's name }
      tool: { type: string, description: One of its operations }
      topic: { type: string, description: "A page of the manual, as the reference names it" }
      offset: { type: integer, minimum: 0, description: "Where to go on in a long list of its operations" }

- name: smith_exec
  description: >-
    Runs code once, in a sandbox with Python, Node and sh. A script's stdout is the result. Code that defines a handler,
    `export default async (args, ctx) =>` or `def handle(args, ctx)`, gives what that returns. With no permissions or dependencies,
    a handler may call any catalog tool, as `await ctx.call("NAME/OPERATION", args)`. It has no files, network or secrets unless
    `permissions` ask: {"project": "read"} reads the project, and runs there. smith_create {run} keeps it as a tool.
  inputSchema:
    type: object
    properties:
      language: { type: string, enum: [node, python, shell] }
      code: { type: string }
      arguments:
        description: "A handler's args. A script gets an object as environment variables, and a list as its command line"
        anyOf: [{ type: object }, { type: array, items: { type: string } }]
      dependencies: { type: array, items: { type: string }, description: "From npm for node, else from PyPI; or npm:X, pypi:X, apt:X" }
      permissions:
        type: object
        description: "As in a spec: project read|write, mounts [{source, write}], network [HOST], secrets [{name, hosts}], tools [NAME]"
    required: [language, code]
- name: smith_create
  description: >-
    Builds, tests and registers a tool, which is then callable at once. Give `spec` for a new or changed tool,
    `name` for a built-in or catalog one, or `run`, `name` and `description` to keep a run of smith_exec. A failure gives the line, the expected and actual values or the build log,
    and leaves the last good tool in place.
  annotations: { destructiveHint: false, idempotentHint: true }
  inputSchema:
    type: object
    properties:
      spec: { type: string, description: "The spec as YAML text. smith_find {} gives the reference" }
      name: { type: string, description: "A built-in or catalog tool, if there is no `spec`. With `run`, the new tool's name" }
      run: { type: string, description: "The ID of one of your runs, or `last`. The run becomes the tool's test" }
      description: { type: string, description: "With `run`, what the tool does" }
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
      background: { type: boolean, description: "Answers at once with the ID of a job, whose result smith_read gives" }
    required: [name]

- name: smith_read
  description: >-
    Waits for a job, which is a call that was answered before it had ended, and gives its result or its output so far.
    Or reads on in a large result that was answered only in part, or searches it.
  annotations: { readOnlyHint: true, openWorldHint: false }
  inputSchema:
    type: object
    properties:
      id: { type: string, description: As that answer gave it }
      cancel: { type: boolean, description: Stops the job }
      offset: { type: integer, minimum: 0, description: "Where to start, in bytes" }
      grep: { type: string, description: "A regular expression: gives only the lines that match, each after its offset" }
    required: [id]
