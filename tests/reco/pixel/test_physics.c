/* Floors on the physics, with the project's own simulator and its truth. tests/tools/validation has the
 * required figures. */
#include <stdlib.h>

#include "tests/reco/pixel/fixture/fixture.h"
#include "tools/pixel/simulator.h"

TestSuite(physics, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

#define MIN_PT_GEV 0.9
#define MAX_ETA 2.5

enum {
    MOST_PULLS = 10000
};

struct tally {
    uint32_t particles, found, tracks, fakes, duplicates, vertices, fake_vertices, pull_count;
    double pulls[5][MOST_PULLS];
};

static bool owns(const struct trk_truth *truth, const struct trk_true_particle *particle,
                 const struct trk_hit *hit)
{
    const double margin_cm = 0.01;
    for (uint32_t i = 0; i < particle->sim_hit_count; i++) {
        const struct trk_sim_hit *sim_hit = &truth->sim_hits[particle->first_sim_hit + i];
        if (sim_hit->intersection.module == hit->module && hit->x_local_cm > sim_hit->low_cm[0] - margin_cm &&
            hit->x_local_cm < sim_hit->high_cm[0] + margin_cm &&
            hit->y_local_cm > sim_hit->low_cm[1] - margin_cm &&
            hit->y_local_cm < sim_hit->high_cm[1] + margin_cm)
            return true;
    }
    return false;
}

/* The particle that made three quarters of the track's hits, or NULL. */
static const struct trk_true_particle *match(const struct trk_truth *truth, const struct trk_hit *hits,
                                             const struct trk_track *track)
{
    const double eta = asinh((double)track->cot_theta);
    for (const struct trk_true_particle *particle = truth->particles;
         particle < truth->particles + truth->particle_count; particle++) {
        uint32_t owned = 0;
        for (uint32_t i = 0; fabs(particle->eta - eta) < 0.3 && i < track->hit_count; i++)
            owned += owns(truth, particle, &hits[track->hits[i]]);
        if (4 * owned >= 3U * track->hit_count)
            return particle;
    }
    return NULL;
}

static bool is_wanted(const struct trk_true_particle *particle)
{
    return particle->primary && particle->pt_gev > MIN_PT_GEV && fabs(particle->eta) < MAX_ETA &&
           particle->layer_count >= 3;
}

static void add_pulls(struct tally *tally, const struct trk_track *track,
                      const struct trk_true_particle *particle)
{
    const double residuals[] = {remainder(track->phi_rad - particle->phi_rad, 2 * M_PI),
                                track->tip_cm - particle->tip_cm,
                                track->q_over_pt_per_gev - particle->charge / particle->pt_gev,
                                track->cot_theta - sinh(particle->eta), track->zip_cm - particle->zip_cm};
    const double variances[] = {track->circle_covariance[0], track->circle_covariance[3],
                                track->circle_covariance[5], track->line_covariance[0],
                                track->line_covariance[2]};
    for (int i = 0; i < 5; i++)
        tally->pulls[i][tally->pull_count] = residuals[i] / sqrt(variances[i]);
    tally->pull_count += tally->pull_count < MOST_PULLS - 1;
}

static void add_tracks(struct tally *tally, const struct trk_truth *truth, const struct event_result *result)
{
    bool *found = fixture_allocate(truth->particle_count, sizeof *found);
    for (const struct trk_track *track = result->tracks; track < result->tracks + result->counts.tracks;
         track++) {
        const struct trk_true_particle *particle = match(truth, result->hits, track);
        const bool hard = fabsf(track->q_over_pt_per_gev) * MIN_PT_GEV < 1;
        tally->tracks += hard;
        tally->fakes += hard && !particle;
        if (!particle)
            continue;
        tally->duplicates += hard && found[particle - truth->particles];
        found[particle - truth->particles] = true;
        if (is_wanted(particle))
            add_pulls(tally, track, particle);
    }
    for (uint32_t i = 0; i < truth->particle_count; i++) {
        tally->particles += is_wanted(&truth->particles[i]);
        tally->found += is_wanted(&truth->particles[i]) && found[i];
    }
}

static void add_vertices(struct tally *tally, const struct trk_truth *truth,
                         const struct event_result *result)
{
    for (uint32_t v = 0; v < result->counts.vertices; v++) {
        bool real = false;
        for (uint32_t c = 0; c < truth->collision_count; c++)
            real |= fabs(result->vertices[v].z_cm - truth->collision_z_cm[c]) < 0.03;
        tally->vertices++;
        tally->fake_vertices += !real;
    }
}

static struct tally *measure(struct trk_event_recipe recipe, uint32_t events)
{
    struct tally *tally = fixture_allocate(1, sizeof *tally);
    struct trk_simulator *simulator = trk_simulator_create(&fixture.conditions, 7);
    struct trk_buffer body = {0};
    for (uint32_t number = 1; number <= events; number++) {
        struct trk_error error;
        body.size = 0;
        cr_assert(simulator && trk_simulate_event(simulator, &recipe, number, &body, &error));
        const struct trk_truth truth = trk_simulator_truth(simulator);
        const struct event_result result = run_ok(trk_buffer_bytes(&body));
        add_tracks(tally, &truth, &result);
        add_vertices(tally, &truth, &result);
    }
    trk_buffer_free(&body);
    trk_simulator_destroy(simulator);
    return tally;
}

static void expect_rates(const struct tally *tally, double least_efficiency, double most_fakes)
{
    cr_assert_gt(tally->particles, 500);
    cr_expect_geq(tally->found, least_efficiency * tally->particles, "%u of %u found", tally->found,
                  tally->particles);
    cr_expect_leq(tally->fakes, most_fakes * tally->tracks, "%u of %u fake", tally->fakes, tally->tracks);
    cr_expect_leq(tally->duplicates, 0.005 * tally->tracks, "%u of %u duplicate", tally->duplicates,
                  tally->tracks);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void expect_pulls(struct tally *tally, double least_width, double most_width)
{
    const uint32_t count = tally->pull_count, tail = (uint32_t)(0.15865 * count);
    for (int i = 0; i < 5; i++) {
        double *pulls = tally->pulls[i];
        qsort(pulls, count, sizeof *pulls, compare_doubles);
        const double width = (pulls[count - 1 - tail] - pulls[tail]) / 2, median = pulls[count / 2];
        cr_expect(width > least_width && width < most_width && fabs(median) < 0.15, "pull %d is %g +- %g", i,
                  median, width);
    }
}

static void expect_floors_at_pile_up_50(void)
{
    const uint32_t events = 4;
    struct tally *tally = measure((struct trk_event_recipe){.pileup = 50}, events);
    expect_rates(tally, 0.96, 0.05);
    expect_pulls(tally, 0.85, 1.2);
    cr_expect(tally->vertices > 25 * events && tally->fake_vertices < 0.04 * tally->vertices,
              "%u of %u vertices fake", tally->fake_vertices, tally->vertices);
}

TestOnBothBackends(physics, pile_up_50)
{
    fixture_start(backend);
    expect_floors_at_pile_up_50();
}

TestOnBothBackends(physics, pile_up_50_around_a_displaced_beam)
{
    fixture.conditions.beam.position_cm[0] = -0.15F;
    fixture.conditions.beam.position_cm[1] = 0.1F;
    fixture.conditions.beam.position_cm[2] = -2;
    fixture_start(backend);
    expect_floors_at_pile_up_50();
}

TestOnBothBackends(physics, pile_up_200)
{
    fixture_start(backend);
    expect_rates(measure((struct trk_event_recipe){.pileup = 200}, 1), 0.92, 0.16);
}

TestOnBothBackends(physics, muons_of_10_gev)
{
    fixture_start(backend);
    struct tally *tally = measure((struct trk_event_recipe){.muons = 10, .muon_pt_gev = 10}, 100);
    expect_rates(tally, 0.98, 0.002);
    expect_pulls(tally, 0.8, 1.2);
}
