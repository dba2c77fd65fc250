#include "tools/pipelines/registry.h"

#include <string.h>

#include "tools/pixel/pixel_tools.h"
#include "tools/tpc/tools.h"

/* The first is the default. */
static const struct trk_pipeline_tools *const all_tools[] = {
    &trk_pixel_tools,
    &trk_tpc_tools,
    NULL,
};

const struct trk_pipeline_tools *trk_tools_named(const char *name, struct trk_error *error)
{
    for (size_t i = 0; all_tools[i]; i++)
        if (!name || strcmp(all_tools[i]->name, name) == 0)
            return all_tools[i];
    trk_fail(error, "there is no pipeline '%s'; the choices are", name);
    for (size_t i = 0; all_tools[i]; i++)
        trk_fail(error, i == 0 ? "%s %s" : "%s, %s", error->text, all_tools[i]->name);
    return NULL;
}

const struct trk_pipeline_tools *trk_tools_with_id(uint16_t wire_id, struct trk_error *error)
{
    const struct trk_pipeline *pipeline = trk_pipeline_with_id(wire_id);
    if (pipeline)
        return trk_tools_named(pipeline->name, error);
    trk_fail(error, "pipeline number %u is unknown to this version of trackctl", wire_id);
    return NULL;
}
