#include "daemon/service/service.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/batch/batcher.h"
#include "daemon/farm/etcd.h"
#include "daemon/input/event_builder.h"
#include "daemon/net/keys.h"

static uint32_t uses_of(const struct trk_daemon_settings *settings, const char *endpoint)
{
    uint32_t uses = 0;
    for (uint32_t i = 0; i < settings->input_count; i++)
        uses += strcmp(settings->inputs[i].endpoint, endpoint) == 0;
    for (uint32_t i = 0; i < settings->output_count; i++)
        uses += strcmp(settings->outputs[i].endpoint, endpoint) == 0;
    return uses;
}

/* The service manager makes the folders under /run/trackd when it starts the unit. */
static bool check_socket_path(const char *path, struct trk_error *error)
{
    const size_t longest = sizeof((struct sockaddr_un *)0)->sun_path - 1;
    if (strlen(path) > longest)
        return trk_fail(error, "%s is longer than %zu bytes", path, longest);
    const char *slash = strrchr(path, '/');
    if (!slash || *path == '@' || strncmp(path, "/run/trackd/", strlen("/run/trackd/")) == 0)
        return true;
    char folder[TRK_PATH_CHARS];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path + 1), path);
    return access(folder, F_OK) == 0 || errno == EACCES ||
           trk_fail(error, "cannot make a socket in %s: %s", folder, strerror(errno));
}

static bool check_socket(const struct trk_daemon_settings *settings, const char *endpoint,
                         const struct trk_curve_settings *curve, bool binds, struct trk_error *error)
{
    if (uses_of(settings, endpoint) != 1)
        return trk_fail(error, "endpoint: %s is named more than once", endpoint);
    const char *path = trk_endpoint_ipc_path(endpoint);
    if (!trk_endpoint_check_use(endpoint, binds, error) || (path && binds && !check_socket_path(path, error)))
        return trk_fail(error, "endpoint: %s", error->text);
    struct trk_keys keys;
    bool ok = trk_keys_load(&keys, curve, binds, error);
    trk_keys_free(&keys);
    return ok || trk_fail(error, "curve of %s: %s", endpoint, error->text);
}

static bool check_sockets(const struct trk_daemon_settings *settings, struct trk_error *error)
{
    bool ok = check_socket_path(settings->control.socket, error) ||
              trk_fail(error, "control.socket: %s", error->text);
    for (const struct trk_input_settings *in = settings->inputs;
         ok && in < settings->inputs + settings->input_count; in++)
        ok = check_socket(settings, in->endpoint, &in->curve, in->bind, error);
    for (const struct trk_output_settings *out = settings->outputs;
         ok && out < settings->outputs + settings->output_count; out++)
        ok = check_socket(settings, out->endpoint, &out->curve, out->bind, error) &&
             (!trk_output_is_confirmed(settings, out) || out->overload != TRK_OVERLOAD_DROP ||
              trk_fail(error,
                       "overload: %s cannot both drop results and have them confirmed; for a monitor, set "
                       "'confirmed: false'",
                       out->endpoint));
    return ok;
}

static bool check_slots(const struct trk_daemon_settings *settings, struct trk_error *error)
{
    bool usable = settings->slot_count == 0;
    for (uint32_t i = 0; i < settings->input_count; i++)
        usable |= settings->inputs[i].socket == TRK_INPUT_SUB;
    return usable || trk_fail(error, "slots: only sub inputs choose slots, and every input here is pull");
}

static bool check_farm(const struct trk_daemon_settings *settings, struct trk_error *error)
{
    if (settings->farm.slots == 0)
        return true;
    if (settings->slot_count > 0)
        return trk_fail(error,
                        "slots: a node of a farm gets its slots through etcd; remove this key or 'farm'");
    for (uint32_t i = 0; i < settings->input_count; i++)
        if (settings->inputs[i].socket != TRK_INPUT_SUB)
            return trk_fail(error, "farm: only sub inputs choose slots, and %s is pull",
                            settings->inputs[i].endpoint);
    struct trk_etcd *etcd = trk_etcd_open(&settings->farm, error);
    const bool ok = etcd || trk_fail(error, "farm: %s", error->text);
    trk_etcd_close(etcd);
    return ok;
}

