/* Configuration files. One that is accepted must print as a file that reads back the same, and its physics
 * settings must either be refused or reconstruct an event soundly. */
#include <stdlib.h>
#include <string.h>

#include "daemon/config/config.h"
#include "tests/fuzz/fuzz.h"

static struct trk_config *parse(const void *bytes, size_t size)
{
    struct trk_error error = {""};
    struct trk_config *config = trk_config_parse("/fuzz.yaml", bytes, size, TRK_CONFIG_FOR_TOOL, &error);
    assert(config || error.text[0]);
    return config;
}

static char *printed(const struct trk_config *config)
{
    char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    trk_config_print(config, file);
    if (fclose(file) != 0)
        abort();
    return text;
}

static void try_pixel_settings(const void *settings)
{
    static struct trk_engine_handle usual;
    static struct trk_buffer body;
    const struct trk_pipeline *pixel = trk_pipeline_named("pixel");
    if (!usual.engine) {
        usual = fuzz_open_engine("pixel", NULL);
        body = fuzz_pixel_event(12);
    }
    if (trk_settings_hash(pixel->settings, settings) == trk_setup_result(usual.setup, 0).settings_hash)
        return;
    struct trk_error error;
    struct trk_engine_handle changed = usual;
    changed.setup = trk_setup_create(pixel, settings, NULL, &error);
    if (changed.setup && trk_engine_load(changed.engine, changed.setup, &error))
        fuzz_run_event(&changed, "pixel", trk_buffer_bytes(&body));
    trk_setup_destroy(changed.setup);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trk_config *config = parse(data, size);
    if (!config)
        return 0;
    char *text = printed(config);
    struct trk_config *again = parse(text, strlen(text));
    assert(again);
    char *text_again = printed(again);
    assert(strcmp(text, text_again) == 0);
    if (config->pipeline->wire_id == TRK_PIPELINE_PIXEL)
        try_pixel_settings(config->pipeline_settings);
    free(text);
    free(text_again);
    free(again);
    free(config);
    return 0;
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    static const char *const files[] = {
        "inputs:\n  - endpoint: tcp://127.0.0.1:5550\noutputs:\n  - endpoint: ipc://out\nconditions: c\n",
        "\xEF\xBB\xBF{pipeline: tpc, batch: &b {size: 64MiB, events: \"2\"}, cpus: [0, 1], http: {enabled: "
        "no}}\r\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        struct trk_config *config = parse(files[i], strlen(files[i]));
        assert(config);
        char *in_full = printed(config);
        emit((struct trk_bytes){(const uint8_t *)files[i], strlen(files[i])});
        emit((struct trk_bytes){(const uint8_t *)in_full, strlen(in_full)});
        free(in_full);
        free(config);
    }
}
