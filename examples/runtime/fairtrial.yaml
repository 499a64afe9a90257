# fairtrial run examples/runtime/fairtrial.yaml --no-judge --target clerk     passes
# fairtrial run examples/runtime/fairtrial.yaml --no-judge --target broken    fails, and says why
include: ["pack:runtime"]
targets:
  clerk: { module: ./agent.mjs, model: rules-1 }
  broken: { module: ./broken-agent.mjs, model: rules-1 }
