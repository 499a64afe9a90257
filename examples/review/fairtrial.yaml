# From this folder, with no network and no key:
#
#   node setup.mjs demo
#   fairtrial review run --dataset demo/dataset.json --git-url demo --no-judge
#
# Add a judge here, and drop --no-judge, to match findings by their meaning too.
targets:
  patterns:
    command: [node, reviewer.mjs, "{{ base }}", "{{ head }}", "{{ output }}"]
