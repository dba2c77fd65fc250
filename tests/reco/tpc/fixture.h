/* An engine for the TPC pipeline with one batch, and the means to write frames for it. */
#pragma once

#include "reco/tpc/detector/parameters.h"
#include "reco/tpc/output/result.h"
#include "reco/tpc/simulation/raw_writer.h"
#include "tests/support/backends.h"

enum {
    FIXTURE_SECTOR = 7,
    FIXTURE_EVENTS = 4,
    FIXTURE_INPUT_BYTES = 8 << 20,
};

/* The orbit counter wraps within this frame. */
#define FIXTURE_FRAME ((struct trk_tpc_frame){FIXTURE_SECTOR, UINT32_MAX - 1})

struct fixture {
    struct trk_engine *engine;
    struct trk_setup *setup;
    struct trk_batch *batch;
    struct trk_buffer digits; /* what fixture_add collects */
    struct trk_buffer body;   /* what fixture_run runs */
};

struct trk_tpc_settings default_settings(void);

/* The simulator's channel map, and settings that name a file of it. */
const struct trk_tpc_channel_map *fixture_map(void);
struct trk_tpc_settings settings_with_map(void);
struct fixture fixture_open_with_map(enum trk_backend_kind backend);

/* With the default settings. */
struct fixture fixture_open(enum trk_backend_kind backend);
void fixture_configure(struct fixture *fixture, const struct trk_tpc_settings *settings,
                       const char *gains_path);
void fixture_close(struct fixture *fixture);

void fixture_add(struct fixture *fixture, uint32_t row, uint32_t pad, int32_t bin, float charge_adc);
void fixture_add_section(struct fixture *fixture, uint32_t type, uint32_t record_bytes, uint64_t count,
                         const void *records);
/* Makes the body anew from the digits; for pages it sorts them first. */
void fixture_write(struct fixture *fixture, enum trk_tpc_format format);

/* Results are valid until the next run. fixture_find writes the body and expects the status OK. */
const struct trk_batch_event *fixture_run(struct fixture *fixture);
struct trk_tpc_result fixture_find(struct fixture *fixture, enum trk_tpc_format format);
void fixture_expect_refusal(struct fixture *fixture, enum trk_status status, enum trk_tpc_cause cause,
                            const char *words);
