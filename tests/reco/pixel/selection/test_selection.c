/* Which tracks and vertices are published, and in what order. */
#include <string.h>

#include "reco/pixel/event/event_view.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(selection, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

enum {
    PARTICLES = 40,
    MOST = 34
}; /* the rest may scatter or pass between modules */

static void publish_from(enum trk_quality quality)
{
    fixture.settings.min_quality = quality - TRK_QUALITY_LOOSE;
    fixture_reload();
}

/* Central particles that miss the beam by `tip_cm`. */
static struct trk_bytes fan(double tip_cm, struct trk_sim_track *sim_tracks)
{
    for (int i = 0; i < PARTICLES; i++) {
        const double phi_rad = 2 * M_PI * i / PARTICLES;
        const double start_cm[3] = {tip_cm * sin(phi_rad), -tip_cm * cos(phi_rad), 2};
        trk_digitizer_add_particle(fixture.digitizer,
                                   trk_helix_from(start_cm, 3, 0.03 * i - 0.6, phi_rad, i % 2 * 2 - 1),
                                   &fixture.random, &sim_tracks[i]);
    }
    return packed_event();
}

static int count_found(double tip_cm, uint32_t hit_count, enum trk_quality quality)
{
    struct trk_sim_track sim_tracks[PARTICLES];
    const struct event_result result = run_ok(fan(tip_cm, sim_tracks));
    int found = 0;
    for (int i = 0; i < PARTICLES; i++) {
        const struct trk_track *track = track_on(&result, &sim_tracks[i]);
        found += track && track->hit_count == hit_count && track->quality == quality &&
                 fabs(track->tip_cm - tip_cm) < 0.03;
    }
    return found;
}

TestOnBothBackends(selection, a_displaced_quadruplet_is_published_by_default)
{
    fixture_start(backend);
    cr_assert_geq(count_found(0.1, 4, TRK_QUALITY_HIGH_PURITY), MOST);
    cr_assert_geq(count_found(-0.1, 4, TRK_QUALITY_HIGH_PURITY), MOST);
}

TestOnBothBackends(selection, a_prompt_three_hit_track_is_tight_and_a_displaced_one_loose)
{
    struct trk_sim_track sim_tracks[PARTICLES];
    switch_off_modules(B4, DISK);
    fixture_start(backend);
    cr_assert_geq(count_found(0, 3, TRK_QUALITY_TIGHT), MOST);
    cr_assert_eq(run_ok(fan(0.1, sim_tracks)).counts.tracks, 0);
    publish_from(TRK_QUALITY_LOOSE);
    cr_assert_geq(count_found(0.1, 3, TRK_QUALITY_LOOSE), MOST);
}

/* `some` must have those tracks of `all` that have this quality or better, and the same vertices. */
static void expect_subset(const struct event_result *some, const struct event_result *all,
                          enum trk_quality quality)
{
    struct trk_track *expected = fixture_allocate(all->counts.tracks, sizeof *expected);
    uint32_t count = 0;
    for (uint32_t i = 0; i < all->counts.tracks; i++)
        if (all->tracks[i].quality >= quality)
            expected[count++] = all->tracks[i];
    cr_assert(count > 0 && count < all->counts.tracks);
    cr_assert(some->counts.tracks == count && some->counts.vertices == all->counts.vertices);
    cr_assert_arr_eq(some->tracks, expected, count * sizeof *expected);
    cr_assert_arr_eq(some->vertices, all->vertices, all->counts.vertices * sizeof *all->vertices);
}

TestOnBothBackends(selection, min_quality_only_leaves_tracks_out)
{
    fixture_start(backend);
    const struct trk_bytes body = simulated_event(50, 1);
    const struct event_result *tight = run_batch(&body, 1);
    publish_from(TRK_QUALITY_HIGH_PURITY);
    const struct event_result *pure = run_batch(&body, 1);
    publish_from(TRK_QUALITY_LOOSE);
    const struct event_result *loose = run_batch(&body, 1);
    expect_subset(tight, loose, TRK_QUALITY_TIGHT);
    expect_subset(pure, loose, TRK_QUALITY_HIGH_PURITY);
    for (uint32_t i = 0; i < tight->counts.tracks; i++)
        if ((tight->tracks[i].quality == TRK_QUALITY_HIGH_PURITY) != (tight->tracks[i].hit_count > 3))
            cr_assert_fail("track %u has the wrong quality for its length", i);
}

