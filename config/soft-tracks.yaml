# Tracks down to 0.2 GeV in CMS Phase-1. docs/physics.md has the figures and the cost.
# Made by: trackctl tune --min-pt 0.2 --particles 3500 --out soft-tracks.yaml
# In simulated events that were not used for tuning (20, of 15249 hits each):
#   efficiency above 0.2 GeV: 97.6% of 22755 particles that cross three layers
#   efficiency above 0.9 GeV: 99.4% of 4626 particles that cross three layers
#   fakes: 1.6% of all tracks, 0.6% above 0.9 GeV; duplicates: 0.01%

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: /etc/trackd/conditions
pixel:
  doublets:
    max_z0_cm: 15.1
    min_pt_gev: 0.187
    layer_pairs:
      - {inner: B1, outer: B2, max_dphi_rad: 0.14, min_inner_z_cm: -28, max_inner_z_cm: 28, max_dr_cm: 4.71, min_inner_size: 0, max_size_change: 1023, max_size_error: 38, max_outer_size_deficit: 12, starts_tracks: true}
      - {inner: B1, outer: B3, max_dphi_rad: 0.276, min_inner_z_cm: -23, max_inner_z_cm: 17, max_dr_cm: 9.11, min_inner_size: 0, max_size_change: 1023, max_size_error: 31, max_outer_size_deficit: 11, starts_tracks: true}
      - {inner: B1, outer: D1+, max_dphi_rad: 0.252, min_inner_z_cm: -2, max_inner_z_cm: 28, max_dr_cm: 10.4, min_inner_size: 0, max_size_change: 1023, max_size_error: 82, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D2+, max_dphi_rad: 0.124, min_inner_z_cm: 4, max_inner_z_cm: 29, max_dr_cm: 10.5, min_inner_size: 0, max_size_change: 1023, max_size_error: 113, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D1-, max_dphi_rad: 0.253, min_inner_z_cm: -28, max_inner_z_cm: 4, max_dr_cm: 10.7, min_inner_size: 0, max_size_change: 1023, max_size_error: 82, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B1, outer: D2-, max_dphi_rad: 0.112, min_inner_z_cm: -29, max_inner_z_cm: -6, max_dr_cm: 8.7, min_inner_size: 0, max_size_change: 1023, max_size_error: 111, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: B3, max_dphi_rad: 0.147, min_inner_z_cm: -28, max_inner_z_cm: 28, max_dr_cm: 5, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 11, starts_tracks: true}
      - {inner: B2, outer: B4, max_dphi_rad: 0.333, min_inner_z_cm: -22, max_inner_z_cm: 20, max_dr_cm: 10.5, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 10, starts_tracks: false}
      - {inner: B2, outer: D1+, max_dphi_rad: 0.233, min_inner_z_cm: 5, max_inner_z_cm: 28, max_dr_cm: 9.98, min_inner_size: 0, max_size_change: 1023, max_size_error: 27, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2+, max_dphi_rad: 0.328, min_inner_z_cm: 11, max_inner_z_cm: 30, max_dr_cm: 10.5, min_inner_size: 0, max_size_change: 1023, max_size_error: 22, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B2, outer: D1-, max_dphi_rad: 0.225, min_inner_z_cm: -28, max_inner_z_cm: -5, max_dr_cm: 10, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: B2, outer: D2-, max_dphi_rad: 0.336, min_inner_z_cm: -30, max_inner_z_cm: -9, max_dr_cm: 10.6, min_inner_size: 0, max_size_change: 1023, max_size_error: 45, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: B4, max_dphi_rad: 0.195, min_inner_z_cm: -28, max_inner_z_cm: 28, max_dr_cm: 6.03, min_inner_size: 0, max_size_change: 1023, max_size_error: 26, max_outer_size_deficit: 10, starts_tracks: false}
      - {inner: B3, outer: D1+, max_dphi_rad: 0.18, min_inner_z_cm: -19, max_inner_z_cm: 29, max_dr_cm: 5.68, min_inner_size: 0, max_size_change: 1023, max_size_error: 25, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: B3, outer: D1-, max_dphi_rad: 0.18, min_inner_z_cm: -28, max_inner_z_cm: -15, max_dr_cm: 5.67, min_inner_size: 0, max_size_change: 1023, max_size_error: 24, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1+, outer: D2+, max_dphi_rad: 0.122, min_inner_z_cm: 28, max_inner_z_cm: 37, max_dr_cm: 6.26, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1+, outer: D3+, max_dphi_rad: 0.218, min_inner_z_cm: 27, max_inner_z_cm: 38, max_dr_cm: 6.89, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D2+, outer: D3+, max_dphi_rad: 0.109, min_inner_z_cm: 35, max_inner_z_cm: 44, max_dr_cm: 5.21, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D1-, outer: D2-, max_dphi_rad: 0.122, min_inner_z_cm: -37, max_inner_z_cm: -28, max_dr_cm: 6.71, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: true}
      - {inner: D1-, outer: D3-, max_dphi_rad: 0.207, min_inner_z_cm: -37, max_inner_z_cm: -27, max_dr_cm: 6.67, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
      - {inner: D2-, outer: D3-, max_dphi_rad: 0.109, min_inner_z_cm: -44, max_inner_z_cm: -36, max_dr_cm: 6.07, min_inner_size: 0, max_size_change: 1023, max_size_error: 1023, max_outer_size_deficit: 1023, starts_tracks: false}
  links:
    max_kink_barrel_rad: 0.00934
    max_kink_disk_rad: 0.00738
    min_pt_gev: 0.168
    max_tip_layer_1_cm: 0.1
    max_tip_cm: 0.3
  fit:
    barrel_radiation_lengths: 0.0213
    extra_error_x_cm: 0.00105
    extra_error_y_cm: 0.00145
    extra_error_per_length: 0.0184
    hit_error_scale: 0.629
    electrons_per_cm: 803000
  following:
    mode: always
    seed_weights:
      constant: 7.68
      layers: -0.04
      chi2: 0.1
      log_chi2: 1.59
      window: 0.44
      hit_density: 0.27
      event_hits: 0.53
      innermost: 0.12
      barrels: -1.03
      slope: -1.26
      first_radius: -4.07
      last_radius: -0.57
      zip: 0.4
      inverse_pt: 0.24
      log_inverse_pt: -1.07
      tip: 0.19
      log_tip: 1.09
      tip_error: 1.28
      inner_holes: 0
      middle_holes: 2.11
      outer_holes: 1.43
      overlap_hits: 0
      overlap_fit: 0
      clusters: -1.44
      raised_charge: 1.21
      high_charge: 0
      low_charge: 0
      length: -0.28
      short_x: 0.65
      long_x: 0.2
      short_y: 0.65
      long_y: 0.21
      excess_y: -0.02
      edges: 0.89
      merged: 3.22
      least_charge: -5.56
      no_collision: 0
      shared_hits: 0
  triplets:
    min_pt_gev: 0.151
    max_tip_cm: 0.45
    max_zip_cm: 15.1
    max_tight_score: 0
    max_tight_tip_sigmas: 1000
    weights:
      constant: 19.22
      layers: 0
      chi2: 0.2
      log_chi2: 1.61
      window: 0.73
      hit_density: 0.31
      event_hits: 1.72
      innermost: -1.4
      barrels: -1.93
      slope: -0.7
      first_radius: 0.71
      last_radius: -10.08
      zip: 0.01
      inverse_pt: 0.99
      log_inverse_pt: -1.46
      tip: 0.14
      log_tip: 0.99
      tip_error: 0.28
      inner_holes: 0.95
      middle_holes: 4.99
      outer_holes: 2.55
      overlap_hits: 0.27
      overlap_fit: 0.8
      clusters: -1.91
      raised_charge: 3.53
      high_charge: 0.96
      low_charge: 0.94
      length: -0.77
      short_x: 1.02
      long_x: 0.32
      short_y: 0.93
      long_y: 0.24
      excess_y: 0
      edges: 1.96
      merged: 5.6
      least_charge: -7.81
      no_collision: 1.73
      shared_hits: 7.16
    network: [-18.174, 1.206, 2.557, -6.838, -19.077, -3.789, -7.281, -13.476, 0, 0, 0, 0, 0, 0, 0, 0, -0.286, -0.369, 0.224, 0.029, 0.093, -0.035, 0.194, 0.142, -0.149, 1.211, 0.471, 0.244, -0.144, 0.322, 0.067, 1.103, 0.158, -0.072, 0.341, -0.148, 0.057, -0.157, -0.088, -0.119, -0.138, 0.066, -0.154, -0.082, 0.134, 0.008, 0.024, -0.042, 1.352, -0.529, 1.994, 0.5, -0.348, 0.708, 0.136, 0.965, 1.277, 1.152, 0.998, -0.632, -0.169, -0.387, 0.593, 0.91, 0.151, 1.498, -0.12, -0.778, 1.561, 0.085, 0.841, -0.697, -0.327, 0.325, 0.191, -0.979, -2.363, -0.71, 0.808, -0.856, -0.559, -1.376, -0.019, 0.84, 0.056, -1.472, 0.855, -4.045, 7.273, -1.654, -1.004, 4.276, 7.913, 2.265, 0.582, 4.958, -0.087, -0.008, -0.541, -0.192, 0.116, 0.019, -0.171, 0.029, -0.716, 0.131, 0.023, -0.502, 0.051, 0.213, -0.339, 0.511, 0.228, -0.695, -0.187, 0.174, -1.026, 0.252, 0.428, -0.614, -0.179, -0.255, 0.092, 0.151, -0.067, -0.045, 0.045, -0.003, 0.359, 0.009, 0.514, -0.121, -0.026, 0.341, 0.196, 0.819, 0.766, -0.318, 0.014, -0.554, -0.088, -0.003, 0.175, 0.733, -2.609, -0.947, -0.031, -0.363, -1.091, 1.074, -0.866, 0.785, 0.554, 1.383, 1.142, 0.567, -0.121, 0.692, 0.301, 2.011, -0.498, 0.77, 0.764, -0.255, 1.958, 0.863, -0.23, 2.514, -1.055, -1.598, -6.152, 0.77, -1.879, 1.735, -1.594, 1.186, 0.037, 0.053, 0.254, 0.067, 0.05, 0.233, 0.266, 0.02, -0.075, -0.265, -1.141, -0.075, -0.76, -0.506, -0.187, -0.798, 0.453, 2.411, 0.415, -5.257, -2.242, 0.153, -1.615, 1.108, -0.496, 0.144, 0.638, 0.663, 1.169, -1.652, 3.398, 0.507, -0.853, -0.118, -3.722, -0.457, 0.208, -9.475, -5.227, -0.103, 0.063, -0.333, 0.344, -0.13, 0.521, 0.889, 0.301, -0.342, 0.062, 0.125, 0.309, 0.324, -0.011, -0.141, -0.293, 0.11, -0.006, 0.016, 0.01, 0.056, 0.072, -0.03, 0.099, -0.02, 0.072, 0.369, 0.533, 0.166, 0.049, -0.232, -0.084, 0.385, 0.032, -0.004, 0.063, 0.142, 0.102, 0.139, 0.071, 0.014, -0.032, 0.03, 0.073, 0.047, -0.088, -0.159, -0.07, 0.052, -0.065, 0.345, 1.216, 0.849, 0.64, 0.994, -0.196, 0.393, -3.563, 0.996, 2.313, 0.819, -0.636, 0.225, 0.804, 0.437, -0.075, -5.079, -0.255, -6.411, -1.523, -1.3, -1.699, 0.947, -1.31, -0.885, 1.13, -0.888, 1.25, -1.39, -1.14, -1.54]
  quadruplets:
    min_pt_gev: 0.151
    max_tip_cm: 0.45
    max_zip_cm: 15.1
    max_tight_score: 0
    weights:
      constant: 10.12
      layers: 1.1
      chi2: 0
      log_chi2: 1.29
      window: 0.38
      hit_density: 0.37
      event_hits: 0.25
      innermost: 1.6
      barrels: -0.91
      slope: -1.43
      first_radius: -0.66
      last_radius: -5.5
      zip: 0.5
      inverse_pt: 0.45
      log_inverse_pt: -0.66
      tip: 0
      log_tip: 0
      tip_error: 0.64
      inner_holes: 2.44
      middle_holes: 3.75
      outer_holes: 2.59
      overlap_hits: -1.01
      overlap_fit: 0.09
      clusters: -1.99
      raised_charge: 1.92
      high_charge: 0.07
      low_charge: 0
      length: -0.21
      short_x: 0.93
      long_x: 0.27
      short_y: 0.76
      long_y: 0.18
      excess_y: 0.01
      edges: 1.82
      merged: 5.26
      least_charge: -6.42
      no_collision: 0
      shared_hits: 6.6
