/* Frames in a shared region, and the copier that fills them. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/delivery/frame.h"

Test(frames, ranges_never_overlap_outlast_a_renewal_and_all_come_back)
{
    enum {
        REGION_BYTES = 1 << 16,
        HELD = 40
    };
    struct trk_frame_pool pool = {0};
    struct trk_error error;
    struct trk_frame *held[HELD] = {0};
    cr_assert(trk_frame_pool_share(&pool, REGION_BYTES, &error));
    unsigned seed = 1;
    for (int step = 0; step < 5000 + HELD; step++) {
        const int i = step < 5000 ? rand_r(&seed) % HELD : step - 5000;
        if (step % 1000 == 999)
            cr_assert(trk_frame_pool_renew(&pool));
        if (held[i]) {
            cr_assert(held[i]->data[0] == i &&
                      memcmp(held[i]->data, held[i]->data + 1, held[i]->size - 1) == 0);
            trk_frame_release(held[i]);
        }
        held[i] = step < 5000 ? trk_frame_create(&pool, 1 + (size_t)rand_r(&seed) % 4000, false) : NULL;
        if (held[i])
            memset(held[i]->data, i, held[i]->size);
    }
    struct trk_frame *whole = trk_frame_create(&pool, REGION_BYTES, false);
    cr_assert(whole && !trk_frame_create(&pool, 1, false));
    trk_frame_release(whole);
    trk_frame_pool_free(&pool);
}

/* The small frames are more than the copier gathers at once. */
Test(frames, several_threads_fill_them)
{
    enum {
        BYTES = 5 << 20,
        FRAMES = 1500
    };
    static uint8_t original[BYTES];
    static struct trk_frame *frames[FRAMES];
    struct trk_frame_pool pool = {0};
    struct trk_error error;
    cr_assert(trk_frame_pool_share(&pool, UINT64_C(2) * BYTES, &error));
    pool.copier = trk_copier_create(TRK_MAX_COPY_THREADS, &error);
    for (unsigned round = 1; round <= 5; round++) {
        for (size_t i = 0; i < BYTES; i++)
            original[i] = (uint8_t)(i % 251 * round);
        for (size_t i = 0; i < FRAMES; i++) {
            const size_t bytes = i == 0 ? BYTES - 3 : i;
            frames[i] = trk_frame_create(&pool, 8 + bytes, false);
            trk_frame_fill(frames[i], 8, (struct trk_bytes){original + i, bytes});
        }
        trk_frame_pool_complete(&pool);
        for (size_t i = 0; i < FRAMES; i++) {
            cr_assert_eq(memcmp(frames[i]->data + 8, original + i, frames[i]->size - 8), 0);
            trk_frame_release(frames[i]);
        }
        cr_assert_eq(pool.bytes, 0);
    }
    trk_frame_pool_free(&pool);
}
