# Only tracks of four hits or more: almost no fakes, but a particle that misses one layer is lost.
# docs/physics.md has the figures.

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: /etc/trackd/conditions

pixel:
  min_hits: 4
