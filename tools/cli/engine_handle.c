#include "tools/cli/engine_handle.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"
#include "daemon/config/config.h"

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
     .min = 1, .max = TRK_MAX_STREAMS},
    {"--threads", "N", TRK_OPTION_U32, AT(threads), "The same as --streams", .min = 1,
     .max = TRK_MAX_STREAMS},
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
        free(flags->config);
        flags->config = NULL;
        return trk_fail(error, "%s is for the %s pipeline, not %s", flags->config_path, pipeline,
                        flags->pipeline);
    }
    flags->pipeline = pipeline;
    if (!flags->conditions && flags->config->daemon.conditions[0])
        flags->conditions = flags->config->daemon.conditions;
    return true;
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
        options.streams = flags->streams;
    if (flags->batch_events > 0)
        options.capacity.events = flags->batch_events;
    if (flags->batch_mib > 0)
        options.capacity.input_bytes = (uint64_t)flags->batch_mib << 20;
    return options;
}

bool trk_engine_handle_open(struct trk_engine_handle *handle, const struct trk_pipeline *pipeline,
                            const struct trk_engine_flags *flags, const struct trk_engine_options *options,
                            struct trk_error *error)
{
    *handle = (struct trk_engine_handle){0};
    handle->setup = trk_setup_create(pipeline, flags->config ? flags->config->pipeline_settings : NULL,
                                     flags->conditions, error);
    handle->engine = handle->setup ? trk_engine_create(pipeline, options, error) : NULL;
    bool ok = handle->engine && trk_engine_load(handle->engine, handle->setup, error);
    const uint32_t streams = ok ? trk_engine_effective_options(handle->engine)->streams : 0;
    for (; ok && handle->streams < streams && handle->streams < TRK_MAX_STREAMS; handle->streams++) {
        handle->batches[handle->streams] = trk_batch_create(handle->engine, error);
        ok = handle->batches[handle->streams] != NULL;
    }
    if (!ok)
        trk_engine_handle_close(handle);
    return ok;
}

void trk_engine_handle_close(struct trk_engine_handle *handle)
{
    for (uint32_t stream = 0; stream < handle->streams; stream++)
        trk_batch_destroy(handle->batches[stream]);
    trk_setup_destroy(handle->setup);
    trk_engine_destroy(handle->engine);
    *handle = (struct trk_engine_handle){0};
}

struct stream_thread {
    struct trk_thread thread;
    trk_stream_work *work;
    void *context;
    uint32_t stream;
    bool ok;
    struct trk_error error;
};

static void *run_stream(void *argument)
{
    struct stream_thread *self = argument;
    self->ok = self->work(self->context, self->stream, &self->error);
    return NULL;
}

bool trk_engine_handle_run(const struct trk_engine_handle *handle, trk_stream_work *work, void *context,
                           struct trk_error *error)
{
    struct stream_thread *threads = calloc(handle->streams, sizeof *threads);
    if (!threads)
        return trk_fail(error, "no memory for %u threads", handle->streams);
    for (uint32_t stream = 0; stream < handle->streams; stream++) {
        struct stream_thread *self = &threads[stream];
        *self = (struct stream_thread){.work = work, .context = context, .stream = stream};
        trk_thread_start(&self->thread, "worker", run_stream, self, &self->error);
    }
    bool ok = true;
    for (uint32_t stream = 0; stream < handle->streams; stream++) {
        trk_thread_join(&threads[stream].thread);
        if (ok && !threads[stream].ok) {
            *error = threads[stream].error;
            ok = false;
        }
    }
    free(threads);
    return ok;
}
