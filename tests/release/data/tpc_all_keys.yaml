pipeline: tpc
conditions: ""
backend: auto
device: ""
streams: 0
gpu_wait: sleep
busy_poll: false
node_id: 0
cpus: []
slots: []
inputs:
  - endpoint: "tcp://127.0.0.1:5550"
    socket: sub
    bind: false
    max_message_size: 0
    queue_size: 1GiB
    curve:
      secret_key_file: ""
      client_keys_file: ""
      server_key: ""
outputs:
  - endpoint: "tcp://127.0.0.1:5560"
    socket: pub
    bind: true
    overload: auto
    group: ""
    prescale: 1
    hits: false
    errors: false
    queue_size: 1GiB
    curve:
      secret_key_file: ""
      client_keys_file: ""
      server_key: ""
batch:
  events: 0
  size: 512MiB
  timeout_us: 100
  pool: 0
building:
  sources: []
  timeout_ms: 2000
  memory_per_source: 0
runs:
  section_timeout_ms: 5000
  run_timeout_ms: 300000
control:
  socket: ""
  drain_timeout_ms: 30000
faults:
  directory: ""
  quota: 1GiB
  stuck_timeout_ms: 0
http:
  enabled: true
  address: "127.0.0.1"
  port: 0
tpc:
  peak_adc: 3
  dip_adc: 10
  dip_per_255: 76
  q_tot_adc: 5
  single_pad_adc: 0
  single_bin_adc: 0
  noisy_pads:
    window_bins: 4000
    busy_per_mille: 500
    run_bins: 200
    signal_adc: 700
  fragment_bins: 4000
  max_clusters: 16777216
