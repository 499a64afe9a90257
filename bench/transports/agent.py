"""An agent that only echoes. Run as a script, it is the floor's bare loop over JSON lines."""

import json
import sys


def reply(message):
    return message


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"text": reply(json.loads(line)["message"])}), flush=True)
