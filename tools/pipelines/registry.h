/* Finds a pipeline's tools by name or by wire id. A NULL name gives the default pipeline's. */
#pragma once

#include "tools/api/pipeline_tools.h"

const struct trk_pipeline_tools *trk_tools_named(const char *name, struct trk_error *error);
const struct trk_pipeline_tools *trk_tools_with_id(uint16_t wire_id, struct trk_error *error);
