/* A plain, slow cluster finder that shares no arithmetic with the real one: whole rows, no fragments. */
#pragma once

#include "tests/reco/tpc/fixture.h"

struct reference {
    struct trk_tpc_counts counts; /* from noisy_pads on */
    uint32_t row_clusters[TRK_TPC_ROWS];
    struct trk_buffer clusters;
};

/* The digits are valid and not repeated. `gain_of` may be NULL. */
struct reference reference_find(struct trk_tpc_digits digits, const struct trk_tpc_settings *settings,
                                float (*gain_of)(uint32_t row, uint32_t pad));

/* Names the first difference. */
void expect_as_reference(const struct trk_tpc_result *result, const struct reference *expected,
                         const char *name);
