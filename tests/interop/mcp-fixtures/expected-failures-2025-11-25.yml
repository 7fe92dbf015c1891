server:
  # The tool itself must sample. A guest has no way to reach the client's model.
  - tools-call-sampling
  # The tool itself must ask for input. The host elicits only approval.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # Resources are not advertised.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  # Prompts are not advertised.
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # Completion is not advertised.
  - completion-complete