static bool check_cpus(const struct trk_daemon_settings *settings, struct trk_error *error)
{
    cpu_set_t allowed;
    if (settings->cpu_count > 0 && sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return trk_fail(error, "cpus: cannot tell which are available: %s", strerror(errno));
    for (uint32_t i = 0; i < settings->cpu_count; i++)
        if (!CPU_ISSET(settings->cpus[i], &allowed))
            return trk_fail(error, "cpus: CPU %u is not one of the %d available to this process",
                            settings->cpus[i], CPU_COUNT(&allowed));
    return true;
}

bool trk_check_config(const struct trk_config *config, const char *path, struct trk_error *error)
{
    struct trk_engine_options options = trk_daemon_engine_options(&config->daemon, config->pipeline);
    struct trk_engine_memory memory;
    if (!trk_engine_plan(config->pipeline, &options, &memory, error))
        return trk_fail(error, "%s: batch: %s", path, error->text);
    return (check_sockets(&config->daemon, error) && check_slots(&config->daemon, error) &&
            check_farm(&config->daemon, error) && check_cpus(&config->daemon, error)) ||
           trk_fail(error, "%s: %s", path, error->text);
}

struct trk_setup *trk_setup_of_config(const struct trk_config *config, const char *path,
                                      struct trk_error *error)
{
    const struct trk_daemon_settings *settings = &config->daemon;
    bool ok = true;
    for (uint32_t i = 0; ok && i < settings->output_count; i++)
        ok = config->pipeline->select || !trk_selection_cuts(&settings->outputs[i].select) ||
             trk_fail(error, "outputs: select: the %s pipeline has no tracks to select",
                      config->pipeline->name);
    void *outputs = ok ? trk_allocate(sizeof settings->outputs, "the settings", error) : NULL;
    struct trk_setup *setup =
        outputs ? trk_setup_create(config->pipeline, config->pipeline_settings, settings->conditions, error)
                : NULL;
    if (setup) {
        trk_setup_attach(setup, memcpy(outputs, settings->outputs, sizeof settings->outputs));
    } else {
        free(outputs);
        trk_fail(error, "%s: %s", path, error->text);
    }
    return setup;
}

static uint64_t mebibytes(uint64_t bytes)
{
    return (bytes + (1U << 20) - 1) >> 20;
}

void trk_print_memory_plan(const struct trk_config *config, FILE *file)
{
    const struct trk_daemon_settings *settings = &config->daemon;
    struct trk_engine_options options = trk_daemon_engine_options(settings, config->pipeline);
    struct trk_engine_memory memory;
    struct trk_error ignored;
    trk_engine_plan(config->pipeline, &options, &memory, &ignored);
    uint32_t batches = trk_batcher_pool_size(&settings->batch, options.streams);
    uint64_t queue_bytes = 0;
    for (uint32_t i = 0; i < settings->input_count; i++)
        queue_bytes += settings->inputs[i].queue_bytes;
    for (uint32_t i = 0; i < settings->output_count; i++)
        queue_bytes += settings->outputs[i].queue_bytes;

    fprintf(file, "%s pipeline on %s: %u streams, %u batches of %u events and %" PRIu64 " MiB\n",
            config->pipeline->name, options.backend == TRK_BACKEND_CPU ? "the CPU" : "a GPU", options.streams,
            batches, options.capacity.events, mebibytes(options.capacity.input_bytes));
    if (memory.device_bytes_per_stream > 0)
        fprintf(file, "GPU memory: %" PRIu64 " MiB, and the driver's own\n",
                mebibytes(options.streams * memory.device_bytes_per_stream));
    fprintf(
        file, "host memory: %" PRIu64 " MiB for streams and batches\n",
        mebibytes(options.streams * memory.host_bytes_per_stream + batches * memory.host_bytes_per_batch));
    if (settings->building.source_count > 0)
        fprintf(file, "  up to %" PRIu64 " MiB more for event building\n",
                mebibytes(settings->building.source_count *
                          trk_builder_bytes_per_source(&settings->building, options.capacity.input_bytes)));
    fprintf(file,
            "  up to %" PRIu64
            " MiB more for queues, with one peer an input and every message of the largest size\n",
            mebibytes(queue_bytes));
}

bool trk_apply_cpus(const struct trk_daemon_settings *settings, struct trk_error *error)
{
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (uint32_t i = 0; i < settings->cpu_count; i++)
        CPU_SET(settings->cpus[i], &chosen);
    return settings->cpu_count == 0 || sched_setaffinity(0, sizeof chosen, &chosen) == 0 ||
           trk_fail(error, "cannot keep to the configured cpus: %s", strerror(errno));
}
