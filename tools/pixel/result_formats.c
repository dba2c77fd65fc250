/* Writes the pixel pipeline's results as CSV, JSON and text, and lists its tools for trackctl. */
#include "tools/pixel/pixel_tools.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "reco/base/portable.h"
#include "reco/pixel/output/sums.h"
#include "tools/files/results.h"
#include "tools/files/row.h"
#include "tools/pixel/table_file.h"
#include "trackd/pixel.h"

#define HIT_COLUMNS "hit,module,x_local,y_local,x_error,y_error,x,y,z,charge,size_x,size_y"
#define TRACK_COLUMNS                                                                                        \
    "track,pt,eta,phi,charge,tip,zip,chi2_per_dof,qoverpt_error,phi_error,cot_theta_error,tip_error,"        \
    "zip_error,vertex,hits,quality,qoverpt,cot_theta,cov_phi_tip,cov_phi_qoverpt,cov_tip_qoverpt,"           \
    "cov_cot_theta_zip,layers"
#define CROSSING_COLUMNS "trigger_number,bunch_crossing,beam_x,beam_y,beam_z"
#define VERTEX_COLUMNS "vertex,z,z_error,sum_pt2,chi2,track_count"
#define ERROR_COLUMNS "error,fed,type,det_id,word"
/* In the order of struct trk_pixel_counts. */
#define COUNT_COLUMNS                                                                                        \
    "words,pixels,repeated_pixels,masked_pixels,errors,ignored_fragments,clusters,hits,links,ntuplets,"      \
    "tracks,vertices,most_neighbours,hit_triples,most_links,candidates"

union record {
    struct trk_hit hit;
    struct trk_listed_track listed;
    struct trk_vertex vertex;
    struct trk_fed_error error;
};

/* Indices into the two covariance arrays. */
enum {
    PHI_PHI,
    PHI_TIP,
    PHI_QPT,
    TIP_TIP,
    TIP_QPT,
    QPT_QPT
};
enum {
    COT_COT,
    COT_ZIP,
    ZIP_ZIP
};

static void put_floats(struct trk_row *row, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        trk_row_float(row, values[i]);
}

static void put_hit(struct trk_row *row, const union record *record)
{
    const struct trk_hit *hit = &record->hit;
    const float position[] = {hit->x_local_cm, hit->y_local_cm, hit->x_error_cm, hit->y_error_cm,
                              hit->x_cm,       hit->y_cm,       hit->z_cm};
    trk_row_integer(row, hit->module);
    put_floats(row, position, TRK_COUNT_OF(position));
    trk_row_integer(row, hit->charge_electrons);
    trk_row_integer(row, hit->size_x);
    trk_row_integer(row, hit->size_y);
}

static float track_pt_gev(const struct trk_track *track)
{
    return 1 / fabsf(track->q_over_pt_per_gev);
}

static const char *quality_name(uint8_t quality)
{
    static const char *const names[] = {
        "unknown", [TRK_QUALITY_LOOSE] = "loose", [TRK_QUALITY_TIGHT] = "tight",
        [TRK_QUALITY_HIGH_PURITY] = "high_purity"};
    return names[quality < TRK_COUNT_OF(names) ? quality : 0];
}

