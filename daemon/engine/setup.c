#include <assert.h>
#include <stdlib.h>

#include "daemon/engine/internal.h"

struct trk_setup *trk_setup_create(const struct trk_pipeline *pipeline, const void *settings,
                                   const char *conditions_path, struct trk_error *error)
{
    struct trk_setup *setup = calloc(1, sizeof *setup);
    void *defaults = malloc(pipeline->settings_bytes);
    if (setup && defaults) {
        trk_settings_defaults(pipeline->settings, defaults, pipeline->settings_bytes);
        settings = settings ? settings : defaults;
        setup->pipeline = pipeline;
        setup->context.result.settings_hash = trk_settings_hash(pipeline->settings, settings);
        setup->context.parameters = setup->parameters = pipeline->methods->create_parameters(
            settings, conditions_path && *conditions_path ? conditions_path : NULL,
            &setup->context.result.conditions_hash, error);
    } else {
        trk_fail(error, "no memory for the settings");
    }
    free(defaults);
    if (setup && setup->parameters)
        return setup;
    free(setup);
    return NULL;
}

void trk_setup_destroy(struct trk_setup *setup)
{
    if (!setup)
        return;
    struct trk_error ignored;
    if (setup->loaded && trk_engine_use_device(setup->engine, &ignored))
        setup->engine->backend->unload(setup->loaded);
    setup->pipeline->methods->destroy_parameters(setup->parameters);
    free(setup->attachment);
    free(setup);
}

void trk_setup_attach(struct trk_setup *setup, void *attachment)
{
    setup->attachment = attachment;
}

const void *trk_setup_attachment(const struct trk_setup *setup)
{
    return setup->attachment;
}

const void *trk_setup_parameters(const struct trk_setup *setup)
{
    return setup->parameters;
}

struct trk_result_record trk_setup_result(const struct trk_setup *setup, enum trk_status status)
{
    struct trk_result_record result = setup->context.result;
    result.status = (uint16_t)status;
    return result;
}

bool trk_engine_load(struct trk_engine *engine, struct trk_setup *setup, struct trk_error *error)
{
    assert(!setup->engine && setup->pipeline == engine->pipeline);
    if (engine->backend->load) {
        if (!trk_engine_use_device(engine, error))
            return false;
        setup->context.loaded = setup->loaded = engine->backend->load(setup->parameters, error);
        if (!setup->loaded)
            return false;
    }
    setup->engine = engine;
    return true;
}
