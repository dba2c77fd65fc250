#include "reco/pixel/pipeline.h"

#include <stdlib.h>

#include "reco/pixel/description/load.h"
#include "reco/pixel/detector/hit_rules.h"
#include "reco/pixel/event/workspace.h"
#include "reco/pixel/output/monitor.h"
#include "reco/pixel/output/selected.h"
#include "reco/pixel/output/sums.h"
#include "reco/pixel/simulation/warm_up.h"

static void *create_parameters(const void *settings, const char *conditions_path, uint64_t *conditions_hash,
                               struct trk_error *error)
{
    if (!trk_pixel_settings_check(settings, error))
        return NULL;
    struct trk_pixel_parameters *params = calloc(1, sizeof *params);
    if (!params) {
        trk_fail(error, "no memory for the conditions");
        return NULL;
    }
    if (!trk_conditions_load(&params->conditions, conditions_path, error)) {
        free(params);
        return NULL;
    }
    *conditions_hash = trk_conditions_hash(&params->conditions);
    params->settings = *(const struct trk_pixel_settings *)settings;
    if ((!conditions_path || trk_check_gains(params, error)) && trk_pixel_parameters_derive(params, error))
        return params;
    free(params);
    return NULL;
}

static bool warm_up_event(const void *params, uint32_t seed, struct trk_buffer *body, struct trk_error *error)
{
    return trk_pixel_warm_up_event(&((const struct trk_pixel_parameters *)params)->conditions, seed, body,
                                   error);
}

static const char *cause_text(uint16_t status, uint16_t cause)
{
    static const char *const limits[] = {
        [0] = "",
        [TRK_LIMIT_WORDS] = "words",
        [TRK_LIMIT_HITS] = "hits",
        [TRK_LIMIT_TRACKING_HITS] = "tracking_hits",
        [TRK_LIMIT_NEIGHBOURS] = "neighbours",
        [TRK_LIMIT_HIT_TRIPLES] = "hit_triples",
        [TRK_LIMIT_LINKS] = "links",
        [TRK_LIMIT_LINKS_PER_HIT] = "links_per_hit",
        [TRK_LIMIT_NTUPLETS] = "ntuplets",
        [TRK_LIMIT_CANDIDATES] = "candidates",
    };
    static const char *const malformations[] = {
        [0] = "",
        [TRK_MALFORMED_NO_KNOWN_FED] = "no_known_fed",
        [TRK_MALFORMED_MIXED_INPUTS] = "mixed_inputs",
        [TRK_MALFORMED_SECTIONS] = "too_many_sections",
    };
    if (status == TRK_STATUS_MALFORMED && cause < TRK_COUNT_OF(malformations))
        return malformations[cause];
    return status == TRK_STATUS_OVER_LIMIT && cause < TRK_COUNT_OF(limits) ? limits[cause] : "";
}

static const struct trk_product products[TRK_PIXEL_PRODUCTS] = {
    [TRK_PRODUCT_TRACKS] = {"tracks", TRK_TYPE_RESULTS},
    [TRK_PRODUCT_HITS] = {"hits", TRK_TYPE_HITS},
    [TRK_PRODUCT_ERRORS] = {"errors", TRK_TYPE_ERRORS},
};

static const struct trk_pipeline_methods methods = {
    .create_parameters = create_parameters,
    .destroy_parameters = free,
    .warm_up_event = warm_up_event,
    .bulk_sections = (const uint32_t[]){TRK_SECTION_FED_DATA, TRK_SECTION_DIGIS, TRK_SECTION_SPACE_POINTS, 0},
    .cpu = &trk_pixel_cpu_backend,
    .cpu_batch_events = 4,
    .monitor_counts_bytes = sizeof(struct trk_pixel_monitor_counts),
    .monitor_bytes = sizeof(struct trk_pixel_monitor),
    .observe = trk_pixel_observe,
    .read_series = trk_pixel_read_series,
    .read_map = trk_pixel_read_map,
    .print_calibration = trk_pixel_print_calibration,
};

const struct trk_pipeline trk_pixel_pipeline = {
    .name = "pixel",
    .wire_id = TRK_PIPELINE_PIXEL,
    .settings = trk_pixel_setting_table,
    .settings_bytes = sizeof(struct trk_pixel_settings),
    .products = products,
    .product_count = TRK_PIXEL_PRODUCTS,
    .series = trk_pixel_series,
    .series_count = TRK_PIXEL_SERIES_COUNT,
    .default_capacity = {64, 20U << 20},
    .largest_capacity = {TRK_PIXEL_MAX_BATCH_EVENTS, 128U << 20},
    .default_streams = 4,
    .cause_text = cause_text,
    .sums = &trk_pixel_sums_kind,
    .select = trk_pixel_select,
    .methods = &methods,
};
