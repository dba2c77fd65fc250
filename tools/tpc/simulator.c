/* Fills time frames with helices from the interaction point, which start at random times. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/files/output_file.h"
#include "tools/tpc/digitizer.h"
#include "tools/tpc/tools.h"

#define RADIUS_CM_PER_GEV 667.1 /* in 0.5 T */
#define LEAST_PT_GEV 0.15
#define MEAN_EXTRA_PT_GEV 0.5
#define LARGEST_ETA 1.2
#define LARGEST_PHI_RAD 1.2 /* from the sector's centre line: slow tracks curl in from far away */
#define LARGEST_SINE 0.9    /* of the angle to the rows' normal, at which a track is given up */
#define MEAN_EXTRA_IONISATION 0.25
/* Measured: the cells that a track fires on average, counting those tracks that miss the sector. */
#define CELLS_PER_TRACK 143.0

#define AT(field) offsetof(struct trk_tpc_simulator_options, field)

static const char *const format_names[] = {"digits", "pages-v1", "pages-v2", "pages-v3", "pages-v4", NULL};

const struct trk_option trk_tpc_simulator_option_table[] = {
    {"--occupancy", "SHARE", TRK_OPTION_NUMBER, AT(occupancy), "About this share of the cells has a digit",
     "0.15", .max = 0.5},
    {"--orbits", "N", TRK_OPTION_U32, AT(orbits), "The length of a frame, at 445.5 time bins each", "32",
     .min = 1, .max = 588},
    {"--sector", "N", TRK_OPTION_U32, AT(sector), "The sector", "0", .max = TRK_TPC_SECTORS - 1},
    {"--format", NULL, TRK_OPTION_CHOICE, AT(format), "12-byte digits, or zero-suppressed pages", "digits",
     .choices = format_names},
    {"--channel-map", "PATH", TRK_OPTION_TEXT, AT(channel_map_path),
     .help = "The wiring for pages of versions 3 and 4 (default: the simulator's own)"},
    {0},
};

struct simulator {
    struct trk_tpc_simulator_options options;
    uint64_t seed;
    struct trk_output_file truth;
    struct trk_buffer digits;
    struct trk_tpc_channel_map map;
};

struct track {
    uint64_t event_number;
    uint32_t number;
    double start_bin, phi_rad, curvature_per_cm, dz_ds, ionisation;
};

static void draw_track(struct track *track, struct trk_random *random)
{
    double pt_gev = LEAST_PT_GEV + MEAN_EXTRA_PT_GEV * trk_random_exponential(random);
    track->curvature_per_cm = (trk_random_below(random, 2) ? 1 : -1) / (RADIUS_CM_PER_GEV * pt_gev);
    track->phi_rad = trk_random_between(random, -LARGEST_PHI_RAD, LARGEST_PHI_RAD);
    track->dz_ds = sinh(trk_random_between(random, 0, LARGEST_ETA));
    track->ionisation = 1 + MEAN_EXTRA_IONISATION * trk_random_exponential(random);
}

/* False if the track does not cross the row within the sector. */
static bool cross_row(const struct track *track, const struct trk_tpc_row_shape *row,
                      struct trk_tpc_sim_hit *sim_hit)
{
    double sine = sin(track->phi_rad) + track->curvature_per_cm * row->x_cm;
    if (fabs(sine) > LARGEST_SINE)
        return false;
    double cosine = sqrt(1 - sine * sine);
    sim_hit->y_cm = (cos(track->phi_rad) - cosine) / track->curvature_per_cm;
    if (fabs(sim_hit->y_cm) > row->pads * row->pad_width_cm / 2)
        return false;
    double path_cm = (asin(sine) - track->phi_rad) / track->curvature_per_cm;
    sim_hit->drift_cm = TRK_TPC_FULL_DRIFT_CM - path_cm * track->dz_ds;
    sim_hit->dy_dx = sine / cosine;
    sim_hit->ddrift_dx = -track->dz_ds / cosine;
    return sim_hit->drift_cm > 0;
}

static void follow_track(struct trk_tpc_digitizer *digitizer, const struct track *track, int32_t frame_bins,
                         FILE *truth)
{
    struct trk_tpc_sim_hit sim_hit = {.start_bin = track->start_bin, .ionisation = track->ionisation};
    for (sim_hit.row = 0; sim_hit.row < TRK_TPC_ROWS; sim_hit.row++) {
        if (!cross_row(track, trk_tpc_row_shape(digitizer, sim_hit.row), &sim_hit))
            continue;
        trk_tpc_digitizer_ionise(digitizer, &sim_hit);
        double bin = trk_tpc_true_bin(&sim_hit);
        if (truth && bin >= 0 && bin < frame_bins)
            (void)fprintf(truth, "%" PRIu64 ",%u,%u,%.3f,%.3f,%.1f\n", track->event_number, track->number,
                          sim_hit.row, trk_tpc_true_pad(digitizer, &sim_hit), bin, sim_hit.drift_cm);
    }
}

