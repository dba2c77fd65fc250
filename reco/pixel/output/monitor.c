#include "reco/pixel/output/monitor.h"

#include <math.h>

#include "reco/api/backend.h"
#include "reco/base/clock.h"
#include "reco/pixel/event/error_names.h"

/* An event's tracks take some tens of microseconds, so this holds their cost below 1% at any event rate. */
#define SAMPLING_PERIOD_NS (10 * TRK_NS_PER_MS)
#define SAMPLED ", from up to 100 events a second"

#define ERROR_TYPE(type, label) TRK_FED_ERROR_##type,
#define ERROR_LABEL(type, label) label,
static const uint16_t error_types[] = {TRK_PIXEL_ERROR_TYPES(ERROR_TYPE)};
static const char *const error_labels[] = {TRK_PIXEL_ERROR_TYPES(ERROR_LABEL)};

static const char *const axes[] = {"x", "y", "z"};

/* Each face of a disk has an inner ring of 22 modules, then an outer ring of 34. */
// clang-format off
#define DISK_FACE(title, first) {title, first, 1, 22}, {title, (first) + 22, 1, 34}
// clang-format on
#define DISK(title, first) DISK_FACE(title, first), DISK_FACE(title, (first) + 56)

static const struct trk_map_panel panels[] = {
    {"Barrel 1", 0, 8, 12}, {"Barrel 2", 96, 8, 28}, {"Barrel 3", 320, 8, 44}, {"Barrel 4", 672, 8, 64},
    DISK("Disk 1+", 1184),  DISK("Disk 2+", 1296),   DISK("Disk 3+", 1408),    DISK("Disk 1-", 1520),
    DISK("Disk 2-", 1632),  DISK("Disk 3-", 1744),
};

#define LABELLED(name, names) .bins = TRK_COUNT_OF(names), .label_name = (name), .labels = (names)
#define HISTOGRAM(from, to)                                                                                  \
    .kind = TRK_SERIES_HISTOGRAM, .bins = TRK_PIXEL_HISTOGRAM_BINS, .low = (from), .high = (to)

const struct trk_series trk_pixel_series[TRK_PIXEL_SERIES_COUNT] = {
    [TRK_PIXEL_SERIES_HITS] = {"hits", "Hits reconstructed", TRK_SERIES_COUNTER, .bins = 1},
    [TRK_PIXEL_SERIES_TRACKS] = {"tracks", "Tracks reconstructed", TRK_SERIES_COUNTER, .bins = 1},
    [TRK_PIXEL_SERIES_VERTICES] = {"vertices", "Vertices reconstructed", TRK_SERIES_COUNTER, .bins = 1},
    [TRK_PIXEL_SERIES_FED_ERRORS] = {"fed_errors", "FED errors", TRK_SERIES_COUNTER,
                                     LABELLED("type", error_labels)},
    [TRK_PIXEL_SERIES_BEAM_FITTED] = {"beam_fitted_cm", "Beam fitted from tracks (cm)" SAMPLED,
                                      TRK_SERIES_GAUGE, LABELLED("axis", axes)},
    [TRK_PIXEL_SERIES_BEAM_CONFIGURED] = {"beam_configured_cm", "Beam as configured (cm)", TRK_SERIES_GAUGE,
                                          LABELLED("axis", axes)},
    [TRK_PIXEL_SERIES_MODULE_HITS] = {"module_hits", "Hits in each module", TRK_SERIES_MAP,
                                      .bins = TRK_CMS_MODULES, .panels = panels,
                                      .panel_count = TRK_COUNT_OF(panels)},
    [TRK_PIXEL_SERIES_TRACK_PT] = {"track_pt_gev", "Track pT (GeV)" SAMPLED, HISTOGRAM(0, 6)},
    [TRK_PIXEL_SERIES_TRACK_ETA] = {"track_eta", "Track eta" SAMPLED, HISTOGRAM(-3, 3)},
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
        trk_beam_fit_add_track(&monitor->beam_fit, &monitor->beam, &track);
    }
    struct trk_vertex vertex;
    for (uint64_t i = 0; trk_section_read(vertices, i, &vertex, sizeof vertex); i++) {
        fill(monitor, TRK_PIXEL_SERIES_VERTEX_Z, vertex.z_cm);
        trk_beam_fit_add_vertex(&monitor->beam_fit, &monitor->beam, &vertex);
    }
}

void trk_pixel_observe(struct trk_pixel_monitor *monitor, const struct trk_conditions *conditions,
                       const struct trk_batch *batch)
{
    const struct trk_pixel_monitor_counts *monitor_counts = batch->store->monitor_counts;
    for (uint32_t module = 0; module < TRK_CMS_MODULES; module++)
        monitor->module_hits[module] += monitor_counts->module_hits[module];
    for (uint32_t type = 0; type < TRK_FED_ERROR_TYPE_END; type++)
        monitor->errors[type] += monitor_counts->errors[type];
    monitor->beam = conditions->beam;
    monitor->knows_beam = true;

    uint64_t now_ns = trk_monotonic_ns();
    for (uint32_t i = 0; i < batch->event_count; i++) {
        struct trk_bytes body = batch->events[i].products[0];
        struct trk_section section;
        struct trk_pixel_counts counts;
        if (!trk_find_section(body, TRK_SECTION_PIXEL_COUNTS, &section) ||
            !trk_section_read(&section, 0, &counts, sizeof counts))
            continue;
        monitor->tracks += counts.tracks;
        monitor->vertices += counts.vertices;
        struct trk_section vertices;
        if (now_ns >= monitor->next_sample_ns && trk_find_section(body, TRK_SECTION_TRACKS, &section) &&
            trk_find_section(body, TRK_SECTION_VERTICES, &vertices)) {
            sample_event(monitor, &section, &vertices);
            monitor->next_sample_ns = now_ns + SAMPLING_PERIOD_NS;
        }
    }
}

static void copy_totals(const uint64_t *totals, uint32_t count, double *bins)
{
    for (uint32_t i = 0; i < count; i++)
        bins[i] = (double)totals[i];
}

void trk_pixel_read_series(const void *monitor, uint32_t series, double *bins)
{
    const struct trk_pixel_monitor *pixel = monitor;
    uint32_t count = trk_pixel_series[series].bins;
    switch (series) {
    case TRK_PIXEL_SERIES_HITS:
        bins[0] = 0;
        for (uint32_t module = 0; module < TRK_CMS_MODULES; module++)
            bins[0] += (double)pixel->module_hits[module];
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
        trk_beam_fit_solve(&pixel->beam_fit, bins);
        break;
    case TRK_PIXEL_SERIES_BEAM_CONFIGURED:
        for (uint32_t axis = 0; axis < TRK_COUNT_OF(axes); axis++)
            bins[axis] = pixel->knows_beam ? pixel->beam.position_cm[axis] : NAN;
        break;
    case TRK_PIXEL_SERIES_MODULE_HITS:
        copy_totals(pixel->module_hits, count, bins);
        break;
    default:
        copy_totals(pixel->histograms[series - TRK_PIXEL_SERIES_TRACK_PT], count, bins);
    }
}
