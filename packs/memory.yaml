# Every memory scenario: 31 judged conversations with your agent, and 14 that grade recorded payloads.
include: ["pack:memory-sessions", "pack:memory-retrieval", "pack:memory-consolidation"]
