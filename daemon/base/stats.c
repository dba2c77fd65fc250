#include "daemon/base/stats.h"

#define US 1000ULL
#define MS 1000000ULL

const char *const trk_daemon_state_names[TRK_STATE_COUNT] = {"starting", "idle", "running", "blocked",
                                                             "draining"};

const uint64_t trk_duration_bounds_ns[TRK_DURATION_BUCKETS] = {
    100 * US, 250 * US, 500 * US, 1 * MS,   2 * MS,   3 * MS,    5 * MS,    10 * MS,    15 * MS,
    25 * MS,  50 * MS,  100 * MS, 250 * MS, 500 * MS, 1000 * MS, 2500 * MS, 10000 * MS, UINT64_MAX,
};
