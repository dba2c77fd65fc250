#include "rig.h"

#include <stdlib.h>
#include <string.h>

#include "pixel/simulator.h"
#include "support/conditions_files.h"
#include "support/scratch.h"

struct rig rig;

static struct trk_buffer allocations;

void *rig_allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(count + 1, item_bytes);
    cr_assert(memory && trk_buffer_append(&allocations, &memory, sizeof memory));
    return memory;
}

static void *copy_of(const void *data, size_t bytes)
{
    void *copy = rig_allocate(bytes, 1);
    return bytes > 0 ? memcpy(copy, data, bytes) : copy;
}

static struct trk_bytes adopt(struct trk_buffer *buffer)
{
    const struct trk_bytes bytes = {copy_of(buffer->data, buffer->size), buffer->size};
    trk_buffer_free(buffer);
    return bytes;
}

void rig_prepare(void)
{
    trk_conditions_ideal(&rig.conditions);
    trk_settings_defaults(trk_pixel_setting_table, &rig.settings, sizeof rig.settings);
    rig.options = (struct trk_engine_options){.lanes = 1, .shape.events = 8, .products = 7};
    rig.random = trk_random_start(1, 0);
}

/* NULL while the conditions are the built-in ones, which spares most tests five megabytes of files. */
static const char *conditions_folder(void)
{
    static struct trk_conditions ideal;
    trk_conditions_ideal(&ideal);
    if (memcmp((const uint8_t *)&ideal, (const uint8_t *)&rig.conditions, sizeof ideal) == 0)
        return NULL;
    cr_assert(write_conditions_folder(&rig.conditions, scratch_folder()));
    return scratch_folder();
}

static struct trk_setup *setup_for(struct trk_engine *engine)
{
    struct trk_error error;
    struct trk_setup *setup =
        trk_setup_create(trk_pipeline_named("pixel"), &rig.settings, conditions_folder(), &error);
    cr_assert(setup && trk_engine_load(engine, setup, &error), "%s", error.text);
    return setup;
}

void rig_reload(void)
{
    trk_setup_destroy(rig.setup);
    rig.setup = setup_for(rig.engine);
}

void rig_start(enum trk_backend_kind backend)
{
    struct trk_error error;
    rig.options.backend = backend;
    rig.engine = trk_engine_create(trk_pipeline_named("pixel"), &rig.options, &error);
    cr_assert_not_null(rig.engine, "%s", error.text);
    rig.setup = setup_for(rig.engine);
    rig.batch = trk_batch_create(rig.engine, &error);
    cr_assert_not_null(rig.batch, "%s", error.text);
    rig.response = trk_response_create(&rig.conditions);
    cr_assert_not_null(rig.response);
    rig.packer = trk_response_packer(rig.response);
}

void rig_stop(void)
{
    trk_response_destroy(rig.response);
    trk_batch_destroy(rig.batch);
    trk_setup_destroy(rig.setup);
    trk_engine_destroy(rig.engine);
    rig.response = NULL;
    rig.batch = NULL;
    rig.setup = NULL;
    rig.engine = NULL;
}

void rig_finish(void)
{
    rig_stop();
    for (size_t i = 0; i < allocations.size / sizeof(void *); i++)
        free(((void **)allocations.data)[i]);
    trk_buffer_free(&allocations);
}

static const void *records_of(struct trk_bytes body, uint32_t type, size_t record_bytes, uint32_t count)
{
    struct trk_section section;
    if (!trk_find_section(body, type, &section))
        section = (struct trk_section){.record_bytes = (uint32_t)record_bytes};
    cr_assert(section.record_bytes == record_bytes && section.record_count == count,
              "section 0x%X has %llu records, but the count is %u", type,
              (unsigned long long)section.record_count, count);
    return copy_of(section.records, count * record_bytes);
}

static bool all_finite(const void *floats, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(((const float *)floats)[i]))
            return false;
    return true;
}

