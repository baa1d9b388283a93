name: html-to-markdown
version: "1.0.0"
description: Converts HTML to Markdown
annotations: { readOnlyHint: true }

inputs:
  - { name: html, type: string, required: true, description: A whole page or a fragment }

handler:
  node: |
    import { gfm } from "@joplin/turndown-plugin-gfm";
    import Turndown from "turndown";

    const converter = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
      .use(gfm)
      .remove(["title", "script", "style", "noscript", "template"]);

    export default ({ html }) => converter.turndown(html);

docker:
  dependencies: [turndown@7, "@joplin/turndown-plugin-gfm@1"]

tests:
  - name: converts headings, emphasis and links
    input: { html: '<h1>Café</h1><p><b>Open</b> &amp; <a href="/menu">serving</a></p>' }
    expect_contains: "# Café\n\n**Open** & [serving](/menu)"
  - name: fences code
    input: { html: '<pre><code class="language-js">a &lt; b</code></pre>' }
    expect_contains: "```js\na < b\n```"
  - name: converts tables
    input: { html: <table><tr><th>Name</th></tr><tr><td>Ada</td></tr></table> }
    expect_contains: ["| Name |", "| Ada |"]
  - name: drops scripts and styles
    input: { html: "<p>one</p><script>track()</script><style>p {}</style><p>two</p>" }
    expect_contains: "one\n\ntwo"

tags: [html, markdown, convert]
capabilities:
  - convert HTML to Markdown
  - turn the source of a saved web page, blog post or article into clean, readable Markdown text
  - strip tags, scripts and styles from HTML
  - migrate exported HTML markup to GitHub-flavored Markdown with its headings, tables, lists and links
