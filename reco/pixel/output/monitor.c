#include "reco/pixel/output/monitor.h"

#include <math.h>

#include "reco/base/clock.h"
#include "reco/pixel/event/error_names.h"
#include "reco/pixel/output/calibration.h"
#include "reco/pixel/output/module_map.h"
#include "reco/pixel/output/sums.h"

/* An event's tracks take some tens of microseconds, so this holds their cost below 1% at any event rate. */
#define SAMPLING_PERIOD_NS (10 * TRK_NS_PER_MS)
#define SAMPLED ", from up to 100 events a second"

#define ERROR_TYPE(type, label) TRK_FED_ERROR_##type,
#define ERROR_LABEL(type, label) label,
static const uint16_t error_types[] = {TRK_PIXEL_ERROR_TYPES(ERROR_TYPE)};
static const char *const error_labels[] = {TRK_PIXEL_ERROR_TYPES(ERROR_LABEL)};

static const char *const axes[] = {"x", "y", "z"};

#define LABELLED(name, names) .bins = TRK_COUNT_OF(names), .label_name = (name), .labels = (names)
#define HISTOGRAM(from, to)                                                                                  \
    .kind = TRK_SERIES_HISTOGRAM, .bins = TRK_PIXEL_HISTOGRAM_BINS, .low = (from), .high = (to)

const struct trk_series trk_pixel_series[TRK_PIXEL_SERIES_COUNT] = {
    [TRK_PIXEL_SERIES_HITS] = {"hits", "Hits reconstructed", TRK_SERIES_COUNTER, .bins = 1},
    [TRK_PIXEL_SERIES_TRACKS] = {"tracks", "Tracks reconstructed", TRK_SERIES_COUNTER, .bins = 1},
    [TRK_PIXEL_SERIES_VERTICES] = {"vertices", "Vertices reconstructed", TRK_SERIES_COUNTER, .bins = 1},
    [TRK_PIXEL_SERIES_FED_ERRORS] = {"fed_errors", "FED errors", TRK_SERIES_COUNTER,
                                     LABELLED("type", error_labels)},
    [TRK_PIXEL_SERIES_BEAM_FITTED] = {"beam_fitted_cm", "Beam fitted from tracks (cm)", TRK_SERIES_GAUGE,
                                      LABELLED("axis", axes)},
    [TRK_PIXEL_SERIES_BEAM_CONFIGURED] = {"beam_configured_cm", "Beam as configured (cm)", TRK_SERIES_GAUGE,
                                          LABELLED("axis", axes)},
    [TRK_PIXEL_SERIES_MODULES] = {"modules", "Modules in each state", TRK_SERIES_GAUGE,
                                  LABELLED("state", trk_module_state_names)},
    [TRK_PIXEL_SERIES_TRACK_PT] = {"track_pt_gev", "Track pT (GeV)" SAMPLED, HISTOGRAM(0, 6)},
    [TRK_PIXEL_SERIES_TRACK_ETA] = {"track_eta", "Track eta" SAMPLED, HISTOGRAM(-4.5, 4.5)},
    [TRK_PIXEL_SERIES_TRACK_PHI] = {"track_phi_rad", "Track phi (rad)" SAMPLED, HISTOGRAM(-M_PI, M_PI)},
    [TRK_PIXEL_SERIES_VERTEX_Z] = {"vertex_z_cm", "Vertex z from the beam spot (cm)" SAMPLED,
                                   HISTOGRAM(-15, 15)},
};

/* The outermost bins take what lies beyond them. */
static void fill(struct trk_pixel_monitor *monitor, enum trk_pixel_series_id id, double value)
{
    const struct trk_series *series = &trk_pixel_series[id];
    double bin = (value - series->low) / (series->high - series->low) * series->bins;
    monitor->histograms[id - TRK_PIXEL_SERIES_TRACK_PT][(uint32_t)fmin(fmax(bin, 0), series->bins - 1)]++;
}

static void sample_event(struct trk_pixel_monitor *monitor, const struct trk_section *tracks,
                         const struct trk_section *vertices)
{
    struct trk_track track;
    for (uint64_t i = 0; trk_section_read(tracks, i, &track, sizeof track); i++) {
        fill(monitor, TRK_PIXEL_SERIES_TRACK_PT, 1 / fabsf(track.q_over_pt_per_gev));
        fill(monitor, TRK_PIXEL_SERIES_TRACK_ETA, asinhf(track.cot_theta));
        fill(monitor, TRK_PIXEL_SERIES_TRACK_PHI, track.phi_rad);
    }
    struct trk_vertex vertex;
    for (uint64_t i = 0; trk_section_read(vertices, i, &vertex, sizeof vertex); i++)
        fill(monitor, TRK_PIXEL_SERIES_VERTEX_Z, vertex.z_cm);
}

static void clear_window(struct trk_pixel_window *window, uint32_t modules)
{
    memset(window, 0, offsetof(struct trk_pixel_window, module_hits) + modules * sizeof *window->module_hits);
}

static struct trk_pixel_window *window_for(struct trk_pixel_monitor *monitor,
                                           const struct trk_run_context *context)
{
    const struct trk_conditions *conditions =
        &((const struct trk_pixel_parameters *)context->parameters)->conditions;
    if (monitor->map.count == 0 || memcmp(&monitor->setup, &context->result, sizeof monitor->setup) != 0) {
        monitor->setup = context->result;
        monitor->beam = conditions->beam;
        trk_lay_out_modules(&monitor->map, conditions);
        for (int i = 0; i < 2; i++)
            clear_window(&monitor->windows[i], conditions->module_count);
    }
    if (monitor->windows[monitor->open_window].events >= TRK_PIXEL_WINDOW_EVENTS) {
        monitor->open_window ^= 1;
        clear_window(&monitor->windows[monitor->open_window], conditions->module_count);
    }
    return &monitor->windows[monitor->open_window];
}