static bool is_sound_track(const struct outcome *outcome, const struct trk_track *track)
{
    bool sound = all_finite(track, offsetof(struct trk_track, vertex) / sizeof(float)) &&
                 track->hit_count >= 3 && track->hit_count <= TRK_TRACK_MAX_HITS && track->vertex >= -1 &&
                 track->vertex < (int)outcome->counts.vertices;
    for (uint32_t i = 0; i < TRK_TRACK_MAX_HITS; i++)
        sound = sound &&
                (i < track->hit_count ? track->hits[i] < outcome->counts.hits : track->hits[i] == TRK_NO_HIT);
    return sound;
}

static bool is_sound_vertex(const struct outcome *outcome, uint32_t index)
{
    const struct trk_vertex *vertex = &outcome->vertices[index];
    return all_finite(vertex, 4) && vertex->z_error_cm > 0 && vertex->track_count > 0 &&
           (index == 0 || vertex[-1].sum_pt2_gev2 >= vertex->sum_pt2_gev2);
}

static uint32_t kept_hits(const struct outcome *outcome)
{
    return outcome->cause == TRK_LIMIT_HITS ? 0 : outcome->counts.hits;
}

static void expect_sound(const struct outcome *outcome)
{
    for (uint32_t i = 0; i < kept_hits(outcome); i++) {
        const struct trk_hit *hit = &outcome->hits[i];
        if (!all_finite(hit, 7) || hit->module >= TRK_MODULES || (i > 0 && hit[-1].module > hit->module))
            cr_assert_fail("hit %u is not sound", i);
    }
    for (uint32_t i = 0; i < outcome->counts.tracks; i++) {
        const struct trk_track *track = &outcome->tracks[i];
        if (!is_sound_track(outcome, track) ||
            (i > 0 && fabsf(track[-1].q_over_pt_per_gev) > fabsf(track->q_over_pt_per_gev)))
            cr_assert_fail("track %u is not sound", i);
    }
    for (uint32_t i = 0; i < outcome->counts.vertices; i++)
        cr_assert(is_sound_vertex(outcome, i), "vertex %u is not sound", i);
}

struct outcome outcome_of(const struct trk_batch_event *event)
{
    struct outcome outcome = {.status = event->status, .cause = event->cause};
    const struct trk_bytes *products = outcome.products;
    const struct trk_pixel_counts *counts = &outcome.counts;
    struct trk_section section;
    for (int i = 0; i < TRK_MAX_PRODUCTS; i++) {
        outcome.products[i] = (struct trk_bytes){copy_of(event->products[i].data, event->products[i].size),
                                                 event->products[i].size};
        const struct trk_result_record *result =
            records_of(products[i], TRK_SECTION_RESULT, sizeof *result, 1);
        cr_assert(result->status == event->status && result->cause == event->cause);
    }
    if (trk_find_section(products[0], TRK_SECTION_PIXEL_COUNTS, &section))
        trk_section_read(&section, 0, &outcome.counts, sizeof outcome.counts);
    if (event->status == TRK_STATUS_OVER_LIMIT && event->cause < TRK_LIMIT_TRACKING_HITS)
        return outcome; /* its counts say what was too many, and it has no records */
    outcome.tracks = records_of(products[0], TRK_SECTION_TRACKS, sizeof *outcome.tracks, counts->tracks);
    outcome.vertices =
        records_of(products[0], TRK_SECTION_VERTICES, sizeof *outcome.vertices, counts->vertices);
    outcome.hits = records_of(products[1], TRK_SECTION_HITS, sizeof *outcome.hits, kept_hits(&outcome));
    outcome.errors = records_of(products[2], TRK_SECTION_FED_ERRORS, sizeof *outcome.errors, counts->errors);
    expect_sound(&outcome);
    return outcome;
}

