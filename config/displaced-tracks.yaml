# Tracks that miss the beam by up to 1 cm, in CMS Phase-1. docs/physics.md has the figures and the cost.
# Made by: trackctl tune --max-tip 1 --min-pt 0.8 --particles 3500 --out displaced-tracks.yaml
# In simulated events that were not used for tuning (20, of 15249 hits each):
#   efficiency above 0.8 GeV: 99.0% of 5828 particles that cross three layers
#   efficiency above 0.9 GeV: 99.0% of 4626 particles that cross three layers
#   fakes: 1.4% of all tracks, 1.3% above 0.9 GeV; duplicates: 0.00%

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: /etc/trackd/conditions
pixel:
  doublets:
    max_z0_cm: 16.5
    min_pt_gev: 0.525
    layer_pairs:
      - {inner: B1, outer: B2, max_dphi_rad: 0.0371, min_inner_z_cm: -23, max_inner_z_cm: 22, max_dr_cm: 4.67, min_inner_size: 0, max_size_change: 1023, max_size_error: 37, max_outer_size_deficit: 12, starts_tracks: true}
      - {inner: B1, outer: B3, max_dphi_rad: 0.0749, min_inner_z_cm: -18, max_inner_z_cm: 16, max_dr_cm: 9.15, min_inner_size: 0, max_size_change: 1023, max_size_error: 28, max_outer_size_deficit: 11, starts_tracks: true}
      - {inner: B1, outer: D1+, max_dphi_rad: 0.0651, min_inner_z_cm: -2, max_inner_z_cm: 28, max_dr_cm: 10.4, min_inner_size: 0, max_size_change: 1023, max_size_error: 80, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D2+, max_dphi_rad: 0.0476, min_inner_z_cm: 5, max_inner_z_cm: 29, max_dr_cm: 7.72, min_inner_size: 0, max_size_change: 1023, max_size_error: 112, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D1-, max_dphi_rad: 0.0653, min_inner_z_cm: -28, max_inner_z_cm: 1, max_dr_cm: 10.4, min_inner_size: 0, max_size_change: 1023, max_size_error: 80, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D2-, max_dphi_rad: 0.0412, min_inner_z_cm: -29, max_inner_z_cm: -8, max_dr_cm: 8.81, min_inner_size: 0, max_size_change: 1023, max_size_error: 106, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: B3, max_dphi_rad: 0.0372, min_inner_z_cm: -25, max_inner_z_cm: 25, max_dr_cm: 4.98, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 11, starts_tracks: true}
      - {inner: B2, outer: B4, max_dphi_rad: 0.0775, min_inner_z_cm: -19, max_inner_z_cm: 18, max_dr_cm: 10.6, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 10, starts_tracks: false}
      - {inner: B2, outer: D1+, max_dphi_rad: 0.0628, min_inner_z_cm: 7, max_inner_z_cm: 29, max_dr_cm: 10.1, min_inner_size: 0, max_size_change: 1023, max_size_error: 27, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2+, max_dphi_rad: 0.0846, min_inner_z_cm: 10, max_inner_z_cm: 31, max_dr_cm: 11.3, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B2, outer: D1-, max_dphi_rad: 0.0544, min_inner_z_cm: -29, max_inner_z_cm: -5, max_dr_cm: 10.1, min_inner_size: 0, max_size_change: 1023, max_size_error: 27, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2-, max_dphi_rad: 0.077, min_inner_z_cm: -32, max_inner_z_cm: -10, max_dr_cm: 10.3, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: B4, max_dphi_rad: 0.0442, min_inner_z_cm: -23, max_inner_z_cm: 25, max_dr_cm: 6.04, min_inner_size: 0, max_size_change: 1023, max_size_error: 25, max_outer_size_deficit: 10, starts_tracks: false}
      - {inner: B3, outer: D1+, max_dphi_rad: 0.042, min_inner_z_cm: 16, max_inner_z_cm: 29, max_dr_cm: 5.71, min_inner_size: 0, max_size_change: 1023, max_size_error: 24, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: D1-, max_dphi_rad: 0.0422, min_inner_z_cm: -29, max_inner_z_cm: -15, max_dr_cm: 5.68, min_inner_size: 0, max_size_change: 1023, max_size_error: 23, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1+, outer: D2+, max_dphi_rad: 0.0292, min_inner_z_cm: 28, max_inner_z_cm: 37, max_dr_cm: 5.09, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1+, outer: D3+, max_dphi_rad: 0.0503, min_inner_z_cm: 28, max_inner_z_cm: 38, max_dr_cm: 6.74, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D2+, outer: D3+, max_dphi_rad: 0.0271, min_inner_z_cm: 35, max_inner_z_cm: 44, max_dr_cm: 4.65, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1-, outer: D2-, max_dphi_rad: 0.0291, min_inner_z_cm: -37, max_inner_z_cm: -28, max_dr_cm: 4.98, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1-, outer: D3-, max_dphi_rad: 0.0511, min_inner_z_cm: -38, max_inner_z_cm: -26, max_dr_cm: 6.85, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D2-, outer: D3-, max_dphi_rad: 0.0272, min_inner_z_cm: -44, max_inner_z_cm: -35, max_dr_cm: 4.3, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
  links:
    max_kink_barrel_rad: 0.00197
    max_kink_disk_rad: 0.00319
    min_pt_gev: 0.472
    max_tip_layer_1_cm: 0.1
    max_tip_cm: 1
  fit:
    barrel_radiation_lengths: 0.0202
    extra_error_x_cm: 0.00105
    extra_error_y_cm: 0.00137
    extra_error_per_length: 0.0287
    hit_error_scale: 0.667
    electrons_per_cm: 780000
  following:
    mode: always
    seed_weights:
      constant: 14.41
      layers: 6.09
      chi2: 0.02
      log_chi2: 1.68
      window: 0.8
      hit_density: 0.26
      event_hits: 0.9
      innermost: -0.19
      barrels: -0.95
      slope: -0.7
      first_radius: -2.76
      last_radius: -2.83
      zip: 0.42
      inverse_pt: -1.55
      log_inverse_pt: -1.07
      tip: 0.31
      log_tip: 0.85
      tip_error: 0.92
      inner_holes: 0
      middle_holes: 2.13
      outer_holes: 2.16
      overlap_hits: 0
      overlap_fit: 0
      clusters: -0.86
      raised_charge: 2.25
      high_charge: 0
      low_charge: 0
      length: -0.68
      short_x: 0.39
      long_x: 0.13
      short_y: 0.67
      long_y: 0.2
      excess_y: -0.03
      edges: 0.54
      merged: 2.2
      least_charge: -1.67
      no_collision: 0
      shared_hits: 0
  triplets:
    min_pt_gev: 0.425
    max_tip_cm: 1.5
    max_zip_cm: 16.5
    max_tight_score: 0
    max_tight_tip_sigmas: 1000
    weights:
      constant: 9.36
      layers: 0
      chi2: 0.25
      log_chi2: 1.66
      window: 0.74
      hit_density: 0.35
      event_hits: 2.11
      innermost: -1.44
      barrels: -1.12
      slope: 0.18
      first_radius: -1.34
      last_radius: -6.67
      zip: 0.13
      inverse_pt: 1.5
      log_inverse_pt: -2.81
      tip: 0.31
      log_tip: 0.49
      tip_error: 0.59
      inner_holes: 1.13
      middle_holes: 5.6
      outer_holes: 3.91
      overlap_hits: 3.87
      overlap_fit: 0.78
      clusters: -2.08
      raised_charge: 5.11
      high_charge: 0.55
      low_charge: 0.16
      length: -0.86
      short_x: 0.96
      long_x: 0.28
      short_y: 1.02
      long_y: 0.25
      excess_y: 0
      edges: 2.13
      merged: 3.88
      least_charge: -4.16
      no_collision: 1.82
      shared_hits: 6.63
    network: [0.067, 8.398, -6.746, 4.919, -9.523, 11.703, -7.795, 0.059, 0, 0, 0, 0, 0, 0, 0, 0, -0.091, -0.084, -0.016, -0.399, 0.241, 0.165, 0.365, 0.139, -0.189, -0.258, 0.027, 0.621, 0.405, -0.045, -0.099, -1.559, -0.264, 0.477, 0.501, -0.006, -0.12, 0.072, -0.172, 0.144, 0.052, -0.062, -0.029, -0.093, 0.094, 0.128, 0.227, -0.09, -0.049, 0.39, 0.343, 0.044, 0.167, -0.796, -1.094, 0.252, 0.735, 3.117, -1.366, -0.229, -0.352, -2.214, 0.117, -0.213, 0.704, -0.029, -1.197, 0.563, 0.389, 0.631, 0.155, 0.216, 0.931, 1.327, -1.437, 0.064, 0.51, -0.085, 0.627, -0.754, -0.498, 2.447, 0.135, 1.381, 0.35, 0.192, -0.563, -0.581, -0.791, -5.598, 4.85, -2.667, 0.854, -5.444, 0.151, 1.63, -0.049, -0.196, 0.034, -0.018, -0.17, 0.174, 0.046, 0.025, -0.318, 0.781, -0.627, -1.422, 1.638, -0.699, 0.89, -1.132, -0.794, -0.291, -0.553, 2.666, 0.811, -0.936, -0.298, -0.847, 0.05, 0.021, 0.066, 0.024, 0.266, -0.069, 0.307, -0.039, -0.281, 0.288, -0.016, 0.465, 0.212, 0.081, -0.209, 0.379, 0.265, -0.64, 0.192, -0.189, -0.499, 0.755, 0.087, 0.335, -0.127, 1.247, -0.142, -0.516, -1.517, 1.349, 0.722, -0.676, 0.395, -1.552, 0.814, -1.053, 3.275, 2.147, 2.779, -2.075, -1.785, -1.778, 4.763, -3.231, 0.863, -0.367, 0.315, -0.007, -0.164, 1.079, 2.735, -0.078, -5.972, 1.575, -0.408, -4.509, -0.062, -0.07, 0.013, 0.011, 0.295, 0.021, -0.051, 0.109, -0.687, -0.431, 0.1, 0.238, -0.601, 0.541, -1.381, -1.512, 3.913, -0.445, -2.134, -1.725, 0.622, -1.996, -0.548, 3.426, -0.791, 0.083, -0.003, -0.657, 0.623, -1.381, 2.31, 0.5, -2.083, 0.963, -0.452, -4.317, 1.26, -0.217, 2.837, -1.133, 1.071, 0.71, -0.931, 0.391, 0.159, 0.035, 0.406, 0.015, -0.161, -0.185, 0.124, -0.334, 0.036, 0.043, 0.14, 0.059, 0.083, -0.014, 0.009, 0.011, 0.026, 0.248, 0.155, 0.049, -0.074, -0.181, 0.271, -0.264, 0.204, 0.242, 0.453, 0.444, -0.025, 0.012, -0.065, 0.026, -0.063, -0.1, 0.059, 0.044, -0.239, -0.053, 0.109, -0.049, 0.044, -0.064, 0.044, 0.061, 1.052, 0.262, 0.292, 0.949, 0.856, -0.767, 0.203, 1.701, -0.803, -0.246, -0.535, -0.417, 0.753, -2.201, 1.879, 1.165, 1.508, 2.323, 3.675, 1.678, -4.051, 0.277, -4.609, 0.794, -0.91, 1.55, -1.5, -1.27, 1.43, 1.06, -1.59, 1.2]
  quadruplets:
    min_pt_gev: 0.425
    max_tip_cm: 1.5
    max_zip_cm: 16.5
    max_tight_score: 0
    weights:
      constant: -2.14
      layers: 4
      chi2: 0
      log_chi2: 1.49
      window: 0.53
      hit_density: 0.4
      event_hits: 0.09
      innermost: 1.11
      barrels: -1.06
      slope: -0.36
      first_radius: 0.24
      last_radius: -1.8
      zip: 0.43
      inverse_pt: 3.3
      log_inverse_pt: -1.05
      tip: 0
      log_tip: 0
      tip_error: -0.71
      inner_holes: 2.77
      middle_holes: 5.47
      outer_holes: 3.48
      overlap_hits: -0.71
      overlap_fit: 0.12
      clusters: -1.84
      raised_charge: 4.39
      high_charge: 0
      low_charge: 0
      length: -0.54
      short_x: 1.12
      long_x: 0.19
      short_y: 0.9
      long_y: 0.19
      excess_y: -0.01
      edges: 1.62
      merged: 4.61
      least_charge: -4.35
      no_collision: 0
      shared_hits: 6.74