static void put_track(struct trk_row *row, const union record *record)
{
    const struct trk_track *track = &record->listed.track;
    const float *circle = track->circle_covariance;
    const float *line = track->line_covariance;
    const float momentum[] = {track_pt_gev(track), asinhf(track->cot_theta), track->phi_rad};
    const float fit[] = {track->tip_cm,          track->zip_cm,          track->chi2_per_dof,
                         sqrtf(circle[QPT_QPT]), sqrtf(circle[PHI_PHI]), sqrtf(line[COT_COT]),
                         sqrtf(circle[TIP_TIP]), sqrtf(line[ZIP_ZIP])};
    const float rest[] = {track->q_over_pt_per_gev, track->cot_theta, circle[PHI_TIP],
                          circle[PHI_QPT],          circle[TIP_QPT],  line[COT_ZIP]};
    put_floats(row, momentum, TRK_COUNT_OF(momentum));
    trk_row_integer(row, signbit(track->q_over_pt_per_gev) ? -1 : 1);
    put_floats(row, fit, TRK_COUNT_OF(fit));
    trk_row_integer(row, track->vertex);
    trk_row_list(row, record->listed.hits, record->listed.hit_count);
    trk_row_text(row, quality_name(track->quality));
    put_floats(row, rest, TRK_COUNT_OF(rest));
    uint32_t layers[64], layer_count = 0;
    for (uint32_t layer = 0; layer < TRK_COUNT_OF(layers); layer++)
        if (record->listed.layers.layers >> layer & 1U)
            layers[layer_count++] = layer;
    trk_row_list(row, layers, layer_count);
}

void trk_complete_track(struct trk_listed_track *listed, struct trk_bytes body, uint64_t index,
                        uint64_t *next_hit)
{
    const struct trk_section layers = trk_section_or_empty(body, TRK_SECTION_TRACK_LAYERS);
    const struct trk_section hits = trk_section_or_empty(body, TRK_SECTION_TRACK_HITS);
    listed->layers.layers = listed->hit_count = 0;
    trk_section_read(&layers, index, &listed->layers, sizeof listed->layers);
    for (struct trk_track_hit hit; trk_section_read(&hits, *next_hit, &hit, sizeof hit) && hit.track <= index;
         ++*next_hit)
        if (hit.track == index && listed->hit_count < TRK_MAX_LISTED_HITS)
            listed->hits[listed->hit_count++] = hit.hit;
    if (listed->hit_count > 0)
        return;
    listed->hit_count =
        listed->track.hit_count < TRK_TRACK_MAX_HITS ? listed->track.hit_count : TRK_TRACK_MAX_HITS;
    memcpy(listed->hits, listed->track.hits, sizeof listed->track.hits);
}

static void put_vertex(struct trk_row *row, const union record *record)
{
    const struct trk_vertex *vertex = &record->vertex;
    const float fit[] = {vertex->z_cm, vertex->z_error_cm, vertex->sum_pt2_gev2, vertex->chi2};
    put_floats(row, fit, TRK_COUNT_OF(fit));
    trk_row_integer(row, vertex->track_count);
}

static void put_error(struct trk_row *row, const union record *record)
{
    char word[sizeof "0x0123456789ABCDEF"];
    (void)snprintf(word, sizeof word, "0x%08" PRIX64, record->error.word);
    trk_row_integer(row, record->error.fed_id);
    trk_row_integer(row, record->error.type);
    trk_row_integer(row, record->error.det_id);
    trk_row_text(row, word);
}

enum {
    TRACKS,
    VERTICES,
    HITS,
    ERRORS
};

static const struct record_list {
    const char *name;
    const char *columns;
    uint32_t message_type, section_type;
    uint32_t numbers_type; /* of a section that gives each record another number than its place, or 0 */
    void (*put)(struct trk_row *row, const union record *record);
} lists[] = {
    [TRACKS] = {"tracks", TRACK_COLUMNS, TRK_TYPE_RESULTS, TRK_SECTION_TRACKS, TRK_SECTION_TRACK_NUMBERS,
                put_track},
    [VERTICES] = {"vertices", VERTEX_COLUMNS, TRK_TYPE_RESULTS, TRK_SECTION_VERTICES, 0, put_vertex},
    [HITS] = {"hits", HIT_COLUMNS, TRK_TYPE_HITS, TRK_SECTION_HITS, TRK_SECTION_HIT_NUMBERS, put_hit},
    [ERRORS] = {"errors", ERROR_COLUMNS, TRK_TYPE_ERRORS, TRK_SECTION_FED_ERRORS, 0, put_error},
};

