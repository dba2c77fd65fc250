/* The conditions of the CMS Phase-1 pixel detector, read from a folder or built in. */
#pragma once

#include "reco/pixel/detector/conditions.h"

/* Both set every byte. Every float that is read is finite and plausible. */
bool trk_conditions_read(struct trk_conditions *conditions, const char *folder, struct trk_error *error);
void trk_conditions_ideal(struct trk_conditions *conditions);
