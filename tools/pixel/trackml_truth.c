#include "tools/pixel/trackml_truth.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/pixel/trackml.h"
#include "tools/validation/match.h"

#define MAX_ETA 4.0 /* that the challenge's particles reach */
#define MAX_VALUE 1e7

/* A particle's id has its collision from bit 52 up, and in its lower 36 bits its descent from a primary. */
enum {
    COLLISION_SHIFT = 52,
    DESCENT_BITS = 36,
};

enum {
    PARTICLE_ID,
    POSITION,
    MOMENTUM = POSITION + 3,
    CHARGE = MOMENTUM + 3,
    HIT_ID = PARTICLE_ID + 1,
};

static const struct trk_column particle_columns[] = {{.name = "particle_id"}, {.name = "vx"}, {.name = "vy"},
                                                     {.name = "vz"},          {.name = "px"}, {.name = "py"},
                                                     {.name = "pz"},          {.name = "q"},  {0}};
static const struct trk_column truth_columns[] = {{.name = "particle_id"}, {.name = "hit_id"}, {0}};

struct listed_particle {
    uint64_t id;
    struct trk_particle particle;
};

struct listed_hit {
    const struct listed_particle *owner;
    double distance_cm; /* from the particle's start, which gives the order of flight */
    struct trk_sim_hit sim_hit;
};

struct reading {
    const struct trk_conditions *conditions;
    struct trk_bytes source_hits;
    struct trk_buffer particles, hits;
};

