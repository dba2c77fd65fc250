# Made by: trackctl tune --conditions cms-phase2 --particles 24000 --min-pt 0.8 --out cms-phase2.yaml
# In simulated events that were not used for tuning (3, of 154205 hits each):
#   efficiency above 0.8 GeV: 96.8% of 4486 particles that cross three layers
#   efficiency above 0.9 GeV: 96.7% of 3569 particles that cross three layers
#   fakes: 1.9% of all tracks, 1.9% above 0.9 GeV; duplicates: 0.00%

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: cms-phase2    # the description is not part of trackd: see docs/detectors.md
pixel:
  other_layers:
    cluster_cut_electrons: 2200
  doublets:
    max_z0_cm: 16.2
    min_pt_gev: 0.647
    layer_pairs:
      - {inner: B1, outer: B2, max_dphi_rad: 0.0315, min_inner_z_cm: -18, max_inner_z_cm: 18, max_dr_cm: 4.32, min_inner_size: 0, max_size_change: 1023, max_size_error: 23, max_outer_size_deficit: 12, starts_tracks: true}
      - {inner: B1, outer: B3, max_dphi_rad: 0.0912, min_inner_z_cm: -14, max_inner_z_cm: 18, max_dr_cm: 9.14, min_inner_size: 0, max_size_change: 1023, max_size_error: 21, max_outer_size_deficit: 10, starts_tracks: true}
      - {inner: B1, outer: D1+, max_dphi_rad: 0.0601, min_inner_z_cm: -2, max_inner_z_cm: 22, max_dr_cm: 10.1, min_inner_size: 0, max_size_change: 1023, max_size_error: 44, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D1-, max_dphi_rad: 0.0567, min_inner_z_cm: -22, max_inner_z_cm: 1, max_dr_cm: 10.4, min_inner_size: 0, max_size_change: 1023, max_size_error: 48, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: B3, max_dphi_rad: 0.0393, min_inner_z_cm: -19, max_inner_z_cm: 19, max_dr_cm: 5.67, min_inner_size: 0, max_size_change: 1023, max_size_error: 21, max_outer_size_deficit: 10, starts_tracks: true}
      - {inner: B2, outer: B4, max_dphi_rad: 0.075, min_inner_z_cm: -18, max_inner_z_cm: 18, max_dr_cm: 10.5, min_inner_size: 0, max_size_change: 1023, max_size_error: 21, max_outer_size_deficit: 9, starts_tracks: false}
      - {inner: B2, outer: D1+, max_dphi_rad: 0.0655, min_inner_z_cm: 3, max_inner_z_cm: 22, max_dr_cm: 10.9, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2+, max_dphi_rad: 0.0983, min_inner_z_cm: 2, max_inner_z_cm: 28, max_dr_cm: 13.3, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B2, outer: D1-, max_dphi_rad: 0.0672, min_inner_z_cm: -22, max_inner_z_cm: -4, max_dr_cm: 10.7, min_inner_size: 0, max_size_change: 1023, max_size_error: 20, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2-, max_dphi_rad: 0.0953, min_inner_z_cm: -27, max_inner_z_cm: -3, max_dr_cm: 12.9, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: B4, max_dphi_rad: 0.0379, min_inner_z_cm: -19, max_inner_z_cm: 19, max_dr_cm: 5.43, min_inner_size: 0, max_size_change: 1023, max_size_error: 21, max_outer_size_deficit: 10, starts_tracks: false}
      - {inner: B3, outer: D1+, max_dphi_rad: 0.0487, min_inner_z_cm: 9, max_inner_z_cm: 22, max_dr_cm: 6.6, min_inner_size: 0, max_size_change: 1023, max_size_error: 19, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: D1-, max_dphi_rad: 0.0486, min_inner_z_cm: -22, max_inner_z_cm: -10, max_dr_cm: 6.61, min_inner_size: 0, max_size_change: 1023, max_size_error: 19, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1+, outer: D2+, max_dphi_rad: 0.0356, min_inner_z_cm: 22, max_inner_z_cm: 28, max_dr_cm: 6.49, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D2+, outer: D3+, max_dphi_rad: 0.0322, min_inner_z_cm: 29, max_inner_z_cm: 35, max_dr_cm: 5.84, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D3+, outer: D4+, max_dphi_rad: 0.0272, min_inner_z_cm: 38, max_inner_z_cm: 44, max_dr_cm: 5.31, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D4+, outer: D5+, max_dphi_rad: 0.0232, min_inner_z_cm: 50, max_inner_z_cm: 55, max_dr_cm: 5, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D5+, outer: D6+, max_dphi_rad: 0.0185, min_inner_z_cm: 64, max_inner_z_cm: 70, max_dr_cm: 3.69, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D6+, outer: D7+, max_dphi_rad: 0.0237, min_inner_z_cm: 81, max_inner_z_cm: 87, max_dr_cm: 4.53, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D7+, outer: D8+, max_dphi_rad: 0.021, min_inner_z_cm: 108, max_inner_z_cm: 114, max_dr_cm: 3.95, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D8+, outer: D9+, max_dphi_rad: 0.0289, min_inner_z_cm: 137, max_inner_z_cm: 143, max_dr_cm: 5.95, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D8+, outer: D10+, max_dphi_rad: 0.0296, min_inner_z_cm: 137, max_inner_z_cm: 143, max_dr_cm: 3.51, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D8+, outer: D11+, max_dphi_rad: 0.0254, min_inner_z_cm: 137, max_inner_z_cm: 143, max_dr_cm: 3.37, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D9+, outer: D10+, max_dphi_rad: 0.034, min_inner_z_cm: 172, max_inner_z_cm: 178, max_dr_cm: 5.71, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D10+, outer: D11+, max_dphi_rad: 0.022, min_inner_z_cm: 198, max_inner_z_cm: 203, max_dr_cm: 6.06, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D11+, outer: D12+, max_dphi_rad: 0.0173, min_inner_z_cm: 228, max_inner_z_cm: 233, max_dr_cm: 3.43, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1-, outer: D2-, max_dphi_rad: 0.0351, min_inner_z_cm: -28, max_inner_z_cm: -22, max_dr_cm: 6.44, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1-, outer: D3-, max_dphi_rad: 0.0612, min_inner_z_cm: -30, max_inner_z_cm: -20, max_dr_cm: 8.23, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D2-, outer: D3-, max_dphi_rad: 0.0316, min_inner_z_cm: -35, max_inner_z_cm: -29, max_dr_cm: 5.64, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D3-, outer: D4-, max_dphi_rad: 0.0279, min_inner_z_cm: -44, max_inner_z_cm: -38, max_dr_cm: 5.43, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D4-, outer: D5-, max_dphi_rad: 0.0226, min_inner_z_cm: -55, max_inner_z_cm: -50, max_dr_cm: 5.53, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D5-, outer: D6-, max_dphi_rad: 0.0215, min_inner_z_cm: -70, max_inner_z_cm: -64, max_dr_cm: 6.72, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D6-, outer: D7-, max_dphi_rad: 0.0228, min_inner_z_cm: -87, max_inner_z_cm: -81, max_dr_cm: 4.55, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D7-, outer: D8-, max_dphi_rad: 0.019, min_inner_z_cm: -114, max_inner_z_cm: -108, max_dr_cm: 3.95, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D8-, outer: D9-, max_dphi_rad: 0.0271, min_inner_z_cm: -143, max_inner_z_cm: -137, max_dr_cm: 4.53, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D8-, outer: D10-, max_dphi_rad: 0.0245, min_inner_z_cm: -143, max_inner_z_cm: -137, max_dr_cm: 3.37, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D8-, outer: D11-, max_dphi_rad: 0.025, min_inner_z_cm: -143, max_inner_z_cm: -137, max_dr_cm: 3.35, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D9-, outer: D10-, max_dphi_rad: 0.0253, min_inner_z_cm: -178, max_inner_z_cm: -172, max_dr_cm: 3.41, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D10-, outer: D11-, max_dphi_rad: 0.0191, min_inner_z_cm: -204, max_inner_z_cm: -198, max_dr_cm: 3.81, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D11-, outer: D12-, max_dphi_rad: 0.0156, min_inner_z_cm: -234, max_inner_z_cm: -228, max_dr_cm: 3.08, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
  links:
    max_kink_barrel_rad: 0.00172
    max_kink_disk_rad: 0.00329
    min_pt_gev: 0.582
    max_tip_layer_1_cm: 0.1
    max_tip_cm: 0.3
  fit:
    extra_error_x_cm: 0.000346
    extra_error_y_cm: 6.45e-05
    extra_error_per_length: 0.0256
    hit_error_scale: 0.745
    electrons_per_cm: 733000
  following:
    mode: always
    seed_weights:
      constant: 10.98
      layers: 7.44
      chi2: 0.15
      log_chi2: 2.21
      window: 1.02
      hit_density: 0.53
      event_hits: 0.46
      innermost: -0.26
      barrels: -1.13
      slope: -0.58
      first_radius: 1.61
      last_radius: -6.9
      zip: 0.74
      inverse_pt: 4.12
      log_inverse_pt: -3.73
      tip: 0.27
      log_tip: 1.64
      tip_error: 0.09
      inner_holes: 0.28
      middle_holes: 1.45
      outer_holes: 0
      overlap_hits: 0
      overlap_fit: 0
      clusters: -2.1
      raised_charge: 2.03
      high_charge: 0
      low_charge: 5.34
      length: -1.05
      short_x: 0.82
      long_x: 0.32
      short_y: 1.09
      long_y: 0.28
      excess_y: -0.02
      edges: 0.73
      merged: 5.06
      least_charge: -2.47
      no_collision: 0
      shared_hits: 0
  triplets:
    min_pt_gev: 0.524
    max_tip_cm: 0.45
    max_zip_cm: 16.2
    max_tight_score: 0
    max_tight_tip_sigmas: 1000
    weights:
      constant: -14.06
      layers: 0
      chi2: 0.24
      log_chi2: 1.57
      window: 0.71
      hit_density: 0.48
      event_hits: 1.67
      innermost: -1.83
      barrels: -2.13
      slope: 0
      first_radius: 0.89
      last_radius: 0.9
      zip: -0.24
      inverse_pt: 3.47
      log_inverse_pt: -3.19
      tip: 0.23
      log_tip: 1
      tip_error: 0.12
      inner_holes: 0.11
      middle_holes: 3.79
      outer_holes: 4.05
      overlap_hits: 0.3
      overlap_fit: 0.66
      clusters: -1.84
      raised_charge: 2.97
      high_charge: 0.3
      low_charge: 5.46
      length: -1.15
      short_x: 0.99
      long_x: 0.37
      short_y: 0.95
      long_y: 0.35
      excess_y: -0.05
      edges: 2.03
      merged: 4.89
      least_charge: -3.63
      no_collision: 2.13
      shared_hits: 5.12
    network: [-9.441, 6.01, 1.474, -1.703, -23.477, -5.4, 0.647, 5.132, 0, 0, 0, 0, 0, 0, 0, 0, 0.1, 0.39, 0.069, -0.214, -0.435, 0.336, -0.165, -0.128, 0.402, -0.227, 0.689, 0.813, 0.836, -0.004, 0.45, 0.957, -0.214, 0.235, -0.106, -0.22, 0.073, -0.067, 0.141, 0.008, 0.017, 0.35, 0.142, -0.226, -0.167, 0.362, -0.187, -0.074, -0.238, -1.636, -0.424, 1.135, 0.842, -2.322, 1.425, 0.599, -0.705, 3.387, -1.388, -0.353, 0.729, 1.964, -0.352, -0.44, -0.167, 0.373, 0.087, 1.119, -1.537, -1.291, 0.572, -1.669, -0.101, -0.317, 0.347, 1.648, -0.595, -0.831, 1.196, 0.672, 1.57, 0.611, 0.646, 0.688, 0.745, 0.709, -2.28, 0.34, 1.924, -4.342, -2.17, -2.131, 9.46, 1.179, -2.84, -2.315, 0.306, -0.204, 0.201, 0.012, 0.097, 0.178, 0.037, 0.14, 0.68, 1.76, 0.725, 0.882, -0.183, 0.809, 0.837, 0.673, 0.345, -1.635, 0.189, 2.38, 0.218, -0.695, -0.261, 0.342, 0.071, 0.266, 0.113, 0.014, -0.016, 0.156, 0.089, 0.023, 0.437, 0.523, 0.464, -0.019, 0.446, 0.671, -0.227, 0.536, 0.193, 0.475, -0.035, -1.281, 0.569, 0.689, 0.626, -0.005, 1.513, -1.922, 0.515, -0.578, 1.784, 0.922, 0.776, -0.201, 2.096, -0.391, 2.587, -0.906, 1.707, 0.561, -0.174, 1.735, 1.38, -0.348, 1.816, -1.7, -1.966, 2.252, -1.958, 1.336, -6.878, -1.693, -1.726, -7.699, -1.071, 4.386, 4.298, -5.119, 0.429, 0.164, -0.026, -0.261, -0.139, 0.042, -0.151, 0.68, -0.335, -0.418, -0.227, 0.679, -0.013, -0.956, 1.111, 0.03, -1.451, 0.96, -3.511, 0.209, -0.637, 0.998, -3.009, 1.415, -1.984, -0.688, -0.956, -0.074, -1.266, 0.666, -1.703, 1.173, 3.735, 2.917, 3.721, 0.387, -0.606, 0.245, -3.412, -0.777, -0.578, 0.059, -1.936, -0.627, 0.282, 1.448, 0.066, -0.113, -0.068, -0.283, -0.12, -0.027, -0.041, -0.618, -0.269, 0.046, 0.22, 0.098, 0.08, 0, 0.027, 0.08, -0.012, -0.088, 0.557, 0.235, 0.685, 0.093, 0.531, 0.3, 0.6, 0.583, -0.072, -0.001, -0.113, -0.045, -0.062, 0.137, -0.261, 0.104, 0.047, 0.01, 0.233, -0.023, 0.001, -0.051, 0.077, 0.041, 0.221, -1.08, -3.485, 1.172, 1.086, 0.527, 0.638, 3.282, 3.33, 0.502, 2.999, 1.307, -3.172, 1.371, -2.865, 0.083, 5.674, -4.312, 3.858, 1.143, 5.568, -2.6, 1.772, 0.576, 1.69, 1.62, -1.66, -2.72, -1.54, -2.07, 2.71, 1.67]
  quadruplets:
    min_pt_gev: 0.524
    max_tip_cm: 0.45
    max_zip_cm: 16.2
    max_tight_score: 0
    weights:
      constant: 9.49
      layers: 1.98
      chi2: 0.03
      log_chi2: 1.42
      window: 0.47
      hit_density: 0.37
      event_hits: 0.48
      innermost: -1.78
      barrels: -2.4
      slope: -1
      first_radius: 0.06
      last_radius: -2.58
      zip: 0.38
      inverse_pt: 2.03
      log_inverse_pt: -2.23
      tip: 0
      log_tip: 0
      tip_error: 0.13
      inner_holes: 1.85
      middle_holes: 5.09
      outer_holes: 3.24
      overlap_hits: 2.59
      overlap_fit: 0.51
      clusters: -1.24
      raised_charge: 0.96
      high_charge: 0
      low_charge: 3.72
      length: -0.71
      short_x: 0.8
      long_x: 0.27
      short_y: 0.73
      long_y: 0.23
      excess_y: -0.04
      edges: 1.31
      merged: 2.96
      least_charge: -4.26
      no_collision: 0
      shared_hits: 7.19
