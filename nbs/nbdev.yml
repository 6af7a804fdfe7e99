project:
  output-dir: _docs

website:
  title: "connsel"
  site-url: "/"
  description: "Which part of the brain predicts an outcome, how well, and whether that could be chance"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