static void write_list(FILE *file, const struct record_list *list, struct trk_bytes body,
                       const uint64_t *csv_event_number)
{
    struct trk_section section = trk_section_or_empty(body, list->section_type);
    const struct trk_section numbers = trk_section_or_empty(body, list->numbers_type);
    union record record;
    for (uint64_t i = 0, next_hit = 0; trk_section_read(&section, i, &record, sizeof record); i++) {
        if (list->section_type == TRK_SECTION_TRACKS)
            trk_complete_track(&record.listed, body, i, &next_hit);
        if (!csv_event_number && i > 0)
            (void)fputc(',', file);
        struct trk_row row =
            csv_event_number ? trk_csv_row(file, *csv_event_number) : trk_json_row(file, list->columns);
        uint32_t number = (uint32_t)i;
        if (list->numbers_type)
            trk_section_read(&numbers, i, &number, sizeof number);
        trk_row_integer(&row, number);
        list->put(&row, &record);
        trk_row_end(&row);
    }
}

static void write_rows(FILE *file, size_t table, uint64_t event_number, struct trk_bytes body)
{
    write_list(file, &lists[table], body, &event_number);
}

static struct trk_pixel_counts counts_of(struct trk_bytes body)
{
    struct trk_section section = trk_section_or_empty(body, TRK_SECTION_PIXEL_COUNTS);
    struct trk_pixel_counts counts = {0};
    trk_section_read(&section, 0, &counts, sizeof counts);
    return counts;
}

static void put_crossing(struct trk_row *row, struct trk_bytes body)
{
    const struct trk_section section = trk_section_or_empty(body, TRK_SECTION_CROSSING);
    struct trk_crossing_record crossing = {TRK_NO_TRIGGER, TRK_NO_TRIGGER, .beam_spot_cm = {NAN, NAN, NAN}};
    trk_section_read(&section, 0, &crossing, sizeof crossing);
    trk_row_integer(row, crossing.trigger_number);
    trk_row_integer(row, crossing.bunch_crossing);
    put_floats(row, crossing.beam_spot_cm, TRK_COUNT_OF(crossing.beam_spot_cm));
}

/* JSON has no NaN, for which json_real gives NULL. */
static json_t *three_numbers(const double values[3])
{
    return json_pack("[o? o? o?]", json_real(values[0]), json_real(values[1]), json_real(values[2]));
}

static json_t *summary_json(struct trk_bytes payload)
{
    const struct trk_section section = trk_section_or_empty(payload, TRK_SECTION_PIXEL_SUMS);
    struct trk_pixel_sums sums;
    if (!trk_section_read(&section, 0, &sums, sizeof sums))
        return NULL;
    const struct trk_fitted_beam beam = trk_beam_of_sums(&sums);
    return json_pack("{so so s{sf sf sf sf sf so so s[ff] sf sf sf}}", "beam_cm",
                     three_numbers(beam.position_cm), "beam_errors_cm", three_numbers(beam.errors_cm), "sums",
                     "events", sums.events, "clusters", sums.clusters, "hits", sums.hits, "tracks",
                     sums.tracks, "vertices", sums.vertices, "beam_spot_cm", three_numbers(sums.beam_spot_cm),
                     "beam_weights_per_cm2", three_numbers(sums.beam_weights_per_cm2), "beam_weighted_per_cm",
                     sums.beam_weighted_per_cm[0], sums.beam_weighted_per_cm[1], "z_vertices",
                     sums.z_vertices, "z_cm", sums.z_cm, "z2_cm2", sums.z2_cm2);
}

static void write_json(FILE *file, uint32_t message_type, struct trk_bytes body)
{
    for (size_t i = 0; i < TRK_COUNT_OF(lists); i++)
        if (lists[i].message_type == message_type) {
            (void)fprintf(file, ",\"%s\":[", lists[i].name);
            write_list(file, &lists[i], body, NULL);
            (void)fputc(']', file);
        }
}

