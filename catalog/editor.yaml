name: editor
description: Evaluates Lisp in the user's running Emacs, and reads its buffers, messages and documentation
instructions: >-
  This is the Emacs that the user is working in. To develop a package: edit its file, eval the changed definitions, run them, then look at
  buffer_text and messages. Nothing can stop a loop that never ends, so try risky code in small steps.

stateful: true
handler:
  node: { file: emacs.mjs }
include: [operations.el]

permissions:
  sockets:
    - source: [$EMACS_SOCKET_NAME, $XDG_RUNTIME_DIR/emacs/server, $TMPDIR/emacs$UID/server, /tmp/emacs$UID/server]
      target: /run/emacs/server
      purpose: Runs Lisp in your Emacs, which can read your files and start programs

annotations: { readOnlyHint: true }
tools:
  - name: eval
    description: Evaluates Emacs Lisp forms, and returns the last one's value and any messages
    annotations: { destructiveHint: true, openWorldHint: true }
    inputs:
      - { name: code, type: string, required: true, description: One or more forms }
      - &buffer { name: buffer, type: string, description: "A buffer's name. By default, the one in the selected window" }
  - name: buffer_text
    description: Returns a buffer's text, with its file, major mode, point and modified flag
    inputs:
      - *buffer
      - { name: start_line, type: integer, minimum: 1 }
      - { name: end_line, type: integer, minimum: 1, description: The last line to return }
      - { name: faces, type: boolean, description: "Also return the spans that have a face, from text properties and overlays, as buffer positions" }
  - name: list_buffers
    description: Lists the open buffers, with their modes and files
  - name: messages
    description: Returns the last lines of *Messages*, where errors from hooks and timers end up
    inputs: [{ name: lines, type: integer, minimum: 1, default: 50 }]
  - name: describe
    description: Returns the documentation of a function, command, variable or option
    inputs: [{ name: name, type: string, required: true }]
  - name: apropos
    description: Searches the names and the first documentation lines of functions and variables
    inputs:
      - { name: query, type: string, required: true, description: Words that must all occur }
      - { name: limit, type: integer, minimum: 1, maximum: 500, default: 50 }

# These check the protocol against a canned Emacs, whose reply comes in two parts and has escapes.
tests:
  - tool: eval
    sockets: &emacs
      /run/emacs/server: |
        -emacs-pid 1
        -print "{\"value\":\"a&_&&&_b\",
        -print-nonl \"messages\":[]}"&n
    input: { code: (+ 1 2) }
    expect: &reply { value: a & b, messages: [] }
  - { tool: buffer_text, sockets: *emacs, expect: *reply }
  - { tool: list_buffers, sockets: *emacs, expect: *reply }
  - { tool: messages, sockets: *emacs, expect: *reply }
  - { tool: describe, sockets: *emacs, input: { name: car }, expect: *reply }
  - { tool: apropos, sockets: *emacs, input: { query: car }, expect: *reply }
  - { name: says how to start the server, tool: messages, expect_error: server-start }

tags: [emacs, elisp, editor, buffer]
capabilities:
  - evaluate Emacs Lisp in the running editor, and redefine a function without a restart
  - read the text, faces, selected region or major and minor modes of the current or scratch buffer
  - list the open, modified or unsaved buffers in Emacs
  - show recent Emacs messages and errors from the echo area
  - look up or search the documentation, value or key binding of an Emacs function, command or variable
  - describe a function or variable
  - develop and debug an Emacs package in a live session
