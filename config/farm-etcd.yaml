# One node of a farm that loses nothing when a node dies. It needs an etcd; docs/farm.md has the commands.

node_id: 1          # different on each node; all else may be the same
delivery: confirmed
farm:
  etcd: ['http://127.0.0.1:2379']
  name: hlt
  slots: 12         # as many as the sources deal their events over

inputs:
  - endpoint: tcp://127.0.0.1:5550
  - endpoint: tcp://127.0.0.1:5551
building:
  sources: [0, 1]

outputs:
  - endpoint: tcp://127.0.0.1:5560
    bind: false     # the reader binds, and so need not know the nodes
