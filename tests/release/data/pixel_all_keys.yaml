pipeline: pixel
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
  size: 0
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
pixel:
  min_quality: tight
  min_hits: 3
  unpacking:
    check_crc: false
    drop_bad_rocs: true
  layer_1:
    electrons_per_vcal: 50
    offset_electrons: -670
    cluster_cut_electrons: 2000
  other_layers:
    electrons_per_vcal: 47
    offset_electrons: -60
    cluster_cut_electrons: 4000
  doublets:
    max_z0_cm: 12
    min_pt_gev: 0.45
    layer_pairs:
      - {inner: B1, outer: B2, max_dphi_rad: 0.055, min_inner_z_cm: -20, max_inner_z_cm: 20, max_dr_cm: 20, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 14, starts_tracks: true}
      - {inner: B1, outer: B3, max_dphi_rad: 0.055, min_inner_z_cm: -20, max_inner_z_cm: 20, max_dr_cm: 20, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 8, starts_tracks: true}
      - {inner: B2, outer: B3, max_dphi_rad: 0.055, min_inner_z_cm: -22, max_inner_z_cm: 22, max_dr_cm: 20, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 10, starts_tracks: true}
      - {inner: B2, outer: B4, max_dphi_rad: 0.062, min_inner_z_cm: -22, max_inner_z_cm: 22, max_dr_cm: 20, min_inner_size: 0, max_size_change: 1023, max_size_error: 18, max_outer_size_deficit: 6, starts_tracks: true}
      - {inner: B3, outer: B4, max_dphi_rad: 0.07, min_inner_z_cm: -24, max_inner_z_cm: 24, max_dr_cm: 20, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 10, starts_tracks: false}
      - {inner: B1, outer: D1+, max_dphi_rad: 0.07, min_inner_z_cm: 0, max_inner_z_cm: 30, max_dr_cm: 11, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D1-, max_dphi_rad: 0.07, min_inner_z_cm: -30, max_inner_z_cm: 0, max_dr_cm: 11, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D2+, max_dphi_rad: 0.05, min_inner_z_cm: 0, max_inner_z_cm: 30, max_dr_cm: 9, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D2-, max_dphi_rad: 0.05, min_inner_z_cm: -30, max_inner_z_cm: 0, max_dr_cm: 9, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D1+, max_dphi_rad: 0.07, min_inner_z_cm: 5, max_inner_z_cm: 30, max_dr_cm: 10, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D1-, max_dphi_rad: 0.07, min_inner_z_cm: -30, max_inner_z_cm: -5, max_dr_cm: 10, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2+, max_dphi_rad: 0.05, min_inner_z_cm: 12, max_inner_z_cm: 30, max_dr_cm: 8, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2-, max_dphi_rad: 0.05, min_inner_z_cm: -30, max_inner_z_cm: -12, max_dr_cm: 8, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B3, outer: D1+, max_dphi_rad: 0.06, min_inner_z_cm: 15, max_inner_z_cm: 30, max_dr_cm: 6, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: D1-, max_dphi_rad: 0.06, min_inner_z_cm: -30, max_inner_z_cm: -15, max_dr_cm: 6, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1+, outer: D2+, max_dphi_rad: 0.05, min_inner_z_cm: -70, max_inner_z_cm: 70, max_dr_cm: 5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1-, outer: D2-, max_dphi_rad: 0.05, min_inner_z_cm: -70, max_inner_z_cm: 70, max_dr_cm: 5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1+, outer: D3+, max_dphi_rad: 0.05, min_inner_z_cm: -70, max_inner_z_cm: 70, max_dr_cm: 9, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1-, outer: D3-, max_dphi_rad: 0.05, min_inner_z_cm: -70, max_inner_z_cm: 70, max_dr_cm: 9, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D2+, outer: D3+, max_dphi_rad: 0.05, min_inner_z_cm: -70, max_inner_z_cm: 70, max_dr_cm: 5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D2-, outer: D3-, max_dphi_rad: 0.05, min_inner_z_cm: -70, max_inner_z_cm: 70, max_dr_cm: 5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
  links:
    max_kink_barrel_rad: 0.002222
    max_kink_disk_rad: 0.003333
    min_pt_gev: 0.35
    max_tip_layer_1_cm: 0.15
    max_tip_cm: 0.25
    fishbone: true
  fit:
    barrel_radiation_lengths: 0.018
    disk_radiation_lengths: 0.028
    beam_pipe_radiation_lengths: 0.0023
    extra_error_x_cm: 0.0009
    extra_error_y_cm: 0.0012
    extra_error_per_length: 0.02
  triplets:
    min_pt_gev: 0.45
    max_tip_cm: 0.3
    max_zip_cm: 12
    max_chi2_per_dof: 30
    max_tight_score: 0.3
    max_tight_tip_sigmas: 5
    max_shared_hits: 1
  quadruplets:
    min_pt_gev: 0.3
    max_tip_cm: 0.5
    max_zip_cm: 12
    max_chi2_per_dof: 30
    max_tight_score: 3
    max_tight_tip_sigmas: 1000
    max_shared_hits: 1
  vertices:
    min_pt_gev: 0.3
    max_tip_sigmas: 4
    min_separation: 3
    max_error_cm: 0.03
    max_track_sigmas: 4
    min_tracks: 2
  limits:
    words: 1048576
    hits: 262144
    tracking_hits: 98304
    neighbours: 4096
    hit_triples: 2000000000
    links: 1048576
    links_per_hit: 1024
    ntuplets: 1048576
    candidates: 262144
