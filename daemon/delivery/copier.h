/* Gathers copies, and then does them on several cores at once. One core copies about 8 GB/s, which is less
 * than a GPU's results can be. For one thread. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/base/error.h"

#define TRK_MAX_COPY_THREADS 3

struct trk_copier;

/* The threads work beside the caller's own. */
struct trk_copier *trk_copier_create(uint32_t thread_count, struct trk_error *error);
/* Takes NULL. */
void trk_copier_destroy(struct trk_copier *copier);

/* Both ends must be left alone until the copier has run. */
void trk_copier_add(struct trk_copier *copier, uint8_t *to, struct trk_bytes from);
/* Returns when all that was added has been copied. */
void trk_copier_run(struct trk_copier *copier);
