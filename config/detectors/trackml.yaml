# Made by: trackctl tune --conditions trackml --particles 9500 --config simulated.yaml --max-tip 0.6 --fake-cost 0.4 --data event000001000-hits.csv.gz --out trackml.yaml
# In the given events, which were used for tuning (1, of 63231 hits each):
#   efficiency above 0.5 GeV: 99.7% of 3573 particles that cross three layers
#   efficiency above 0.9 GeV: 99.9% of 1429 particles that cross three layers
#   fakes: 1.1% of all tracks, 0.6% above 0.9 GeV; duplicates: 0.00%

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: trackml    # the description is not part of trackd: see docs/detectors.md
pixel:
  other_layers:
    cluster_cut_electrons: 2270
  clusters:
    barrel_active_share: 0.5
  doublets:
    max_z0_cm: 21
    min_pt_gev: 0.267
    layer_pairs:
      - {inner: B1, outer: B2, max_dphi_rad: 0.0592, min_inner_z_cm: -50, max_inner_z_cm: 50, max_dr_cm: 4.48, min_inner_size: 0, max_size_change: 1023, max_size_error: 65, max_outer_size_deficit: 39, starts_tracks: true}
      - {inner: B1, outer: B3, max_dphi_rad: 0.0923, min_inner_z_cm: -21, max_inner_z_cm: 20, max_dr_cm: 9.78, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D1+, max_dphi_rad: 0.0552, min_inner_z_cm: 7, max_inner_z_cm: 52, max_dr_cm: 10.6, min_inner_size: 0, max_size_change: 1023, max_size_error: 204, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D1-, max_dphi_rad: 0.061, min_inner_z_cm: -52, max_inner_z_cm: -7, max_dr_cm: 11.8, min_inner_size: 0, max_size_change: 1023, max_size_error: 204, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: B3, max_dphi_rad: 0.0378, min_inner_z_cm: -50, max_inner_z_cm: 50, max_dr_cm: 4.89, min_inner_size: 0, max_size_change: 1023, max_size_error: 29, max_outer_size_deficit: 15, starts_tracks: true}
      - {inner: B2, outer: B4, max_dphi_rad: 0.0759, min_inner_z_cm: -34, max_inner_z_cm: 30, max_dr_cm: 11.7, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B2, outer: D1+, max_dphi_rad: 0.0508, min_inner_z_cm: 22, max_inner_z_cm: 52, max_dr_cm: 10.8, min_inner_size: 0, max_size_change: 1023, max_size_error: 95, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2+, max_dphi_rad: 0.0593, min_inner_z_cm: 26, max_inner_z_cm: 52, max_dr_cm: 11.2, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B2, outer: D1-, max_dphi_rad: 0.0528, min_inner_z_cm: -52, max_inner_z_cm: -21, max_dr_cm: 11.1, min_inner_size: 0, max_size_change: 1023, max_size_error: 88, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2-, max_dphi_rad: 0.06, min_inner_z_cm: -55, max_inner_z_cm: -28, max_dr_cm: 9.85, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: B4, max_dphi_rad: 0.0407, min_inner_z_cm: -50, max_inner_z_cm: 51, max_dr_cm: 6.19, min_inner_size: 0, max_size_change: 1023, max_size_error: 21, max_outer_size_deficit: 14, starts_tracks: false}
      - {inner: B3, outer: D1+, max_dphi_rad: 0.0411, min_inner_z_cm: 32, max_inner_z_cm: 52, max_dr_cm: 6.55, min_inner_size: 0, max_size_change: 1023, max_size_error: 56, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B3, outer: D1-, max_dphi_rad: 0.0417, min_inner_z_cm: -52, max_inner_z_cm: -32, max_dr_cm: 6.63, min_inner_size: 0, max_size_change: 1023, max_size_error: 28, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1+, outer: D2+, max_dphi_rad: 0.0185, min_inner_z_cm: 58, max_inner_z_cm: 62, max_dr_cm: 5.35, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D2+, outer: D3+, max_dphi_rad: 0.0179, min_inner_z_cm: 68, max_inner_z_cm: 72, max_dr_cm: 4.22, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D3+, outer: D4+, max_dphi_rad: 0.0175, min_inner_z_cm: 80, max_inner_z_cm: 84, max_dr_cm: 5.11, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D4+, outer: D5+, max_dphi_rad: 0.0176, min_inner_z_cm: 94, max_inner_z_cm: 98, max_dr_cm: 4.84, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D5+, outer: D6+, max_dphi_rad: 0.0292, min_inner_z_cm: 108, max_inner_z_cm: 112, max_dr_cm: 6.8, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D6+, outer: D7+, max_dphi_rad: 0.0245, min_inner_z_cm: 128, max_inner_z_cm: 132, max_dr_cm: 6.43, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1-, outer: D2-, max_dphi_rad: 0.0183, min_inner_z_cm: -62, max_inner_z_cm: -58, max_dr_cm: 5.78, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D2-, outer: D3-, max_dphi_rad: 0.0171, min_inner_z_cm: -72, max_inner_z_cm: -68, max_dr_cm: 4.5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D3-, outer: D4-, max_dphi_rad: 0.0191, min_inner_z_cm: -84, max_inner_z_cm: -80, max_dr_cm: 5.03, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D4-, outer: D5-, max_dphi_rad: 0.0157, min_inner_z_cm: -98, max_inner_z_cm: -94, max_dr_cm: 4.6, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D5-, outer: D6-, max_dphi_rad: 0.0245, min_inner_z_cm: -112, max_inner_z_cm: -108, max_dr_cm: 10.5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D6-, outer: D7-, max_dphi_rad: 0.0174, min_inner_z_cm: -132, max_inner_z_cm: -128, max_dr_cm: 10.9, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
  links:
    max_kink_barrel_rad: 0.00332
    max_kink_disk_rad: 0.00428
    min_pt_gev: 0.24
    max_tip_layer_1_cm: 0.1
    max_tip_cm: 0.6
  fit:
    barrel_radiation_lengths: 0.00667
    disk_radiation_lengths: 0.0251
    extra_error_x_cm: 0.000852
    extra_error_y_cm: 0.000111
    extra_error_per_length: 0.00263
    hit_error_scale: 0.8
    electrons_per_cm: 756000
  following:
    mode: always
    seed_weights:
      constant: 3.63
      layers: 6.53
      chi2: 0.11
      log_chi2: 1.6
      window: 0.94
      hit_density: 0.41
      event_hits: -0.01
      innermost: -1.74
      barrels: -0.58
      slope: 1.07
      first_radius: -0.36
      last_radius: 0.2
      zip: 0
      inverse_pt: -0.68
      log_inverse_pt: 0.58
      tip: 0.3
      log_tip: 1.06
      tip_error: -0.47
      inner_holes: 0
      middle_holes: 1.54
      outer_holes: 1.41
      overlap_hits: 0
      overlap_fit: 0
      clusters: -1.45
      raised_charge: 1.43
      high_charge: 0
      low_charge: 0
      length: -0.34
      short_x: 0.13
      long_x: 0.13
      short_y: 0.7
      long_y: 0.22
      excess_y: 0.04
      edges: 0.76
      merged: 3.28
      least_charge: -3.33
      no_collision: 0
      shared_hits: 0
  triplets:
    min_pt_gev: 0.216
    max_tip_cm: 0.9
    max_zip_cm: 21
    max_tight_score: 1.83
    max_tight_tip_sigmas: 1000
    weights:
      constant: -8.18
      layers: 0
      chi2: 0.26
      log_chi2: 1.65
      window: 0.8
      hit_density: 0.74
      event_hits: -0.01
      innermost: -0.54
      barrels: -0.43
      slope: 0.53
      first_radius: -0.1
      last_radius: 0.02
      zip: 0
      inverse_pt: 0.35
      log_inverse_pt: -0.95
      tip: 0.29
      log_tip: 0.35
      tip_error: -0.22
      inner_holes: 3.05
      middle_holes: 4.93
      outer_holes: 3.57
      overlap_hits: -0.22
      overlap_fit: 0.46
      clusters: -2.1
      raised_charge: 2.44
      high_charge: 0
      low_charge: 0
      length: -0.53
      short_x: 0.7
      long_x: 0.25
      short_y: 0.89
      long_y: 0.25
      excess_y: 0.11
      edges: 3
      merged: 5.48
      least_charge: -3.7
      no_collision: 1.71
      shared_hits: 7.82
    network: []
  quadruplets:
    min_pt_gev: 0.216
    max_tip_cm: 0.9
    max_zip_cm: 21
    max_tight_score: 1.83
    weights:
      constant: -5.21
      layers: 6.25
      chi2: 0.11
      log_chi2: 1.33
      window: 0.67
      hit_density: 0.45
      event_hits: -0.01
      innermost: 0.11
      barrels: -0.24
      slope: 0.97
      first_radius: 0.03
      last_radius: -0.06
      zip: 0
      inverse_pt: -0.4
      log_inverse_pt: -0.09
      tip: 0
      log_tip: 0
      tip_error: 0.27
      inner_holes: 3.76
      middle_holes: 1.81
      outer_holes: 3.41
      overlap_hits: -0.32
      overlap_fit: 0.21
      clusters: -1.63
      raised_charge: 2.59
      high_charge: 0
      low_charge: 0
      length: -0.6
      short_x: 0.66
      long_x: 0.18
      short_y: 0.78
      long_y: 0.21
      excess_y: 0.06
      edges: 2.71
      merged: 4.75
      least_charge: -3.77
      no_collision: 0
      shared_hits: 9.44
