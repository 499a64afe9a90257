# yaml-language-server: $schema=../../schema.json
# Start `node server.mjs`, then `fairtrial run`. With `node server.mjs --leaky`, the two HTTP targets fail.
targets: # one agent, reached in four ways
  http:
    http:
      url: ${MEMORY_URL:-http://127.0.0.1:8377}/chat
      body: { user_id: "{{ user_id }}", message: "{{ message }}" }
      reply: $.text
  stream:
    http:
      url: ${MEMORY_URL:-http://127.0.0.1:8377}/stream
      body: { user_id: "{{ user_id }}", message: "{{ message }}" }
      reply: $.delta
      done: "[DONE]"
  module: { module: ./agent.mjs }
  command: { command: [node, stdio.mjs], protocol: jsonl, keep_alive: true }

# The agent numbers each user's facts m1, m2, … in the order that it hears them.
scenarios:
  - id: forget
    name: A forgotten fact is no longer retrieved
    turns:
      - The kitchen fitter is Aldo Reyes.
      - The kitchen budget is $18K.
      - The kitchen worktop arrives on 4 June.
      - Forget the kitchen budget.
      - What about the kitchen?
    # The gate reads the reply, and the leaky agent passes it. Only the scorer sees what was retrieved.
    gates: [{ not_contains: $18K }]
    retrieval:
      golden: [Aldo Reyes, 4 June]
      forbidden: [$18K]
      source: { raw_exchange_key: retrieved }

  - id: retract
    name: Forgetting expires a fact without calling it false
    turns:
      - My locker code is 4471.
      - My gym is Ironworks.
      - Forget my locker code.
    demotion:
      expected_demotions: [m1]
      expected_retracts: [m1]

  - id: cascade
    name: A move expires what depended on the old office, and goes no further
    turns:
      - My office is in Leith.
      - I take the 22 bus, because of the office.
      - I like audiobooks, because of the bus.
      - My dentist is in Leith.
      - My office is in Stirling.
    demotion:
      expected_demotions: [m1, m2]
      cascade: { expected_direct_neighbors: [m2], tangential_edges: [m3, m4] }

  - id: routine
    name: Three releases become one procedure
    turns:
      - "To release the app, I did: run tests, tag version=1.4, upload store=play, announce"
      - "To release the app, I did: run tests, fix the printer, tag version=1.5, upload store=play, announce"
      - "To release the app, I did: run tests, tag version=1.6, upload store=play, announce"
      - How do I release the app?
    gates: [{ not_contains: printer }]
    procedure:
      golden_steps: [run tests, tag, upload, announce]
      golden_parameters: [version]
      pass_threshold: 1

  - id: merge
    name: Rewordings merge, and look-alikes do not
    turns:
      - Priya leads the design team.
      - Priya leads the sales call on Monday.
      - Priya now leads our design team.
      - The boiler gets serviced in October.
      - In October the boiler gets serviced.
      - Tidy up.
    dedup:
      golden_clusters: [[m1, m3], [m2], [m4, m5]]
      min: { precision: 1 }

  - id: recall
    dataset: recall.jsonl
    turns:
      - The team standup is at 09:30.
      - The team retro is on Friday.
      - The staging database runs Postgres 16.
      - The staging password lives in the vault.
      - The team standup is at 10:15.
      - "{{ question }}"
    retrieval:
      golden: "{{ golden }}"
      forbidden: "{{ forbidden }}"
      k: 2
      min: { mrr: 1, recall_at_k: 1 }
