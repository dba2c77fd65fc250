#include "daemon/service/service.h"

#include <stdlib.h>
#include <string.h>

static bool check_needs_no_restart(const struct trk_config *running, const struct trk_config *config,
                                   const char *path, struct trk_error *error)
{
    if (config->pipeline != running->pipeline)
        return trk_fail(error, "%s: pipeline: a change needs a restart", path);
    for (const struct trk_setting *setting = trk_daemon_settings_table; setting->key; setting++) {
        if (strcmp(setting->key, "conditions") == 0 ||
            trk_setting_equal(setting, &running->daemon, &config->daemon))
            continue;
        const char *old_group = (const char *)&running->daemon + setting->offset;
        const char *new_group = (const char *)&config->daemon + setting->offset;
        for (const struct trk_setting *member = setting->members;
             setting->type == TRK_SETTING_GROUP && member->key; member++)
            if (!trk_setting_equal(member, old_group, new_group))
                return trk_fail(error, "%s: %s.%s: a change needs a restart", path, setting->key,
                                member->key);
        return trk_fail(error, "%s: %s: a change needs a restart", path, setting->key);
    }
    return true;
}

const struct trk_setup *trk_setups_reload(struct trk_setups *setups, const char *path,
                                          const struct trk_config *running, struct trk_engine *engine,
                                          struct trk_error *error)
{
    if (setups->count == TRK_MAX_SETUPS) {
        trk_fail(error,
                 "open sections still run on %d earlier configurations; try again when they have closed",
                 TRK_MAX_SETUPS - 1);
        return NULL;
    }
    struct trk_config *config = trk_config_read(path, TRK_CONFIG_FOR_DAEMON, error);
    struct trk_setup *setup = config && check_needs_no_restart(running, config, path, error)
                                  ? trk_setup_of_config(config, path, error)
                                  : NULL;
    free(config);
    if (setup && trk_engine_load(engine, setup, error))
        return setups->loaded[setups->count++] = setup;
    trk_setup_destroy(setup);
    return NULL;
}

void trk_setups_retire(struct trk_setups *setups, struct trk_section_tracker *tracker)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < setups->count; i++)
        if (tracker && (i + 1 == setups->count || trk_section_tracker_uses(tracker, setups->loaded[i])))
            setups->loaded[kept++] = setups->loaded[i];
        else
            trk_setup_destroy(setups->loaded[i]);
    setups->count = kept;
}