static void write_summary(FILE *file, struct trk_bytes body)
{
    const struct trk_pixel_counts counts = counts_of(body);
    const struct trk_section tracks = trk_section_or_empty(body, TRK_SECTION_TRACKS);
    const struct trk_section vertices = trk_section_or_empty(body, TRK_SECTION_VERTICES);
    struct trk_track track;
    struct trk_vertex vertex;
    (void)fprintf(file, "%u hits, %u tracks, %u vertices", counts.hits, counts.tracks, counts.vertices);
    if (tracks.record_count < counts.tracks)
        (void)fprintf(file, ", %" PRIu64 " tracks selected", tracks.record_count);
    if (counts.errors > 0)
        (void)fprintf(file, ", %u FED errors", counts.errors);
    if (trk_section_read(&tracks, 0, &track, sizeof track))
        (void)fprintf(file, "; leading track pT %.2f GeV, eta %.2f, phi %.2f", track_pt_gev(&track),
                      asinhf(track.cot_theta), track.phi_rad);
    if (trk_section_read(&vertices, 0, &vertex, sizeof vertex))
        (void)fprintf(file, "; primary vertex z %.3f cm", vertex.z_cm);
}

static void write_text(FILE *file, uint32_t message_type, struct trk_bytes body)
{
    if (message_type == TRK_TYPE_HITS)
        (void)fprintf(file, "%" PRIu64 " hits", trk_section_or_empty(body, TRK_SECTION_HITS).record_count);
    else if (message_type == TRK_TYPE_ERRORS)
        (void)fprintf(file, "%" PRIu64 " FED errors",
                      trk_section_or_empty(body, TRK_SECTION_FED_ERRORS).record_count);
    else
        write_summary(file, body);
}

static uint64_t count_fed_errors(struct trk_bytes body)
{
    return counts_of(body).errors;
}

static uint64_t count_pixels(struct trk_bytes body)
{
    return counts_of(body).pixels;
}

static const struct trk_csv_table tables[] = {
    [TRACKS] = {"tracks", "event," TRACK_COLUMNS, TRK_TYPE_RESULTS},
    [VERTICES] = {"vertices", "event," VERTEX_COLUMNS, TRK_TYPE_RESULTS},
    [HITS] = {"hits", "event," HIT_COLUMNS, TRK_TYPE_HITS},
    [ERRORS] = {"errors", "event," ERROR_COLUMNS, TRK_TYPE_ERRORS},
    {0},
};

static const struct trk_file_format *const formats[] = {&trk_frd_format, &trk_streamer_format,
                                                        &trk_table_format, &trk_raw_bin_format};

const struct trk_pipeline_tools trk_pixel_tools = {
    .name = "pixel",
    .formats = formats,
    .folder_patterns = (const char *const[]){"event*-hits.csv*", "*.raw", "*.raw.gz", NULL},
    .write_bare = trk_raw_bin_write,
    .simulator = {trk_pixel_simulation_options, sizeof(struct trk_pixel_simulation_options),
                  trk_pixel_simulation_open, trk_pixel_simulation_next, trk_pixel_simulation_close},
    .split = trk_pixel_split,
    .tables = tables,
    .write_rows = write_rows,
    .counts_section = TRK_SECTION_PIXEL_COUNTS,
    .counts_bytes = sizeof(struct trk_pixel_counts),
    .count_columns = COUNT_COLUMNS,
    .event_columns = CROSSING_COLUMNS,
    .put_event = put_crossing,
    .summary_json = summary_json,
    .write_json = write_json,
    .write_text = write_text,
    .fault_name = "FED errors",
    .count_faults = count_fed_errors,
    .draw = trk_pixel_draw,
    .write_submission = trk_write_submission,
    .item_name = "pixels",
    .count_items = count_pixels,
};