static void run_on(struct trk_engine *engine, const struct trk_setup *setup, struct trk_batch *batch,
                   const struct trk_bytes *bodies, uint32_t count)
{
    struct trk_error error;
    batch->event_count = 0;
    for (uint32_t i = 0; i < count; i++)
        cr_assert(trk_batch_add(batch, bodies[i]));
    cr_assert(trk_engine_run(engine, 0, setup, batch, &error), "%s", error.text);
}

struct outcome run_body(struct trk_bytes body)
{
    run_on(rig.engine, rig.setup, rig.batch, &body, 1);
    return outcome_of(&rig.batch->events[0]);
}

static void expect_same_on_cpu(const struct trk_bytes *bodies, const struct outcome *outcomes, uint32_t count)
{
    struct trk_error error;
    struct trk_engine_options options = rig.options;
    options.backend = TRK_BACKEND_CPU;
    struct trk_engine *engine = trk_engine_create(trk_pipeline_named("pixel"), &options, &error);
    struct trk_batch *batch = engine ? trk_batch_create(engine, &error) : NULL;
    cr_assert_not_null(batch, "%s", error.text);
    struct trk_setup *setup = setup_for(engine);
    run_on(engine, setup, batch, bodies, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct outcome expected = outcome_of(&batch->events[i]);
        expect_same_bytes(&outcomes[i], &expected);
    }
    trk_setup_destroy(setup);
    trk_batch_destroy(batch);
    trk_engine_destroy(engine);
}

const struct outcome *run_batch(const struct trk_bytes *bodies, uint32_t count)
{
    struct outcome *outcomes = rig_allocate(count, sizeof *outcomes);
    run_on(rig.engine, rig.setup, rig.batch, bodies, count);
    for (uint32_t i = 0; i < count; i++)
        outcomes[i] = outcome_of(&rig.batch->events[i]);
    if (rig.options.backend == TRK_BACKEND_CUDA)
        expect_same_on_cpu(bodies, outcomes, count);
    return outcomes;
}

struct outcome run_ok(struct trk_bytes body)
{
    const struct outcome outcome = run_body(body);
    cr_assert_eq(outcome.status, TRK_STATUS_OK, "status %u, cause %u", outcome.status, outcome.cause);
    return outcome;
}

void expect_same_bytes(const struct outcome *a, const struct outcome *b)
{
    for (int i = 0; i < TRK_MAX_PRODUCTS; i++)
        cr_assert(a->products[i].size == b->products[i].size &&
                      memcmp(a->products[i].data, b->products[i].data, a->products[i].size) == 0,
                  "product %d differs", i);
}

struct trk_fed_word word_for(uint32_t module, uint32_t row, uint32_t column, uint32_t adc)
{
    return trk_packer_encode(rig.packer, (struct trk_fired_pixel){module, row, column, adc});
}

void fire(uint32_t module, uint32_t row, uint32_t column, uint32_t adc)
{
    trk_packer_add_word(rig.packer, word_for(module, row, column, adc));
}

struct trk_trace shoot(double z_cm, double pt_gev, double eta, double phi_rad, int charge)
{
    const double vertex_cm[3] = {0, 0, z_cm};
    struct trk_trace trace;
    trk_response_add_particle(rig.response, trk_helix_from(vertex_cm, pt_gev, eta, phi_rad, charge),
                              &rig.random, &trace);
    return trace;
}

static bool has_mark_near(const struct trk_trace *trace, const struct trk_hit *hit)
{
    for (uint32_t i = 0; i < trace->count; i++) {
        const struct trk_crossing *crossing = &trace->marks[i].crossing;
        if (crossing->module == hit->module && hypot(crossing->position_cm[0] - hit->x_local_cm,
                                                     crossing->position_cm[1] - hit->y_local_cm) < 0.05)
            return true;
    }
    return false;
}