static int by_id(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a;
    const uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static int by_owner_and_flight(const void *a, const void *b)
{
    const struct listed_hit *left = a;
    const struct listed_hit *right = b;
    if (left->owner != right->owner)
        return left->owner > right->owner ? 1 : -1;
    return (left->distance_cm > right->distance_cm) - (left->distance_cm < right->distance_cm);
}

static void append(struct trk_table *table, struct trk_buffer *list, const void *item, size_t bytes)
{
    if (list->size == TRK_TRACKML_MAX_ROWS * bytes || !trk_buffer_append(list, item, bytes))
        trk_table_fail(table, PARTICLE_ID, "the event exceeds the memory, or %d rows", TRK_TRACKML_MAX_ROWS);
}

static void read_particle(struct reading *reading, struct trk_table *table)
{
    struct listed_particle listed = {.id = trk_table_unsigned(table, PARTICLE_ID, UINT64_MAX)};
    struct trk_particle *particle = &listed.particle;
    for (int i = 0; i < 3; i++) {
        particle->position_cm[i] =
            TRK_TRACKML_CM_PER_MM * trk_table_number(table, POSITION + i, -MAX_VALUE, MAX_VALUE);
        particle->momentum_gev[i] = trk_table_number(table, MOMENTUM + i, -MAX_VALUE, MAX_VALUE);
    }
    particle->charge = (int32_t)trk_table_integer(table, CHARGE, -100, 100);
    if (trk_momentum_gev(particle) == 0)
        trk_table_fail(table, MOMENTUM, "the particle has no momentum");
    append(table, &reading->particles, &listed, sizeof listed);
}

/* Noise, and hits in volumes that the description lacks, are left out. */
static void read_hit(struct reading *reading, struct trk_table *table)
{
    const uint64_t id = trk_table_unsigned(table, PARTICLE_ID, UINT64_MAX);
    const uint32_t number = (uint32_t)trk_table_unsigned(table, HIT_ID, TRK_NO_HIT - 1);
    const struct trk_local_hit *hit = trk_trackml_find_hit(reading->source_hits, number);
    const size_t count = reading->particles.size / sizeof(struct listed_particle);
    const struct listed_particle *owner =
        count > 0 ? bsearch(&id, reading->particles.data, count, sizeof *owner, by_id) : NULL;
    if (!hit)
        trk_table_fail(table, HIT_ID, "the event's file of hits has no hit %u", number);
    if (!owner && id != 0)
        trk_table_fail(table, PARTICLE_ID, "the event's file of particles has no particle %" PRIu64, id);
    if (!hit || !owner || hit->module >= reading->conditions->module_count ||
        !isfinite(hit->position_cm[0] + hit->position_cm[1]))
        return;

    const double *local_cm = hit->position_cm;
    struct listed_hit listed = {owner, .sim_hit = {{hit->module, .position_cm = {local_cm[0], local_cm[1]}},
                                                   .low_cm = {local_cm[0], local_cm[1]},
                                                   .high_cm = {local_cm[0], local_cm[1]}}};
    const struct trk_module *module = &reading->conditions->modules[hit->module];
    double *at_cm = listed.sim_hit.arrival.position_cm;
    for (int i = 0; i < 3; i++) {
        at_cm[i] = module->centre_cm[i] + local_cm[0] * module->axes[0][i] + local_cm[1] * module->axes[1][i];
        listed.distance_cm = hypot(listed.distance_cm, at_cm[i] - owner->particle.position_cm[i]);
    }
    append(table, &reading->hits, &listed, sizeof listed);
}

static bool read_file(struct reading *reading, const char *event_path, const char *word,
                      const struct trk_column *columns,
                      void (*read_row)(struct reading *, struct trk_table *), struct trk_error *error)
{
    char path[PATH_MAX];
    if (!trk_trackml_sibling(event_path, word, path, error))
        return trk_fail(error, "%s: %s", event_path, error->text);
    struct trk_table *table = trk_table_open(path, columns, error);
    while (trk_table_next(table))
        read_row(reading, table);
    return trk_table_close(table);
}

static void sort(struct trk_buffer *list, size_t bytes, int (*compare)(const void *, const void *))
{
    if (list->size > 0)
        qsort(list->data, list->size / bytes, bytes, compare);
}

/* The files list no collisions. Each is put where its first particle starts. False if memory ran out. */
static bool assemble(const struct reading *reading, struct trk_trackml_truth *result)
{
    const struct listed_particle *particles = (const struct listed_particle *)reading->particles.data;
    const struct listed_hit *hits = (const struct listed_hit *)reading->hits.data;
    const struct listed_particle *first = NULL;
    uint32_t h = 0;
    bool ok = true;
    for (size_t p = 0; ok && p < reading->particles.size / sizeof *particles; p++) {
        struct trk_particle particle = particles[p].particle;
        const bool is_generated = (particles[p].id & ((1ULL << DESCENT_BITS) - 1)) == 0;
        if (is_generated && (!first || first->id >> COLLISION_SHIFT != particles[p].id >> COLLISION_SHIFT)) {
            first = &particles[p];
            const double z_cm = particle.position_cm[2] - reading->conditions->beam.position_cm[2];
            ok = trk_buffer_append(&result->collisions, &z_cm, sizeof z_cm);
        }
        particle.collision = is_generated ? (int32_t)(result->collisions.size / sizeof(double)) - 1 : -1;
        particle.primary = is_generated && particle.position_cm[2] == first->particle.position_cm[2];

        struct trk_true_particle truth = trk_truth_of(&particle, reading->conditions);
        uint64_t layers = 0;
        truth.first_sim_hit = h;
        for (; ok && h < reading->hits.size / sizeof *hits && hits[h].owner == &particles[p]; h++) {
            layers |= 1ULL << reading->conditions->modules[hits[h].sim_hit.intersection.module].layer;
            ok = trk_buffer_append(&result->sim_hits, &hits[h].sim_hit, sizeof hits[h].sim_hit);
        }
        truth.sim_hit_count = h - truth.first_sim_hit;
        truth.layer_count = (uint32_t)__builtin_popcountll(layers);
        ok = ok && trk_buffer_append(&result->particles, &truth, sizeof truth);
    }
    return ok;
}

bool trk_trackml_truth_read(struct trk_trackml_truth *result, const char *event_path,
                            struct trk_bytes source_hits, const struct trk_conditions *conditions,
                            struct trk_error *error)
{
    struct reading reading = {conditions, .source_hits = source_hits};
    result->collisions.size = result->particles.size = result->sim_hits.size = 0;
    bool ok = read_file(&reading, event_path, "particles", particle_columns, read_particle, error);
    sort(&reading.particles, sizeof(struct listed_particle), by_id);
    ok = ok && read_file(&reading, event_path, "truth", truth_columns, read_hit, error);
    sort(&reading.hits, sizeof(struct listed_hit), by_owner_and_flight);
    ok = ok && (assemble(&reading, result) || trk_fail(error, "no memory for the truth of %s", event_path));
    trk_buffer_free(&reading.particles);
    trk_buffer_free(&reading.hits);
    result->truth = (struct trk_truth){
        .collision_z_cm = (const double *)result->collisions.data,
        .particles = (const struct trk_true_particle *)result->particles.data,
        .sim_hits = (const struct trk_sim_hit *)result->sim_hits.data,
        .collision_count = (uint32_t)(result->collisions.size / sizeof(double)),
        .particle_count = (uint32_t)(result->particles.size / sizeof(struct trk_true_particle)),
        .max_eta = MAX_ETA,
    };
    return ok;
}

void trk_trackml_truth_free(struct trk_trackml_truth *result)
{
    trk_buffer_free(&result->collisions);
    trk_buffer_free(&result->particles);
    trk_buffer_free(&result->sim_hits);
}
