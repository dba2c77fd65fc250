# The least that runs, with the built-in detector, on a GPU if there is one:
#   trackctl simulate --events 100 --out sample
#   trackd --config minimal.yaml &
#   trackctl tail --endpoint tcp://127.0.0.1:5560 &
#   trackctl replay sample/raw.bin --endpoint tcp://127.0.0.1:5550
inputs:
  - endpoint: tcp://127.0.0.1:5550     # SUB, connects
outputs:
  - endpoint: tcp://127.0.0.1:5560     # PUB, binds
