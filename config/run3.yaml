# CMS conditions from Run 3 on, whose gain table yields electrons by itself. `conditions` must name such a folder.

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560
#conditions: /etc/trackd/conditions

pixel:
  layer_1: {electrons_per_vcal: 1, offset_electrons: 0, cluster_cut_electrons: 4000}
  other_layers: {electrons_per_vcal: 1, offset_electrons: 0, cluster_cut_electrons: 4000}