static bool fill_frame(struct simulator *simulator, struct trk_tpc_digitizer *digitizer,
                       uint64_t event_number)
{
    struct trk_random random = trk_random_start(simulator->seed, 2 * event_number);
    int32_t frame_bins =
        (int32_t)(simulator->options.orbits * TRK_TPC_ORBIT_CROSSINGS / TRK_TPC_BIN_CROSSINGS);
    /* Tracks overlap, so occupancy saturates. */
    double tracks_per_bin = -log1p(-simulator->options.occupancy) * TRK_TPC_PADS / CELLS_PER_TRACK;
    /* Charge from before the frame is still drifting when it starts. */
    struct track track = {event_number, .start_bin = -TRK_TPC_FULL_DRIFT_CM / TRK_TPC_DRIFT_CM_PER_BIN};
    while (tracks_per_bin > 0 &&
           (track.start_bin += trk_random_exponential(&random) / tracks_per_bin) < frame_bins) {
        if (!trk_tpc_digitizer_advance(digitizer, track.start_bin))
            return false;
        draw_track(&track, &random);
        follow_track(digitizer, &track, frame_bins, simulator->truth.stream);
        track.number++;
    }
    return trk_tpc_digitizer_finish(digitizer, frame_bins);
}

bool trk_tpc_simulator_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                            struct trk_error *error)
{
    struct simulator *simulator = opaque;
    const struct trk_tpc_simulator_options *options = &simulator->options;
    const struct trk_tpc_frame frame = {options->sector, (uint32_t)((event_number - 1) * options->orbits)};
    simulator->digits.size = 0;
    struct trk_tpc_digitizer *digitizer = trk_tpc_digitizer_create(
        frame.sector, trk_random_start(simulator->seed, 2 * event_number + 1), &simulator->digits);
    bool ok = digitizer && fill_frame(simulator, digitizer, event_number);
    trk_tpc_digitizer_destroy(digitizer);
    if (!ok)
        return trk_fail(error, "no memory for a frame of %u orbits", options->orbits);
    return trk_tpc_write_frame(body, frame, trk_tpc_digits_in(&simulator->digits), options->format,
                               &simulator->map, error) &&
           (!simulator->truth.stream || trk_output_check(&simulator->truth, error));
}

/* The pages cannot be read without the map, so it goes beside them, with a configuration that names it. */
static bool write_map_files(const struct trk_tpc_channel_map *map, const char *folder,
                            struct trk_error *error)
{
    struct trk_output_file file = {0};
    if (!trk_output_open(&file, folder, "channel-map.csv", error))
        return false;
    trk_tpc_channel_map_write(map, file.stream);
    if (!trk_output_close(&file, error) || !trk_output_open(&file, folder, "reco.yaml", error))
        return false;
    (void)fputs("pipeline: tpc\ntpc:\n  channel_map: channel-map.csv\n", file.stream);
    return trk_output_close(&file, error);
}

static bool choose_map(struct simulator *simulator, const char *folder, struct trk_error *error)
{
    const struct trk_tpc_simulator_options *options = &simulator->options;
    if (options->format < TRK_TPC_PAGES_V3)
        return !options->channel_map_path ||
               trk_fail(error, "--channel-map needs --format pages-v3 or pages-v4");
    if (options->channel_map_path)
        return trk_tpc_channel_map_read(&simulator->map, options->channel_map_path, error);
    trk_tpc_simulated_channel_map(&simulator->map);
    return !folder || write_map_files(&simulator->map, folder, error);
}

void *trk_tpc_simulator_open(const struct trk_simulation *simulation, struct trk_error *error)
{
    if (simulation->conditions_path) {
        trk_fail(error, "the TPC simulator takes no conditions: all its pads have the same gain");
        return NULL;
    }
    struct simulator *simulator = trk_allocate(sizeof *simulator, "the simulator", error);
    if (!simulator)
        return NULL;
    simulator->options = *(const struct trk_tpc_simulator_options *)simulation->options;
    simulator->seed = simulation->seed;
    if (!choose_map(simulator, simulation->folder, error) ||
        (simulation->truth_folder &&
         !trk_output_open(&simulator->truth, simulation->truth_folder, "crossings.csv", error))) {
        free(simulator);
        return NULL;
    }
    if (simulator->truth.stream)
        (void)fputs("event,track,row,pad,time,drift_cm\n", simulator->truth.stream);
    return simulator;
}

bool trk_tpc_simulator_close(void *opaque, struct trk_error *error)
{
    struct simulator *simulator = opaque;
    bool ok = trk_output_close(&simulator->truth, error);
    trk_buffer_free(&simulator->digits);
    free(simulator);
    return ok;
}
