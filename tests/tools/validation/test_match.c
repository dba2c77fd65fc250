#include <criterion/criterion.h>

#include "tools/validation/match.h"

static struct trk_buffer owners;
static const struct trk_truth_particle particles[] = {{.perigee = {.pt_gev = 1, .charge = 1}},
                                                      {.perigee = {.pt_gev = 2, .charge = -1}}};

static void free_owners(void)
{
    trk_buffer_free(&owners);
}

TestSuite(match, .fini = free_owners, .timeout = 300);

static void own(uint32_t particle, uint32_t first_hit, uint32_t count)
{
    for (uint32_t hit = first_hit; hit < first_hit + count; hit++)
        cr_assert(
            trk_buffer_append(&owners, &(struct trk_hit_owner){hit, particle}, sizeof(struct trk_hit_owner)));
    trk_sort_hit_owners(&owners);
}

static size_t match(uint32_t first_hit, uint32_t count, double qoverpt)
{
    uint32_t hits[64];
    for (uint32_t i = 0; i < count; i++)
        hits[i] = first_hit + i;
    return trk_match_track(&owners, particles, hits, count, qoverpt);
}

Test(match, needs_three_quarters_of_any_number_of_hits)
{
    cr_assert_eq(match(0, 4, 1), TRK_NO_MATCH);
    own(1, 100, 100);
    cr_assert_eq(match(100, 2, 1), TRK_NO_MATCH);
    for (uint32_t count = 3; count <= 64; count++) {
        const uint32_t foreign = count / 4;
        cr_assert_eq(match(100 - foreign, count, 1), 1);
        cr_assert_eq(match(99 - foreign, count, 1), TRK_NO_MATCH);
        cr_assert_eq(match(200 + foreign - count, count, 1), 1);
        cr_assert_eq(match(201 + foreign - count, count, 1), TRK_NO_MATCH);
    }
}

Test(match, most_hits_win_and_then_the_nearest_curvature)
{
    own(0, 0, 4);
    own(1, 0, 5);
    cr_assert_eq(match(0, 5, 1), 1);
    cr_assert_eq(match(0, 4, 0.3), 0);
    cr_assert_eq(match(0, 4, 0.2), 1);
}

Test(match, a_repeated_hit_counts_once)
{
    own(0, 0, 2);
    cr_assert_eq(trk_match_track(&owners, particles, (const uint32_t[]){0, 1, 1}, 3, 1), TRK_NO_MATCH);
}

Test(match, a_hit_belongs_to_every_widened_box_of_its_module)
{
    struct trk_truth_crossing crossings[] = {
        {0, 9, {0, 0}, {1, 1}}, {1, 7, {0, 0}, {1, 1}}, {2, 7, {0.5, 0.5}, {2, 1}}};
    const struct trk_local_hit hits[] = {
        {13, 7, {0.7, 1.009}}, {12, 7, {0.7, 1.011}}, {11, 8, {0.5, 0.5}}, {10, 9, {-0.009, 0.5}}};
    const struct trk_hit_owner expected[] = {{10, 0}, {13, 1}, {13, 2}};
    cr_assert(trk_find_hit_owners(hits, 4, crossings, 3, &owners));
    cr_assert_eq(owners.size, sizeof expected);
    cr_assert_arr_eq(owners.data, expected, sizeof expected);
}
