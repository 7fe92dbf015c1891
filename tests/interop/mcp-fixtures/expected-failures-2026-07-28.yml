server:
  # The tool itself must sample. A guest has no way to reach the client's model.
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # The tool itself must ask for input or roots, under keys that the suite sets. The host elicits only approval.
  - input-required-result-basic-elicitation
  - input-required-result-basic-list-roots
  - input-required-result-ignore-extra-params
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-request-state
  # Resources are not advertised.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - sep-2164-resource-not-found
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
  # Prompts are not advertised.
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - input-required-result-non-tool-request
  - caching:sep-2549-prompts-list-caching-hints
  # Completion is not advertised.
  - completion-complete
  # Claude refuses a whole request over a combinator at the root of an input schema, so that one is described.
  - json-schema-2020-12:sep-2106-composition-keywords-preserved
