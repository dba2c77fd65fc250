/* The grid and its windows must lose no link that a search of all pairs finds. */
#include "tests/reco/pixel/seeding/reference_triplets.h"

TestSuite(links, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static void expect_links_of_the_reference(double pileup, uint32_t events, uint32_t least_links)
{
    uint32_t links = 0, doubtful = 0;
    for (uint32_t number = 1; number <= events; number++) {
        const struct event_result result = run_ok(simulated_event(pileup, number));
        const struct triplet_count expected = count_triplets_plainly(result.hits, result.counts.hits);
        cr_assert(result.counts.links >= expected.certain && result.counts.links <= expected.possible,
                  "event %u has %u links, not %u to %u", number, result.counts.links, expected.certain,
                  expected.possible);
        links += expected.certain;
        doubtful += expected.possible - expected.certain;
    }
    cr_assert(links >= least_links && doubtful <= links / 1000, "%u links and %u in doubt prove little",
              links, doubtful);
}

static void displace_beam(void)
{
    float *position_cm = fixture.conditions.beam.position_cm;
    position_cm[0] = 0.4F;
    position_cm[1] = -0.3F;
    position_cm[2] = 2.5F;
}

static void open_every_window(void)
{
    struct trk_doublet_settings *doublets = &fixture.settings.doublets;
    *doublets = (struct trk_doublet_settings){.max_z0_cm = 30, .min_pt_gev = 0.1F};
    for (uint32_t outer = 1; outer < TRK_CMS_LAYERS; outer++)
        for (uint32_t inner = 0; inner < outer; inner++)
            if (inner < TRK_CMS_BARREL_LAYERS ||
                (inner - TRK_CMS_BARREL_LAYERS) / 3 == (outer - TRK_CMS_BARREL_LAYERS) / 3) {
                struct trk_layer_pair *pair = &doublets->layer_pairs[doublets->layer_pair_count++];
                *pair = (struct trk_layer_pair){"", "", 0.5F, -100, 100, 100, 0, 1023, 1023, 1023, false};
                memcpy(pair->inner, fixture.conditions.layers[inner].name, sizeof pair->inner);
                memcpy(pair->outer, fixture.conditions.layers[outer].name, sizeof pair->outer);
            }
    fixture.settings.triplets = (struct trk_triplet_settings){0.01F, 0.015F, 0.15F, 0.5F, 1, false};
}

TestOnBothBackends(links, are_those_of_all_pairs)
{
    fixture_start(backend);
    expect_links_of_the_reference(12, 2, 2000);
}

TestOnBothBackends(links, are_those_of_all_pairs_around_a_displaced_beam)
{
    displace_beam();
    fixture_start(backend);
    expect_links_of_the_reference(12, 2, 2000);
}

TestOnBothBackends(links, are_those_of_all_pairs_with_every_window_wide)
{
    displace_beam();
    open_every_window();
    fixture_start(backend);
    expect_links_of_the_reference(5, 2, 10000);
}

TestOnBothBackends(links, are_those_of_all_pairs_with_every_size_cut)
{
    for (uint32_t i = 0; i < fixture.settings.doublets.layer_pair_count; i++) {
        fixture.settings.doublets.layer_pairs[i].min_inner_size = 9;
        fixture.settings.doublets.layer_pairs[i].max_size_change = 12;
    }
    fixture_start(backend);
    expect_links_of_the_reference(12, 1, 200);
}

/* Here the window, not the cut on pT, decides most doublets. */
TestOnBothBackends(links, are_those_of_all_pairs_with_every_window_narrow)
{
    for (uint32_t i = 0; i < fixture.settings.doublets.layer_pair_count; i++)
        fixture.settings.doublets.layer_pairs[i].max_dphi_rad = 0.025F;
    fixture_start(backend);
    expect_links_of_the_reference(12, 2, 500);
}

/* One track, and a crowd of hits in B1 that lies 2 cm further along z. */
static struct trk_bytes track_beside_crowd(uint32_t crowd)
{
    shoot(2, 5, 0.1, 0.55, 1);
    const struct trk_hit beside = run_ok(packed_event()).hits[0];
    shoot(0, 5, 0.1, 0.55, 1);
    const struct event_result track = run_ok(packed_event());
    const float *beam_cm = fixture.conditions.beam.position_cm;
    const uint32_t count = track.counts.hits + crowd;
    struct trk_space_point_record *points = fixture_allocate(count, sizeof *points);
    for (uint32_t i = 0; i < count; i++) {
        const struct trk_hit hit = i < track.counts.hits ? track.hits[i] : beside;
        points[i] = (struct trk_space_point_record){i, hit.module, hit.x_cm + beam_cm[0],
                                                    hit.y_cm + beam_cm[1], hit.z_cm + beam_cm[2]};
    }
    return event_of_records(TRK_SECTION_SPACE_POINTS, sizeof *points, count, points);
}

TestOnBothBackends(links, a_crowd_in_a_window_passes_the_limit_unless_its_pair_leaves_it_out)
{
    fixture.settings.noise.min_hits = 1000000;
    fixture.settings.triplets.max_kink_barrel_rad = 0.1F;
    fixture_start(backend);
    const struct trk_bytes crowded = track_beside_crowd(TRK_MAX_NEIGHBOURS);
    cr_assert_eq(run_body(crowded).cause, TRK_LIMIT_HIT_TRIPLES);
    run_ok(track_beside_crowd(TRK_MAX_NEIGHBOURS - 1));

    for (uint32_t i = 0; i < fixture.settings.doublets.layer_pair_count; i++)
        if (strcmp(fixture.settings.doublets.layer_pairs[i].inner, "B1") == 0)
            fixture.settings.doublets.layer_pairs[i].max_inner_z_cm = 1;
    fixture_reload();
    cr_assert_eq(run_ok(crowded).counts.tracks, 1);
}
