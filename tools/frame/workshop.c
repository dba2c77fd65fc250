#include "frame/workshop.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "config/config.h"

#define AT(field) offsetof(struct trk_engine_flags, field)

const struct trk_option trk_engine_flag_options[] = {
    {"--conditions", "DIR", TRK_OPTION_TEXT, AT(conditions),
     .help = "The conditions (default: the built-in ones)"},
    {"--backend", NULL, TRK_OPTION_CHOICE, AT(backend), "Where to compute (default: auto)",
     .choices = trk_backend_names},
    {"--config", "FILE", TRK_OPTION_TEXT, AT(config_path),
     .help = "Take settings from a trackd configuration; flags win over it"},
    {"--pipeline", "NAME", TRK_OPTION_TEXT, AT(pipeline),
     .help = "pixel or tpc (default: a recording's own, or pixel)"},
    {"--device", "ID", TRK_OPTION_TEXT, AT(device), .help = "A GPU's index, UUID or PCI address"},
    {"--streams", "N", TRK_OPTION_U32, AT(streams), "Batches in work at once: CUDA streams or CPU threads",
     .min = 1, .max = TRK_MAX_LANES},
    {"--threads", "N", TRK_OPTION_U32, AT(threads), "The same as --streams", .min = 1, .max = TRK_MAX_LANES},
    {"--batch", "N", TRK_OPTION_U32, AT(batch_events), "Events in a full batch", .min = 1, .max = UINT16_MAX},
    {"--batch-mib", "N", TRK_OPTION_U32, AT(batch_mib),
     "Raw MiB in a full batch, and so in the largest event", .min = 1},
    {0},
};

bool trk_engine_flags_resolve(struct trk_engine_flags *flags, struct trk_error *error)
{
    if (flags->streams == 0)
        flags->streams = flags->threads;
    if (!flags->config_path)
        return true;
    flags->config = trk_config_read(flags->config_path, TRK_CONFIG_FOR_TOOL, error);
    if (!flags->config)
        return false;
    const char *pipeline = flags->config->pipeline->name;
    if (flags->pipeline && strcmp(flags->pipeline, pipeline) != 0) {
        trk_engine_flags_free(flags);
        return trk_fail(error, "%s is for the %s pipeline, not %s", flags->config_path, pipeline,
                        flags->pipeline);
    }
    flags->pipeline = pipeline;
    if (!flags->conditions && flags->config->daemon.conditions[0])
        flags->conditions = flags->config->daemon.conditions;
    return true;
}

void trk_engine_flags_free(struct trk_engine_flags *flags)
{
    trk_config_destroy(flags->config);
    flags->config = NULL;
}

struct trk_engine_options trk_engine_flags_options(const struct trk_engine_flags *flags)
{
    struct trk_engine_options options = {0};
    if (flags->config)
        options = trk_daemon_engine_options(&flags->config->daemon, flags->config->pipeline);
    options.products = 1;
    if (flags->backend != TRK_BACKEND_UNSET)
        options.backend = (enum trk_backend_kind)flags->backend;
    if (flags->device)
        options.device = flags->device;
    if (flags->streams > 0)
        options.lanes = flags->streams;
    if (flags->batch_events > 0)
        options.shape.events = flags->batch_events;
    if (flags->batch_mib > 0)
        options.shape.input_bytes = (uint64_t)flags->batch_mib << 20;
    return options;
}

bool trk_workshop_open(struct trk_workshop *workshop, const struct trk_pipeline *pipeline,
                       const struct trk_engine_flags *flags, const struct trk_engine_options *options,
                       struct trk_error *error)
{
    *workshop = (struct trk_workshop){0};
    workshop->setup = trk_setup_create(pipeline, flags->config ? flags->config->pipeline_settings : NULL,
                                       flags->conditions, error);
    workshop->engine = workshop->setup ? trk_engine_create(pipeline, options, error) : NULL;
    bool ok = workshop->engine && trk_engine_load(workshop->engine, workshop->setup, error);
    const uint32_t lanes = ok ? trk_engine_effective_options(workshop->engine)->lanes : 0;
    for (; ok && workshop->lanes < lanes && workshop->lanes < TRK_MAX_LANES; workshop->lanes++) {
        workshop->batches[workshop->lanes] = trk_batch_create(workshop->engine, error);
        ok = workshop->batches[workshop->lanes] != NULL;
    }
    if (!ok)
        trk_workshop_close(workshop);
    return ok;
}

void trk_workshop_close(struct trk_workshop *workshop)
{
    for (uint32_t lane = 0; lane < workshop->lanes; lane++)
        trk_batch_destroy(workshop->batches[lane]);
    trk_setup_destroy(workshop->setup);
    trk_engine_destroy(workshop->engine);
    *workshop = (struct trk_workshop){0};
}

struct lane_thread {
    pthread_t thread;
    trk_lane_work *work;
    void *context;
    uint32_t lane;
    bool started, ok;
    struct trk_error error;
};

static void *run_lane(void *argument)
{
    struct lane_thread *self = argument;
    self->ok = self->work(self->context, self->lane, &self->error);
    return NULL;
}

bool trk_workshop_run(const struct trk_workshop *workshop, trk_lane_work *work, void *context,
                      struct trk_error *error)
{
    struct lane_thread *threads = calloc(workshop->lanes, sizeof *threads);
    if (!threads)
        return trk_fail(error, "no memory for %u threads", workshop->lanes);
    for (uint32_t lane = 0; lane < workshop->lanes; lane++) {
        struct lane_thread *self = &threads[lane];
        *self = (struct lane_thread){.work = work, .context = context, .lane = lane};
        const int code = pthread_create(&self->thread, NULL, run_lane, self);
        self->started = code == 0 || trk_fail(&self->error, "cannot start a thread: %s", strerror(code));
    }
    bool ok = true;
    for (uint32_t lane = 0; lane < workshop->lanes; lane++) {
        if (threads[lane].started)
            pthread_join(threads[lane].thread, NULL);
        if (ok && !threads[lane].ok) {
            *error = threads[lane].error;
            ok = false;
        }
    }
    free(threads);
    return ok;
}
