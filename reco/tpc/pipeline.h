/* The cluster finder for the ALICE time projection chamber, as a pipeline of the engine. */
#ifndef RECO_TPC_PIPELINE_H
#define RECO_TPC_PIPELINE_H

#include "reco/api/backend.h"

extern const struct trk_pipeline trk_tpc_pipeline;
extern const struct trk_backend trk_tpc_cpu_backend;

#endif
