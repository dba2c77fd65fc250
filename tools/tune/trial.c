#include "tools/tune/trial.h"

#include <stdlib.h>

#include "reco/pixel/event/tracks.h"
#include "reco/pixel/pipeline.h"

bool trk_trial_open(struct trk_trial *trial, const char *conditions_path, struct trk_error *error)
{
    const struct trk_engine_options options = {
        .backend = TRK_BACKEND_CPU,
        .streams = 1,
        .capacity = {1, trk_pixel_pipeline.largest_capacity.input_bytes}};
    *trial = (struct trk_trial){.conditions_path = conditions_path};
    if (!(trial->engine = trk_engine_create(&trk_pixel_pipeline, &options, error)) ||
        !(trial->batch = trk_batch_create(trial->engine, error)))
        return false;
    trial->view = trk_pixel_cpu_view(trk_engine_stream(trial->engine, 0));
    trial->view->terms =
        trk_allocate(TRK_MAX_CANDIDATES * sizeof *trial->view->terms, "the score's terms", error);
    trial->first_owners = trk_allocate((TRK_MAX_HITS + 1) * sizeof *trial->first_owners, "the truth", error);
    return trial->view->terms && trial->first_owners;
}

void trk_trial_close(struct trk_trial *trial)
{
    if (trial->view)
        free(trial->view->terms);
    free(trial->first_owners);
    free(trial->layers);
    trk_buffer_free(&trial->owners);
    trk_batch_destroy(trial->batch);
    trk_setup_destroy(trial->setup);
    trk_engine_destroy(trial->engine);
}

bool trk_trial_use(struct trk_trial *trial, const struct trk_pixel_settings *settings,
                   struct trk_error *error)
{
    trk_setup_destroy(trial->setup);
    trial->setup = trk_setup_create(&trk_pixel_pipeline, settings, trial->conditions_path, error);
    return trial->setup && trk_engine_load(trial->engine, trial->setup, error);
}

static bool find_owners(struct trk_trial *trial, struct trk_tune_event *event)
{
    const struct trk_event_view *view = trial->view;
    struct trk_local_hit *hits = calloc(trial->hit_count + 1, sizeof *hits);
    for (uint32_t i = 0; hits && i < trial->hit_count; i++)
        hits[i] = (struct trk_local_hit){
            i, view->hits[i].module, {view->hits[i].x_local_cm, view->hits[i].y_local_cm}};
    const bool ok =
        hits &&
        trk_find_hit_owners(hits, trial->hit_count, TRK_ITEMS(struct trk_truth_crossing, event->crossings),
                            TRK_ITEM_COUNT(struct trk_truth_crossing, event->crossings), &trial->owners);
    free(hits);
    free(trial->layers);
    trial->layers =
        calloc(TRK_ITEM_COUNT(struct trk_tune_particle, event->particles) + 1, sizeof *trial->layers);
    if (!ok || !trial->layers)
        return false;
    const struct trk_hit_owner *owners = TRK_ITEMS(struct trk_hit_owner, trial->owners);
    for (uint32_t hit = 0, i = 0; hit <= trial->hit_count; hit++) {
        trial->first_owners[hit] = i;
        for (; i < TRK_ITEM_COUNT(struct trk_hit_owner, trial->owners) && owners[i].hit == hit; i++)
            trial->layers[owners[i].particle] |=
                UINT64_C(1) << view->params->conditions.modules[view->hits[hit].module].layer;
    }
    return true;
}

bool trk_trial_run(struct trk_trial *trial, struct trk_tune_event *event, struct trk_error *error)
{
    trial->batch->event_count = 0;
    if (!trk_batch_add(trial->batch, trk_buffer_bytes(&event->body)))
        return trk_fail(error, "an event of %zu bytes is too large", event->body.size);
    if (!trk_engine_run(trial->engine, 0, trial->setup, trial->batch, error))
        return false;
    const struct trk_batch_event *result = &trial->batch->events[0];
    if (result->status != TRK_STATUS_OK &&
        (result->status != TRK_STATUS_OVER_LIMIT || result->cause < TRK_LIMIT_TRACKING_HITS))
        return trk_fail(error, result->status == TRK_STATUS_OVER_LIMIT
                                   ? "an event has too many pixels or hits; ask for fewer particles"
                                   : "an event is malformed, or not for this detector");
    trial->event = event;
    trial->hit_count = trial->view->state->counts.hits;
    return find_owners(trial, event) || trk_fail(error, "no memory for the truth");
}

bool trk_trial_is_complete(const struct trk_trial *trial)
{
    return trial->batch->events[0].status == TRK_STATUS_OK;
}

static uint32_t count_owned(const struct trk_trial *trial, uint32_t particle, const uint32_t *hits,
                            uint32_t count)
{
    const struct trk_hit_owner *owners = TRK_ITEMS(struct trk_hit_owner, trial->owners);
    uint32_t owned = 0;
    for (uint32_t h = 0; h < count; h++) {
        bool owns = false;
        for (uint32_t i = trial->first_owners[hits[h]]; i < trial->first_owners[hits[h] + 1]; i++)
            owns |= owners[i].particle == particle;
        owned += owns;
    }
    return owned;
}

struct trk_majority trk_majority_of(const struct trk_trial *trial, const uint32_t *hits, uint32_t count)
{
    const struct trk_hit_owner *owners = TRK_ITEMS(struct trk_hit_owner, trial->owners);
    struct trk_majority best = {TRK_NONE, 0};
    for (uint32_t h = 0; h + best.hits < count; h++)
        for (uint32_t i = trial->first_owners[hits[h]]; i < trial->first_owners[hits[h] + 1]; i++) {
            const struct trk_majority other = {owners[i].particle,
                                               count_owned(trial, owners[i].particle, hits, count)};
            best = other.hits > best.hits ? other : best;
        }
    return best;
}

uint32_t trk_particle_of(const struct trk_trial *trial, uint32_t candidate)
{
    const uint32_t count = trial->view->claims[candidate].listed_hits;
    const struct trk_majority majority = trk_majority_of(trial, trk_hits_of(trial->view, candidate), count);
    return majority.hits >= 3 && 4 * majority.hits >= 3 * count ? majority.particle : TRK_NONE;
}
