"""Sends a recording's events to a daemon and prints its results.  Usage: package_user.py RAW INPUT OUTPUT

test_programs.py runs it with the last release's Python package, so it may use nothing newer.
"""

import json
import sys

import trackd
from trackd import pixel

recording, input_endpoint, output_endpoint = sys.argv[1:]
events = [event for message in trackd.read_recording(recording) for event in message.events]
with trackd.Subscriber(output_endpoint, timeout_s=120) as results:
    with trackd.Publisher(input_endpoint, timeout_s=120) as raw:
        for event in events:
            sections = (pixel.FED_LIST, pixel.FED_DATA)
            raw.send(event.number, b"".join(trackd.encode_section(s, event.records(s)) for s in sections))
    received = [result for _, result in zip(events, results, strict=False)]
assert (results.lost, results.malformed) == (0, 0)
pt_gev = {e.number: pixel.pt_gev(e.tracks).tolist() for e in received if e.status == trackd.Status.OK}
print(json.dumps({"package": trackd.__file__, "pt_gev": pt_gev}))