TestOnBothBackends(selection, min_hits_is_the_length_of_the_shortest_track)
{
    fixture.settings.min_quality = 0;
    fixture_start(backend);
    const struct trk_bytes body = simulated_event(30, 1);
    for (fixture.settings.min_hits = 3; fixture.settings.min_hits <= 5; fixture.settings.min_hits++) {
        fixture_reload();
        const struct event_result result = run_ok(body);
        uint32_t shortest = UINT32_MAX;
        for (uint32_t i = 0; i < result.counts.tracks; i++)
            shortest = result.tracks[i].hit_count < shortest ? result.tracks[i].hit_count : shortest;
        cr_assert_eq(shortest, fixture.settings.min_hits);
    }
}

static uint32_t sim_hits_in_layer(const struct trk_sim_track *sim_track, uint32_t layer)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < sim_track->count; i++)
        count += fixture.conditions.modules[sim_track->sim_hits[i].intersection.module].layer == layer;
    return count;
}

/* A stiff particle with four hits, and a fifth in B2 if `overlap`.
 */
static struct trk_bytes particle_through(bool overlap)
{
    for (int trial = 0; trial < 1000; trial++) {
        const struct trk_sim_track sim_track =
            shoot(3, 50, 0, trk_random_between(&fixture.random, -M_PI, M_PI), 1);
        const struct trk_bytes body = packed_event();
        if (sim_track.count == 4U + overlap && sim_hits_in_layer(&sim_track, 1) == 1U + overlap &&
            sim_hits_in_layer(&sim_track, 0) == 1 && sim_hits_in_layer(&sim_track, 2) == 1)
            return body;
    }
    cr_assert_fail("no particle took that path");
    return packed_event();
}

TestOnBothBackends(selection, of_two_overlap_hits_the_fishbone_keeps_the_outer)
{
    enum {
        EVENTS = 8
    };
    struct trk_bytes bodies[EVENTS];
    fixture.settings.min_quality = 0;
    fixture_start(backend);
    for (int i = 0; i < EVENTS; i++)
        bodies[i] = particle_through(i > 0);
    const struct event_result *with = run_batch(bodies, EVENTS);
    fixture.settings.triplets.fishbone = false;
    fixture_reload();
    const struct event_result *without = run_batch(bodies, EVENTS);
    for (int i = 0; i < EVENTS; i++) {
        cr_assert_eq(with[i].counts.links, without[i].counts.links);
        cr_assert(with[i].counts.tracks == 1 && with[i].tracks[0].hit_count == 4 &&
                  without[i].counts.tracks == 1);
        const struct trk_hit *kept = &with[i].hits[with[i].tracks[0].hits[1]];
        for (const struct trk_hit *hit = with[i].hits; hit < with[i].hits + with[i].counts.hits; hit++)
            if (fixture.conditions.modules[hit->module].layer == 1)
                cr_assert_leq(hypotf(hit->x_cm, hit->y_cm), hypotf(kept->x_cm, kept->y_cm), "event %d", i);
    }
}

static uint32_t most_hits_shared(const struct event_result *result)
{
    uint32_t most = 0;
    for (const struct trk_track *a = result->tracks; a < result->tracks + result->counts.tracks; a++)
        for (const struct trk_track *b = result->tracks; b < a; b++) {
            uint32_t shared = 0;
            for (uint32_t i = 0; i < a->hit_count; i++)
                for (uint32_t j = 0; j < b->hit_count; j++)
                    shared += a->hits[i] == b->hits[j];
            most = shared > most ? shared : most;
        }
    return most;
}

TestOnBothBackends(selection, no_two_tracks_share_more_hits_than_allowed)
{
    fixture.settings.min_quality = 0;
    fixture_start(backend);
    const struct trk_bytes body = simulated_event(50, 2);
    for (uint32_t allowed = 0; allowed <= 1; allowed++) {
        fixture.settings.three_hit_tracks.max_shared_hits = fixture.settings.quadruplets.max_shared_hits =
            allowed;
        fixture_reload();
        cr_assert_eq(most_hits_shared(run_batch(&body, 1)), allowed);
    }
}

TestOnBothBackends(selection, tracks_and_vertices_come_hardest_first)
{
    const double z_cm[] = {1, -4, 6}, pt_gev[] = {4, 2, 1};
    fixture_start(backend);
    for (int v = 2; v >= 0; v--)
        shoot_vertex(z_cm[v], 12, pt_gev[v]);
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.vertices == 3 && result.counts.tracks >= 33);
    for (int v = 0; v < 3; v++)
        cr_assert_float_eq(result.vertices[v].z_cm, z_cm[v], 0.02);
    for (uint32_t i = 0; i < result.counts.tracks; i++) {
        const struct trk_track *track = &result.tracks[i];
        cr_assert(track->vertex >= (i > 0 ? track[-1].vertex : 0));
        cr_assert_float_eq(track->zip_cm, z_cm[track->vertex], 0.1);
    }
}
