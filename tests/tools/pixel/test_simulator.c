#include <stdlib.h>
#include <unistd.h>

#include "reco/pixel/cms/conditions.h"
#include "tests/tools/trackctl/trackctl.h"
#include "tools/pixel/simulator.h"

TestSuite(simulator, .timeout = 300);

static struct trk_conditions conditions;

static bool same_file(const char *name, const char *other)
{
    const struct trk_bytes a = scratch_read(name);
    const struct trk_bytes b = scratch_read(other);
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

Test(simulator, the_seed_fixes_the_files)
{
    trackctl_ok("simulate --events 2 --pileup 1 --out a");
    trackctl_ok("simulate --events 2 --pileup 1 --out b --seed 1 --no-truth");
    trackctl_ok("simulate --events 2 --pileup 1 --out c --seed 2 --no-truth");
    cr_assert(same_file("a/raw.bin", "b/raw.bin") && !same_file("a/raw.bin", "c/raw.bin"));
    cr_assert_neq(access(scratch_path("b/particles.csv"), F_OK), 0);
}

static double number(const char *csv, const char *column)
{
    return strtod(csv_field(csv, column, 0), NULL);
}

Test(simulator, a_muon_is_reconstructed_as_its_truth_says)
{
    trackctl_ok("simulate --events 1 --pileup 0 --muons 1 --pt 3 --out .");
    trackctl_ok("reco raw.bin --backend cpu --csv .");
    const char *truth = scratch_text("particles.csv");
    const char *track = scratch_text("tracks.csv");
    cr_assert(count_of(truth, "\n") == 2 && count_of(track, "\n") == 2);
    cr_assert_eq(count_of(scratch_text("crossings.csv"), "\n"), count_of(scratch_text("hits.csv"), "\n"));
    cr_assert(number(truth, "pt") == 3 && number(truth, "charge") == number(track, "charge"));
    cr_assert_float_eq(number(track, "pt"), 3, 0.6);
    cr_assert_float_eq(number(track, "eta"), number(truth, "eta"), 0.005);
    cr_assert_float_eq(number(track, "phi"), number(truth, "phi"), 0.01);
    cr_assert_float_eq(number(track, "zip"), number(scratch_text("collisions.csv"), "z"), 0.05);
}

static struct trk_truth simulate(struct trk_simulator *simulator, double pileup, uint64_t event,
                                 struct trk_buffer *body)
{
    struct trk_error error;
    cr_assert(
        trk_simulate_event(simulator, &(struct trk_event_recipe){.pileup = pileup}, event, body, &error));
    return trk_simulator_truth(simulator);
}

Test(simulator, an_event_does_not_depend_on_those_before_it)
{
    trk_conditions_ideal(&conditions);
    struct trk_simulator *simulator = trk_simulator_create(&conditions, 1);
    struct trk_buffer bodies[3] = {0};
    for (int i = 0; i < 3; i++)
        simulate(simulator, 2, 7 + i % 2, &bodies[i]);
    cr_assert(bodies[0].size == bodies[2].size && bodies[0].size != bodies[1].size);
    cr_assert_arr_eq(bodies[0].data, bodies[2].data, bodies[0].size);
    for (int i = 0; i < 3; i++)
        trk_buffer_free(&bodies[i]);
    trk_simulator_destroy(simulator);
}

/* CMS open data at this pile-up has 15,100 clusters and 240 kB an event. */
Test(simulator, pile_up_50_has_about_the_real_occupancy)
{
    enum {
        EVENTS = 6
    };
    trk_conditions_ideal(&conditions);
    struct trk_simulator *simulator = trk_simulator_create(&conditions, 1);
    struct trk_buffer bodies = {0};
    double collisions = 0;
    double crossings = 0;
    for (int event = 1; event <= EVENTS; event++) {
        const struct trk_truth truth = simulate(simulator, 50, event, &bodies);
        collisions += truth.collision_count;
        for (uint32_t i = 0; i < truth.particle_count; i++)
            crossings += truth.particles[i].sim_hit_count;
    }
    cr_assert_float_eq(collisions / EVENTS, 51, 9);
    cr_assert_float_eq(crossings / EVENTS, 15100, 3000);
    cr_assert_float_eq((double)bodies.size / EVENTS, 240e3, 50e3);
    trk_buffer_free(&bodies);
    trk_simulator_destroy(simulator);
}

Test(simulator, truth_is_given_at_the_closest_approach_to_a_displaced_beam)
{
    const double tip_cm = 0.3, zip_cm = -2, phi_rad = 2.5, eta = 1.1, pt_gev = 0.4;
    const float beam_cm[3] = {0.2F, -0.1F, 1};
    memcpy(conditions.beam.position_cm, beam_cm, sizeof beam_cm);
    const double start_cm[3] = {beam_cm[0] + tip_cm * sin(phi_rad), beam_cm[1] - tip_cm * cos(phi_rad),
                                beam_cm[2] + zip_cm};
    for (int field = -1; field <= 1; field++) {
        conditions.field_tesla = 3.8F * (float)field;
        struct trk_helix helix = trk_helix_from(start_cm, pt_gev, eta, phi_rad, -1);
        helix = trk_helix_moved(&helix, trk_gev_per_cm(&conditions), 12);
        struct trk_particle particle = {.charge = -1};
        for (int i = 0; i < 3; i++) {
            particle.position_cm[i] = helix.position_cm[i];
            particle.momentum_gev[i] = helix.direction[i] * pt_gev * cosh(eta);
        }
        const struct trk_true_particle truth = trk_truth_of(&particle, &conditions);
        cr_assert_lt(fabs(truth.tip_cm - tip_cm) + fabs(truth.zip_cm - zip_cm) +
                         fabs(truth.phi_rad - phi_rad) + fabs(truth.eta - eta) + fabs(truth.pt_gev - pt_gev),
                     1e-6, "field %d", field);
    }
}

/* Nuclear collisions, decays and lost hits take some hadrons; muons suffer only the last. */
Test(simulator, a_few_percent_of_central_hadrons_do_not_reach_three_layers)
{
    trk_conditions_ideal(&conditions);
    struct trk_simulator *simulator = trk_simulator_create(&conditions, 1);
    const struct trk_event_recipe recipes[] = {{.particles = 4000}, {.muons = 2000, .muon_pt_gev = 2}};
    double short_share[2];
    struct trk_buffer body = {0};
    for (int i = 0; i < 2; i++) {
        struct trk_error error;
        cr_assert(trk_simulate_event(simulator, &recipes[i], 1, &body, &error));
        const struct trk_truth truth = trk_simulator_truth(simulator);
        uint32_t primaries = 0, central = 0, short_ones = 0;
        for (const struct trk_true_particle *p = truth.particles; p < truth.particles + truth.particle_count;
             p++) {
            const bool is_central = p->primary && p->pt_gev > 0.4 && fabs(p->eta) < 1.5;
            primaries += p->primary && fabs(p->eta) < truth.max_eta;
            central += is_central;
            short_ones += is_central && p->layer_count < 3;
        }
        cr_assert(truth.max_eta == 2.5 && primaries == recipes[i].particles + recipes[i].muons);
        short_share[i] = (double)short_ones / central;
    }
    cr_assert(short_share[0] > 0.02 && short_share[0] < 0.08 && short_share[1] < short_share[0] / 2, "%g, %g",
              short_share[0], short_share[1]);
    trk_buffer_free(&body);
    trk_simulator_destroy(simulator);
}
