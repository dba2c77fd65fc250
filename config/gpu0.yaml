# One instance of trackd on one GPU. The package installs this as /etc/trackd/gpu0.yaml, for trackd@gpu0.
# Check an edit with:  trackd --config /etc/trackd/gpu0.yaml --check
# See every key with:  trackd --config /etc/trackd/gpu0.yaml --print-config

inputs:
  # Connects to the readout. One connection carries about 3 GB/s; list more for more.
  - endpoint: tcp://127.0.0.1:5550

outputs:
  # Binds. To serve other hosts, use the address of the farm's network.
  - endpoint: tcp://127.0.0.1:5560

# Cabling, gains, geometry and beam spot. Real data needs them: without this key, trackd takes the built-in ideal
# detector, which fits only the events of `trackctl simulate`.
#conditions: /etc/trackd/conditions

# cuda, not auto: a node with a broken GPU should fail, not crawl along on its CPU.
backend: cuda
# An index, or better a UUID or PCI address from nvidia-smi.
device: 0

# Metrics and the status page. Give each instance on a host its own port.
http:
  port: 9730
