/* The cluster finder for the ALICE time projection chamber, as a pipeline of the engine. */
#pragma once

#include "reco/api/backend.h"

extern const struct trk_pipeline trk_tpc_pipeline;
extern const struct trk_backend trk_tpc_cpu_backend;
