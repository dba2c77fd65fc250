"""Plots the beam spot and the pT spectrum.  Usage: beam_and_spectrum.py RESULTS.parquet PLOT.png

Make the input with `python -m trackd export`. The position is relative to the daemon's beam spot.
"""

import sys

import awkward as ak
import numpy as np
from matplotlib.figure import Figure

UM_PER_CM = 1e4

if len(sys.argv) != 3:
    sys.exit(__doc__)
events = ak.from_parquet(sys.argv[1], columns=["tracks", "vertices"])
tracks, vertex_z_cm = ak.flatten(events.tracks), ak.flatten(events.vertices.z).to_numpy()
good = tracks[(tracks.pt > 1) & (ak.num(tracks.hits) >= 4)]
phi, tip_um, error_um = (
    good.phi.to_numpy(),
    good.tip.to_numpy() * UM_PER_CM,
    good.tip_error.to_numpy() * UM_PER_CM,
)

# A track from (x, y) has tip = x sin(phi) - y cos(phi). Later rounds leave out the products of decays.
slopes = np.column_stack([np.sin(phi), -np.cos(phi)])
kept = np.ones(len(phi), bool)
for _ in range(4):
    beam_um = np.linalg.lstsq(slopes[kept] / error_um[kept, None], (tip_um / error_um)[kept], rcond=None)[0]
    kept = np.abs(tip_um - slopes @ beam_um) < 3 * error_um
print(f"x = {beam_um[0]:.0f} um, y = {beam_um[1]:.0f} um, z = {vertex_z_cm.mean():.2f} cm")

figure = Figure(figsize=(10, 4), layout="constrained")
left, right = figure.subplots(1, 2)
order = np.argsort(phi)
left.hist2d(phi, tip_um, bins=(32, 40), range=((-np.pi, np.pi), (-600, 600)), cmap="Blues")
left.plot(phi[order], slopes[order] @ beam_um, color="red")
left.set(
    xlabel="φ (rad)", ylabel="tip (µm)", title=f"Beam at x = {beam_um[0]:.0f} µm, y = {beam_um[1]:.0f} µm"
)
right.hist(tracks.pt, bins=np.geomspace(0.2, 50, 40), histtype="step")
right.set(xlabel="pT (GeV)", ylabel="Tracks", xscale="log", yscale="log", title=f"{len(events)} events")
figure.savefig(sys.argv[2])
