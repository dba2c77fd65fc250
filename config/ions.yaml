# Ion collisions. All their tracks start at one z, so the vertex says nothing about which three-hit tracks are real.
# These settings give up some efficiency for fewer fakes. docs/physics.md has the figures.

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: /etc/trackd/conditions

pixel:
  triplets: {max_tight_score: -2}
  quadruplets: {max_tight_score: -2}
