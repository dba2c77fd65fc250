#include "daemon/service/reloader.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/thread.h"
#include "daemon/service/service.h"

#define SEEMS_HUNG_NS (5 * TRK_NS_PER_S)

enum {
    MAX_READING_THREADS = 8
};

/* The main thread and the reading one each let go of it, and the last frees it. */
struct trk_reading {
    const char *path;
    const struct trk_config *running;
    struct trk_setup *setup;
    struct trk_error error;
    _Atomic uint32_t holders;
};

static _Atomic uint32_t reading_threads;

static bool is_reloadable(const char *key)
{
    return strcmp(key, "conditions") == 0 || strcmp(key, "calibration") == 0 ||
           strcmp(key, "prescale") == 0 || strcmp(key, "select") == 0;
}

/* The error names the key. */
static bool check_unchanged(const struct trk_setting *table, const char *running, const char *values,
                            struct trk_error *error)
{
    for (const struct trk_setting *setting = table; setting->key; setting++) {
        if (is_reloadable(setting->key) || trk_setting_equal(setting, running, values))
            continue;
        const bool is_list = setting->type == TRK_SETTING_LIST;
        if (!setting->members ||
            (is_list && trk_setting_count(setting, running) != trk_setting_count(setting, values)))
            return trk_fail(error, "%s", setting->key);
        for (uint32_t i = 0; i < (is_list ? trk_setting_count(setting, values) : 1); i++) {
            const size_t offset = setting->offset + i * setting->item_bytes;
            if (!check_unchanged(setting->members, running + offset, values + offset, error))
                return is_list ? trk_fail(error, "%s[%u].%s", setting->key, i, error->text)
                               : trk_fail(error, "%s.%s", setting->key, error->text);
        }
    }
    return true;
}

static bool check_needs_no_restart(const struct trk_config *running, const struct trk_config *config,
                                   const char *path, struct trk_error *error)
{
    return (config->pipeline == running->pipeline
                ? check_unchanged(trk_daemon_settings_table, (const char *)&running->daemon,
                                  (const char *)&config->daemon, error)
                : trk_fail(error, "pipeline")) ||
           trk_fail(error, "%s: %s: a change needs a restart", path, error->text);
}

static void let_go(struct trk_reading *reading)
{
    if (reading && --reading->holders == 0) {
        trk_setup_destroy(reading->setup);
        free(reading);
    }
}

static void *read_files(void *argument)
{
    struct trk_reading *reading = argument;
    struct trk_error *error = &reading->error;
    struct trk_config *config = trk_config_read(reading->path, TRK_CONFIG_FOR_DAEMON, error);
    if (config && check_needs_no_restart(reading->running, config, reading->path, error))
        reading->setup = trk_setup_of_config(config, reading->path, error);
    free(config);
    reading_threads--;
    let_go(reading);
    return NULL;
}

void trk_reloader_cancel(struct trk_reloader *reloader)
{
    let_go(reloader->reading);
    reloader->reading = NULL;
}

bool trk_reloader_has_threads(void)
{
    return reading_threads > 0;
}

bool trk_reloader_start(struct trk_reloader *reloader)
{
    if (reloader->reading && trk_monotonic_ns() - reloader->started_ns < SEEMS_HUNG_NS)
        return false;
    struct trk_reading *reading = calloc(1, sizeof *reading);
    if (!reading)
        return false;
    trk_reloader_cancel(reloader);
    *reading = (struct trk_reading){reloader->path, reloader->running, .holders = 2};
    reloader->reading = reading;
    reloader->started_ns = trk_monotonic_ns();
    struct trk_thread thread = {0};
    if (++reading_threads > MAX_READING_THREADS)
        trk_fail(&reading->error, "%d earlier reloads still wait for their files", MAX_READING_THREADS);
    else if (trk_thread_start(&thread, "reload", read_files, reading, &reading->error))
        pthread_detach(thread.handle);
    reading_threads -= !thread.started;
    reading->holders -= !thread.started;
    return true;
}

static struct trk_setup *load(struct trk_reloader *reloader, struct trk_engine *engine,
                              struct trk_error *error)
{
    struct trk_setup *setup = reloader->reading->setup;
    *error = reloader->reading->error;
    if (setup && reloader->count == TRK_MAX_SETUPS) {
        trk_fail(error,
                 "open sections still run on %d earlier configurations; try again when they have closed",
                 TRK_MAX_SETUPS - 1);
        return NULL;
    }
    if (!setup || !trk_engine_load(engine, setup, error))
        return NULL;
    reloader->reading->setup = NULL;
    return reloader->loaded[reloader->count++] = setup;
}

bool trk_reloader_finish(struct trk_reloader *reloader, struct trk_engine *engine,
                         const struct trk_setup **setup, struct trk_error *error)
{
    *setup = NULL;
    if (!reloader->reading)
        return false;
    if (reloader->reading->holders == 1)
        *setup = load(reloader, engine, error);
    else if (trk_monotonic_ns() - reloader->started_ns >= TRK_RELOAD_TIMEOUT_S * TRK_NS_PER_S)
        trk_fail(error, "%s and its conditions could not be read in %d s", reloader->path,
                 TRK_RELOAD_TIMEOUT_S);
    else
        return false;
    trk_reloader_cancel(reloader);
    return true;
}

void trk_reloader_retire(struct trk_reloader *reloader, struct trk_section_tracker *tracker)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < reloader->count; i++)
        if (tracker && (i + 1 == reloader->count || trk_section_tracker_uses(tracker, reloader->loaded[i])))
            reloader->loaded[kept++] = reloader->loaded[i];
        else
            trk_setup_destroy(reloader->loaded[i]);
    reloader->count = kept;
}