void trk_pixel_observe(void *monitor, const struct trk_run_context *context, const struct trk_batch *batch)
{
    struct trk_pixel_monitor *pixel = monitor;
    struct trk_pixel_window *window = window_for(pixel, context);
    const struct trk_pixel_monitor_counts *monitor_counts = batch->store->monitor_counts;
    for (uint32_t module = 0; module < pixel->map.count; module++) {
        window->module_hits[module] += monitor_counts->module_hits[module];
        pixel->hits += monitor_counts->module_hits[module];
    }
    for (uint32_t type = 0; type < TRK_FED_ERROR_TYPE_END; type++)
        pixel->errors[type] += monitor_counts->errors[type];
    window->events += batch->event_count;

    uint64_t now_ns = trk_monotonic_ns();
    for (uint32_t i = 0; i < batch->event_count; i++) {
        struct trk_bytes body = batch->events[i].products[0];
        struct trk_section section;
        struct trk_pixel_counts counts;
        if (!trk_find_section(body, TRK_SECTION_PIXEL_COUNTS, &section) ||
            !trk_section_read(&section, 0, &counts, sizeof counts))
            continue;
        pixel->tracks += counts.tracks;
        pixel->vertices += counts.vertices;
        trk_pixel_sums_add(&window->sums, body);
        struct trk_section vertices;
        if (now_ns >= pixel->next_sample_ns && trk_find_section(body, TRK_SECTION_TRACKS, &section) &&
            trk_find_section(body, TRK_SECTION_VERTICES, &vertices)) {
            sample_event(pixel, &section, &vertices);
            pixel->next_sample_ns = now_ns + SAMPLING_PERIOD_NS;
        }
    }
}

static struct trk_fitted_beam recent_beam(const struct trk_pixel_monitor *monitor)
{
    double sums[2][TRK_MAX_SUMS];
    struct trk_pixel_sums both;
    for (int i = 0; i < 2; i++)
        memcpy(sums[i], &monitor->windows[i].sums, sizeof both);
    for (int i = 0; i < TRK_MAX_SUMS; i++)
        sums[0][i] += sums[1][i];
    memcpy(&both, sums[0], sizeof both);
    return trk_beam_of_sums(&both);
}

static const struct trk_module_map *judged_map(struct trk_pixel_monitor *monitor)
{
    const struct trk_pixel_window *windows = monitor->windows;
    struct trk_module_map *map = &monitor->map;
    map->events = windows[0].events + windows[1].events;
    for (struct trk_mapped_module *mapped = map->modules; mapped < map->modules + map->count; mapped++)
        mapped->hits = windows[0].module_hits[mapped->number] + windows[1].module_hits[mapped->number];
    trk_judge_modules(map);
    return map;
}

void trk_pixel_read_map(void *monitor, struct trk_module_map *map)
{
    const struct trk_module_map *judged = judged_map(monitor);
    memcpy(map, judged, offsetof(struct trk_module_map, modules) + judged->count * sizeof *map->modules);
}

static void count_states(const struct trk_module_map *map, double counts[TRK_MODULE_STATES])
{
    memset(counts, 0, TRK_MODULE_STATES * sizeof *counts);
    for (uint32_t i = 0; i < map->count; i++)
        counts[map->modules[i].state]++;
}

void trk_pixel_read_series(void *monitor, uint32_t series, double *bins)
{
    struct trk_pixel_monitor *pixel = monitor;
    switch (series) {
    case TRK_PIXEL_SERIES_HITS:
        bins[0] = (double)pixel->hits;
        break;
    case TRK_PIXEL_SERIES_TRACKS:
        bins[0] = (double)pixel->tracks;
        break;
    case TRK_PIXEL_SERIES_VERTICES:
        bins[0] = (double)pixel->vertices;
        break;
    case TRK_PIXEL_SERIES_FED_ERRORS:
        for (uint32_t i = 0; i < TRK_COUNT_OF(error_types); i++)
            bins[i] = (double)pixel->errors[error_types[i]];
        break;
    case TRK_PIXEL_SERIES_BEAM_FITTED:
        for (uint32_t axis = 0; axis < TRK_COUNT_OF(axes); axis++)
            bins[axis] = recent_beam(pixel).position_cm[axis];
        break;
    case TRK_PIXEL_SERIES_BEAM_CONFIGURED:
        for (uint32_t axis = 0; axis < TRK_COUNT_OF(axes); axis++)
            bins[axis] = pixel->map.count > 0 ? pixel->beam.position_cm[axis] : NAN;
        break;
    case TRK_PIXEL_SERIES_MODULES:
        count_states(judged_map(pixel), bins);
        break;
    default:
        for (uint32_t i = 0; i < TRK_PIXEL_HISTOGRAM_BINS; i++)
            bins[i] = (double)pixel->histograms[series - TRK_PIXEL_SERIES_TRACK_PT][i];
    }
}

bool trk_pixel_print_calibration(void *monitor, FILE *file, struct trk_error *error)
{
    struct trk_pixel_monitor *pixel = monitor;
    return trk_print_calibration(file, recent_beam(pixel), &pixel->beam, judged_map(pixel), error);
}
