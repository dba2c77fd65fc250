#include <string.h>

#include "reco/pixel/pipeline.h"
#include "reco/tpc/pipeline.h"

const struct trk_pipeline *const trk_pipelines[] = {
    &trk_pixel_pipeline,
    &trk_tpc_pipeline,
    NULL,
};

const struct trk_pipeline *trk_pipeline_named(const char *name)
{
    const struct trk_pipeline *const *pipeline = trk_pipelines;
    while (*pipeline && strcmp((*pipeline)->name, name) != 0)
        pipeline++;
    return *pipeline;
}

const struct trk_pipeline *trk_pipeline_with_id(uint16_t wire_id)
{
    const struct trk_pipeline *const *pipeline = trk_pipelines;
    while (*pipeline && (*pipeline)->wire_id != wire_id)
        pipeline++;
    return *pipeline;
}
