# Made by: trackctl tune --conditions cms-phase2 --particles 24000 --min-pt 0.8 --out cms-phase2.yaml
# In simulated events that were not used for tuning (3, of 154205 hits each):
#   efficiency above 0.8 GeV: 96.9% of 4486 particles that cross three layers
#   efficiency above 0.9 GeV: 96.8% of 3569 particles that cross three layers
#   fakes: 2.1% of all tracks, 2.0% above 0.9 GeV; duplicates: 0.00%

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
      constant: 25.27
      layers: 3.32
      chi2: 0
      log_chi2: 1.92
      window: 0.91
      hit_density: 0.35
      event_hits: 0.5
      innermost: 0.69
      barrels: -0.64
      slope: -0.93
      first_radius: -2.78
      last_radius: -5.49
      zip: 0.42
      inverse_pt: -3.46
      log_inverse_pt: -1.43
      tip: 0.18
      log_tip: 1.18
      tip_error: 1.77
      inner_holes: 0.39
      middle_holes: 1.24
      outer_holes: 0.26
      overlap_hits: 0
      overlap_fit: 0
      clusters: -1.1
      raised_charge: 0.65
      high_charge: 0
      low_charge: 2.9
      length: -1.06
      short_x: 0.48
      long_x: 0.18
      short_y: 0.87
      long_y: 0.11
      excess_y: 0.02
      edges: 0.35
      merged: 2.63
      least_charge: -1
      no_collision: 0
      shared_hits: 0
  triplets:
    min_pt_gev: 0.524
    max_tip_cm: 0.45
    max_zip_cm: 16.2
    max_tight_score: 0
    max_tight_tip_sigmas: 1000
    weights:
      constant: -17.18
      layers: 0
      chi2: 0.26
      log_chi2: 1.54
      window: 0.67
      hit_density: 0.41
      event_hits: 2.29
      innermost: -1.79
      barrels: -2.12
      slope: 0.03
      first_radius: 1.6
      last_radius: 0.81
      zip: -0.25
      inverse_pt: 4.46
      log_inverse_pt: -2.82
      tip: 0.22
      log_tip: 0.97
      tip_error: -0.46
      inner_holes: 0.55
      middle_holes: 3.99
      outer_holes: 4.21
      overlap_hits: 2.18
      overlap_fit: 0.72
      clusters: -1.93
      raised_charge: 2.84
      high_charge: 0.31
      low_charge: 5.57
      length: -0.96
      short_x: 1.01
      long_x: 0.37
      short_y: 0.93
      long_y: 0.36
      excess_y: -0.06
      edges: 2.09
      merged: 4.52
      least_charge: -3.56
      no_collision: 2.2
      shared_hits: 5.19
    network: [-14.45, 0.332, 1.622, -7.887, -0.793, -13.078, 0.218, -5.57, 0, 0, 0, 0, 0, 0, 0, 0, -0.133, 0.292, 0.653, 0.443, 0.613, 0.532, 0.388, 0.315, 0.65, 0.494, -0.021, -0.477, -0.625, -0.717, -0.046, -0.294, -0.223, -0.001, -0.026, 0.254, -0.016, 0.021, -0.331, -0.126, -0.079, 0.172, 0.44, 0.319, 0.116, 0.226, 0.015, 0.172, 0.992, -0.421, -1.63, -1.601, 0.09, -1.024, 0.826, -0.321, 1.629, 0.724, 0.02, 0.537, 0.973, -0.046, -0.871, -1.998, -0.165, -1.784, -1.703, -0.904, -1.785, -2.413, 0.527, 0.232, -0.776, -0.375, -0.824, -0.685, -0.945, -1.048, -0.277, -0.839, 0.663, -0.237, -1.417, 1.096, 0.186, -0.196, -0.963, 0.047, 3.691, -0.253, -0.564, 2.734, 0.079, 6.63, -1.502, 1.645, 0.184, 0.509, 0.472, -0.051, 0.002, 0.066, 0.223, 0.294, 1.124, -1.261, -0.244, 0.725, 1.32, 0.633, -0.556, 1.051, 0.326, 0.834, 0.786, 0.068, -0.805, -0.819, 1.082, -0.216, -0.038, 0.079, 0.174, 0.305, 0.05, 0.153, -0.015, 0.007, 0.566, 0.672, 0.82, 0.191, 0.71, 0.584, 0.257, 0.124, -0.255, 0.243, 0.3, -0.455, -0.079, 0.087, -0.283, 0.099, 1.235, 2.107, 1.373, -0.915, 1.505, 0.96, -0.046, -0.702, 0.625, 1.513, 1.044, 0.714, 1.926, 1.778, 2.176, 0.942, -0.916, 1.577, 2.37, 1.654, 0.945, 1.413, 0.204, 0.751, 2.53, -8.234, -0.067, -4.82, -8.81, 2.278, -0.815, -4.967, 0.131, 0.577, 0.133, 0.294, 0.589, 0.336, 0.422, 0.359, -0.355, -0.126, -0.888, -0.958, -0.163, -0.857, 0.064, -0.718, 3.161, -0.79, 0.756, 0.15, 2.653, 0.761, 0.093, 1.832, 0.535, 1.998, 2.093, 0.412, 2.261, 1.947, 0.114, -1.357, -2.478, 1.126, 1.639, 2.314, 0.178, 0.911, 6.15, 5.966, 0.913, -0.358, 0.189, 0.117, 0.13, 0.331, -1.704, -0.175, -0.43, 0.186, -0.424, -0.319, -0.191, -0.189, -0.356, -0.465, -0.004, 0.125, 0.219, 0.16, -0.001, 0.103, 0.098, 0.245, -0.288, 0.506, 0.288, 0.627, -0.425, 0.073, 0.089, -0.563, -0.014, 0.072, 0.152, -0.042, 0.211, 0.118, 0.015, 0.048, -0.18, -0.033, -0.068, 0.087, -0.1, -0.001, 0.091, -0.064, -1.178, -0.551, -0.974, 0.743, 1.12, -1.893, 3.343, -1.485, 1.735, 4.651, 4.382, 0.3, 0.159, 1.159, 4.496, 3.856, 1.811, -1.012, -2.662, -1.449, -4.838, -5.329, 0.16, 1.083, -1.02, 3.19, -3.31, 2.41, 2.7, -2.96, -1.38, 1.87]
  quadruplets:
    min_pt_gev: 0.524
    max_tip_cm: 0.45
    max_zip_cm: 16.2
    max_tight_score: 0
    weights:
      constant: 7.27
      layers: 2.06
      chi2: 0.04
      log_chi2: 1.47
      window: 0.46
      hit_density: 0.38
      event_hits: 0.92
      innermost: -1.75
      barrels: -2.45
      slope: -1.07
      first_radius: 0.41
      last_radius: -2.77
      zip: 0.48
      inverse_pt: 3.19
      log_inverse_pt: -2.34
      tip: 0
      log_tip: 0
      tip_error: -0.08
      inner_holes: 2.45
      middle_holes: 5.22
      outer_holes: 3.61
      overlap_hits: 1.48
      overlap_fit: 0.44
      clusters: -1.44
      raised_charge: 1.45
      high_charge: 0
      low_charge: 3.97
      length: -0.79
      short_x: 0.73
      long_x: 0.29
      short_y: 0.78
      long_y: 0.23
      excess_y: -0.04
      edges: 1.31
      merged: 3.62
      least_charge: -5.08
      no_collision: 0
      shared_hits: 7.23