const struct trk_track *track_on(const struct outcome *outcome, const struct trk_trace *trace)
{
    for (uint32_t i = 0; i < outcome->counts.tracks; i++) {
        const struct trk_track *track = &outcome->tracks[i];
        uint32_t matched = 0;
        while (matched < track->hit_count && has_mark_near(trace, &outcome->hits[track->hits[matched]]))
            matched++;
        if (matched == track->hit_count)
            return track;
    }
    return NULL;
}

void shoot_vertex(double z_cm, int count, double pt_gev)
{
    for (int i = 0; i < count; i++)
        shoot(z_cm, pt_gev, trk_random_between(&rig.random, -1, 1), 2 * M_PI * i / count + z_cm,
              i % 2 * 2 - 1);
}

struct trk_bytes packed_event(void)
{
    struct trk_buffer body = {0};
    struct trk_error error;
    cr_assert(trk_response_read_out(rig.response, 1, &rig.random, &body, &error), "%s", error.text);
    return adopt(&body);
}

struct trk_bytes simulated_event(double pileup, uint64_t number)
{
    struct trk_simulator *simulator = trk_simulator_create(&rig.conditions, 1);
    struct trk_buffer body = {0};
    struct trk_error error;
    cr_assert(simulator && trk_simulate_event(simulator, &(struct trk_event_recipe){.pileup = pileup}, number,
                                              &body, &error));
    trk_simulator_destroy(simulator);
    return adopt(&body);
}

uint32_t electrons_for(uint32_t module, uint32_t row, uint32_t column, uint32_t adc)
{
    const struct trk_gains *gains = &rig.conditions.gains;
    const struct trk_gain_code code = gains->codes[module][column][row / 80];
    const double gain = (double)code.gain * gains->gain_step + gains->lowest_gain;
    const double pedestal = (double)code.pedestal * gains->pedestal_step + gains->lowest_pedestal;
    const double pulse = (adc - pedestal) * gain;
    return (uint32_t)fmin(fmax(module < B2 ? 50 * pulse - 670 : 47 * pulse - 60, 100), 65535);
}

struct fragment framed(uint32_t fed_id, const uint32_t *payload, size_t count)
{
    struct fragment fragment = {fed_id, 2 + (uint32_t)(count + 1) / 2, NULL};
    fragment.words = rig_allocate(fragment.count, sizeof *fragment.words);
    if (count > 0)
        memcpy(fragment.words + 1, payload, count * sizeof *payload);
    trk_frame_fragment(fragment.words, fragment.count, fed_id & 0xFFFU, 1);
    return fragment;
}

struct trk_bytes event_of(const struct fragment *fragments, size_t count)
{
    struct trk_fed_record *list = rig_allocate(count, sizeof *list);
    struct trk_buffer data = {0};
    struct trk_buffer body = {0};
    for (size_t i = 0; i < count; i++) {
        list[i] = (struct trk_fed_record){fragments[i].fed_id, fragments[i].count * 8};
        cr_assert(trk_buffer_append(&data, fragments[i].words, list[i].bytes));
    }
    cr_assert(trk_buffer_append_section(&body, TRK_SECTION_FED_LIST, sizeof *list, count, list) &&
              trk_buffer_append_section(&body, TRK_SECTION_FED_DATA, 8, data.size / 8, data.data));
    trk_buffer_free(&data);
    return adopt(&body);
}

struct fragment *fragments_of(struct trk_bytes body, size_t *count)
{
    struct fragment *fragments = rig_allocate(TRK_FEDS, sizeof *fragments);
    struct trk_section list, data;
    struct trk_fed_record record;
    cr_assert(trk_find_section(body, TRK_SECTION_FED_LIST, &list));
    cr_assert(trk_find_section(body, TRK_SECTION_FED_DATA, &data));
    for (*count = 0; trk_section_read(&list, *count, &record, sizeof record); ++*count) {
        fragments[*count] =
            (struct fragment){record.fed_id, record.bytes / 8, copy_of(data.records, record.bytes)};
        data.records += record.bytes;
    }
    return fragments;
}
