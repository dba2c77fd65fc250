# The layer pairs and cuts of Patatrack's pixeltrack-standalone, with every track that passes them published.
# It is for comparisons: many of these tracks are fake. docs/physics.md has the figures.
#
# The fit, the choice among duplicates and the vertex finder remain trackd's. Patatrack's limit on chi-squared per
# degree of freedom rises from 10 to 33 with pT; here it is one number.

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: /etc/trackd/conditions

pixel:
  min_quality: loose
  min_hits: 3

  doublets:
    max_z0_cm: 12
    min_pt_gev: 0.5
    layer_pairs:
      - {inner: B1, outer: B2, max_dphi_rad: 0.05, min_inner_z_cm: -20, max_inner_z_cm: 20,
         max_size_change: 28}
      - {inner: B2, outer: B3, max_dphi_rad: 0.05, min_inner_z_cm: -22, max_inner_z_cm: 22,
         max_size_change: 20}
      - {inner: B3, outer: B4, max_dphi_rad: 0.06, min_inner_z_cm: -22, max_inner_z_cm: 22,
         max_size_change: 20, starts_tracks: false}
      - {inner: B1, outer: D1+, max_dphi_rad: 0.07, min_inner_z_cm: 0, max_inner_z_cm: 30, max_dr_cm: 9,
         min_inner_size: 36, max_size_error: 20}
      - {inner: B1, outer: D1-, max_dphi_rad: 0.07, min_inner_z_cm: -30, max_inner_z_cm: 0, max_dr_cm: 9,
         min_inner_size: 36, max_size_error: 20}
      - {inner: B2, outer: D1+, max_dphi_rad: 0.06, min_inner_z_cm: 10, max_inner_z_cm: 30, max_dr_cm: 7,
         min_inner_size: 28, max_size_error: 20}
      - {inner: B2, outer: D1-, max_dphi_rad: 0.06, min_inner_z_cm: -30, max_inner_z_cm: -10, max_dr_cm: 7,
         min_inner_size: 28, max_size_error: 20}
      - {inner: B3, outer: D1+, max_dphi_rad: 0.06, min_inner_z_cm: 15, max_inner_z_cm: 30, max_dr_cm: 6,
         max_size_error: 20, starts_tracks: false}
      - {inner: B3, outer: D1-, max_dphi_rad: 0.06, min_inner_z_cm: -30, max_inner_z_cm: -15, max_dr_cm: 6,
         max_size_error: 20, starts_tracks: false}
      - {inner: D1+, outer: D2+, max_dphi_rad: 0.05, max_dr_cm: 5}
      - {inner: D1-, outer: D2-, max_dphi_rad: 0.05, max_dr_cm: 5}
      - {inner: D2+, outer: D3+, max_dphi_rad: 0.05, max_dr_cm: 5, starts_tracks: false}
      - {inner: D2-, outer: D3-, max_dphi_rad: 0.05, max_dr_cm: 5, starts_tracks: false}
      # These jump over a layer.
      - {inner: B1, outer: B3, max_dphi_rad: 0.05, min_inner_z_cm: -20, max_inner_z_cm: 20,
         max_size_change: 28}
      - {inner: B2, outer: B4, max_dphi_rad: 0.05, min_inner_z_cm: -22, max_inner_z_cm: 22,
         max_size_change: 20}
      - {inner: B1, outer: D2+, max_dphi_rad: 0.05, min_inner_z_cm: 0, max_inner_z_cm: 30, max_dr_cm: 9,
         min_inner_size: 36, max_size_error: 20}
      - {inner: B1, outer: D2-, max_dphi_rad: 0.05, min_inner_z_cm: -30, max_inner_z_cm: 0, max_dr_cm: 9,
         min_inner_size: 36, max_size_error: 20}
      - {inner: D1+, outer: D3+, max_dphi_rad: 0.05, max_dr_cm: 9}
      - {inner: D1-, outer: D3-, max_dphi_rad: 0.05, max_dr_cm: 9}

  links:
    # Patatrack's 0.002 and 0.003, over its ptmin of 0.9.
    max_kink_barrel_rad: 0.002222
    max_kink_disk_rad: 0.003333
    min_pt_gev: 0.348
    max_tip_layer_1_cm: 0.15
    max_tip_cm: 0.25
    fishbone: true

  fit: {merging_pt_gev: 1000}    # no cluster counts as merged
  triplets: {min_pt_gev: 0.5, max_tip_cm: 0.3, max_zip_cm: 12, max_chi2_per_dof: 30, max_shared_hits: 0}
  quadruplets: {min_pt_gev: 0.3, max_tip_cm: 0.5, max_zip_cm: 12, max_chi2_per_dof: 30, max_shared_hits: 1}

  vertices:
    min_pt_gev: 0.5
