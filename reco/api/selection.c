#include "reco/api/selection.h"

#include "reco/api/setting_rows.h"

const char *const trk_quality_names[] = {"loose", "tight", "high_purity", NULL};

#define OWNER struct trk_region_record
static const struct trk_setting region_table[] = {
    {"eta", REAL(eta, "0", -10, 10), .help = "Its centre in eta."},
    {"phi_rad", REAL(phi_rad, "0", -7, 7), .help = "Its centre in phi."},
    {"max_deta", REAL(max_deta, "20", 0, 20), .help = "Half its size in eta."},
    {"max_dphi_rad", REAL(max_dphi_rad, "4", 0, 4), .help = "Half its size in phi."},
    {0},
};
#undef OWNER

#define OWNER struct trk_selection
const struct trk_setting trk_selection_table[] = {
    {"min_track_pt_gev", REAL(min_track_pt_gev, "0", 0, 1e6), .help = "Select tracks with at least this pT."},
    {"min_quality", CHOICE(min_quality, "loose", trk_quality_names),
     .help = "Select tracks of at least this quality."},
    {"max_dz_cm", REAL(max_dz_cm, "0", 0, 1000),
     .help =
         "Select tracks whose zip is within this of the leading vertex, and none without a vertex. 0: any."},
    {"regions", LIST(regions, region_count, region_table),
     .help = "Select tracks whose direction at the beam is in one of these."},
    {"event_regions", BOOL(event_regions, "false"),
     .help = "Add the regions that came with the event to `regions`."},
    {"min_tracks", NUMBER(min_tracks, "0", 0, UINT32_MAX),
     .help = "Send only events with this many selected tracks, or with a status other than ok."},
    {"vertices_only", BOOL(vertices_only, "false"), .help = "Send no tracks. `min_tracks` still applies."},
    {0},
};
#undef OWNER
