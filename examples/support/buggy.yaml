# yaml-language-server: $schema=../../schema.json
# The same scenarios, with a second target that has a bug:
#   fairtrial run examples/support/buggy.yaml
include: [fairtrial.yaml]

targets:
  buggy: { module: ./buggy-agent.mjs }
