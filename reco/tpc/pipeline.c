#include "reco/tpc/pipeline.h"

#include <stdlib.h>

#include "reco/tpc/detector/parameters.h"
#include "reco/tpc/output/monitor.h"
#include "reco/tpc/simulation/raw_writer.h"

static const char *const cause_texts[] = {
    [0] = "",
    [TRK_TPC_CAUSE_SECTION_LENGTH] = "a section runs past the end of the frame",
    [TRK_TPC_CAUSE_NO_FRAME] = "no TPC_FRAME section",
    [TRK_TPC_CAUSE_FRAMES_DIFFER] = "the TPC_FRAME sections differ",
    [TRK_TPC_CAUSE_SECTOR] = "no such sector",
    [TRK_TPC_CAUSE_RECORD_SIZE] = "a section's records have the wrong size",
    [TRK_TPC_CAUSE_SECTIONS] = "too many sections",
    [TRK_TPC_CAUSE_CLUSTERS] = "more clusters than max_clusters",
    [TRK_TPC_CAUSE_PAGE_VERSION_UNKNOWN] = "pages of an unknown version",
    [TRK_TPC_CAUSE_PAGE_VERSION_3] =
        "pages of version 3 (link-based) need a channel map: set tpc.channel_map",
    [TRK_TPC_CAUSE_PAGE_VERSION_4] = "pages of version 4 (dense) need a channel map: set tpc.channel_map",
    [TRK_TPC_CAUSE_PAGE_VERSION_5] = "pages of version 5 (dense with 10-bit blocks)",
    [TRK_TPC_CAUSE_PAGES_LOST] =
        "no page could be used: all are broken, missing, or of another sector or time",
};

static const char *cause_text(uint16_t status, uint16_t cause)
{
    (void)status;
    return cause < TRK_COUNT_OF(cause_texts) ? cause_texts[cause] : "";
}

static const struct trk_product products[] = {{"clusters", TRK_TYPE_RESULTS}};

static const struct trk_pipeline_methods methods = {
    .create_parameters = trk_tpc_parameters_create,
    .destroy_parameters = free,
    .warm_up_event = trk_tpc_warm_up_event,
    .bulk_sections = (const uint32_t[]){TRK_SECTION_TPC_DIGITS, TRK_SECTION_TPC_PAGES, 0},
    .cpu = &trk_tpc_cpu_backend,
    .cpu_batch_events = 1,
    .monitor_bytes = sizeof(struct trk_tpc_monitor),
    .observe = trk_tpc_observe,
    .read_series = trk_tpc_read_series,
};

const struct trk_pipeline trk_tpc_pipeline = {
    .name = "tpc",
    .wire_id = TRK_PIPELINE_TPC,
    .settings = trk_tpc_setting_table,
    .settings_bytes = sizeof(struct trk_tpc_settings),
    .products = products,
    .product_count = TRK_COUNT_OF(products),
    .series = trk_tpc_series_table,
    .series_count = TRK_TPC_SERIES_COUNT,
    /* One frame fills a GPU. Three streams keep the bus busy while a frame is worked on and copied out. */
    .default_capacity = {.events = 1, .input_bytes = 512ULL << 20},
    .largest_capacity = {.events = 256, .input_bytes = 2ULL << 30},
    .default_streams = 3,
    .cause_text = cause_text,
    .methods = &methods,
};
