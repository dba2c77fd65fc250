# The ALICE TPC cluster finder: each event is one sector's time frame. See docs/tpc.md.
pipeline: tpc

inputs:
  - endpoint: tcp://127.0.0.1:5550
outputs:
  - endpoint: tcp://127.0.0.1:5560

# A file of pad gains. Without it, every gain is 1.
#conditions: /etc/trackd/tpc-gains.csv

# A batch must hold a whole frame: this is 44 million digits, or 32 orbits at 21% occupancy.
batch:
  size: 512MiB

tpc:
  # Pages of versions 3 and 4 need the wiring: O2's folder of TABLE-*.txt files, or a CSV file.
  #channel_map: /opt/O2/share/Detectors/TPC/files

  # The defaults, which are those of ALICE O2.
  peak_adc: 3
  q_tot_adc: 5
  noisy_pads:
    window_bins: 4000
