# One node of a farm. Four readout sources each send their share of every event, and slots deal the events among the
# nodes. To try it on loopback, with `backend: cpu` if there is no GPU:
#   trackctl tail --pull --endpoint tcp://127.0.0.1:5560
#   trackctl replay RAW --sources 4 --endpoint=tcp://127.0.0.1:555{0,1,2,3}

node_id: 1          # marks this node's results; different on each node
slots: [0]          # this node's share of the events

inputs:
  - endpoint: tcp://127.0.0.1:5550
  - endpoint: tcp://127.0.0.1:5551
  - endpoint: tcp://127.0.0.1:5552
  - endpoint: tcp://127.0.0.1:5553

building:
  sources: [0, 1, 2, 3]
  timeout_ms: 500   # then the event is reconstructed with what came, and flagged incomplete

outputs:
  # To the trigger: nothing is lost, and a slow reader holds up the node.
  - endpoint: tcp://127.0.0.1:5560
    socket: push
    overload: block
  # For data-quality monitors: a sample, with hits and FED errors. A slow reader loses messages and delays nobody.
  - endpoint: tcp://127.0.0.1:5561
    overload: drop
    prescale: 100
    hits: true
    errors: true
    queue_size: 64MiB

backend: cuda

faults:
  quota: 10GiB      # of saved events
