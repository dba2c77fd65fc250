/* Which tracks and events an output sends. */
#pragma once

#include "reco/api/settings.h"
#include "trackd/pixel.h"

#define TRK_MAX_SELECTED_REGIONS 64

struct trk_selection {
    float min_track_pt_gev;
    uint32_t min_quality; /* enum trk_quality, less one */
    float max_dz_cm;      /* 0 for any */
    struct trk_region_record regions[TRK_MAX_SELECTED_REGIONS];
    uint32_t region_count;
    bool event_regions;
    bool vertices_only;
    uint32_t min_tracks;
};

extern const struct trk_setting trk_selection_table[];
/* "loose", "tight", "high_purity", NULL. */
extern const char *const trk_quality_names[];

static inline bool trk_selection_cuts(const struct trk_selection *selection)
{
    return selection->min_track_pt_gev > 0 || selection->min_quality > 0 || selection->max_dz_cm > 0 ||
           selection->region_count > 0 || selection->event_regions || selection->vertices_only ||
           selection->min_tracks > 0;
}
