/* Whole configuration files, the examples, and the reference page. */
#include <criterion/criterion.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/config/config.h"

#define MINIMAL "inputs:\n  - endpoint: tcp://127.0.0.1:5550\noutputs:\n  - endpoint: tcp://127.0.0.1:5560\n"
#define REFERENCE_PAGE "docs/configuration.md"
#define GENERATED_NOTICE "<!-- The rest is generated: tools/quickstart renew -->\n"

static struct trk_error error;

TestSuite(config, .timeout = 60);

static struct trk_config *parse(const char *text, enum trk_config_use use)
{
    return trk_config_parse("/f.yaml", (const uint8_t *)text, strlen(text), use, &error);
}

/* The reference if `config` is NULL. */
static char *print_to_text(const struct trk_config *config)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (config)
        trk_config_print(config, out);
    else
        trk_config_print_reference(out);
    fclose(out);
    return text;
}

Test(config, the_smallest_file_gives_the_first_pipeline_with_its_defaults)
{
    struct trk_config *config =
        parse(MINIMAL "conditions: conditions\nbackend: auto\n", TRK_CONFIG_FOR_DAEMON);
    cr_assert_not_null(config, "%s", error.text);
    cr_assert_str_eq(config->pipeline->name, "pixel");
    cr_assert_eq(config->daemon.input_count, 1);
    cr_assert_str_eq(config->daemon.outputs[0].endpoint, "tcp://127.0.0.1:5560");
    cr_assert_str_eq(config->daemon.conditions, "/conditions");
    void *defaults = malloc(config->pipeline->settings_bytes);
    trk_settings_defaults(config->pipeline->settings, defaults, config->pipeline->settings_bytes);
    cr_assert_arr_eq(config->pipeline_settings, defaults, config->pipeline->settings_bytes);
    free(defaults);
    free(config);
}

Test(config, only_the_daemon_needs_inputs_and_outputs)
{
    const char *text = "pixel:\n  min_quality: loose\n";
    cr_assert_null(parse(text, TRK_CONFIG_FOR_DAEMON));
    cr_assert_str_eq(error.text, "/f.yaml:1: inputs: this key is required");
    struct trk_config *config = parse(text, TRK_CONFIG_FOR_TOOL);
    cr_assert_not_null(config, "%s", error.text);
    struct trk_setting_text room;
    const struct trk_setting *quality = trk_setting_named(config->pipeline->settings, "min_quality");
    cr_assert_str_eq(trk_setting_format(quality, config->pipeline_settings, &room), "loose");
    free(config);
}

Test(config, each_pipeline_prints_settings_that_read_back_and_refuses_those_of_another)
{
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++) {
        char text[256];
        snprintf(text, sizeof text, MINIMAL "pipeline: %s\npixel:\n", (*pipeline)->name);
        if (strcmp((*pipeline)->name, "pixel") != 0) {
            cr_assert_null(parse(text, TRK_CONFIG_FOR_DAEMON));
            cr_assert_not_null(strstr(error.text, "/f.yaml:6: pixel: the pipeline is"), "%s", error.text);
        }
        snprintf(text, sizeof text, MINIMAL "pipeline: %s\n", (*pipeline)->name);
        struct trk_config *first = parse(text, TRK_CONFIG_FOR_DAEMON);
        cr_assert(first && first->pipeline == *pipeline, "%s", error.text);
        char *printed = print_to_text(first);
        struct trk_config *second = parse(printed, TRK_CONFIG_FOR_DAEMON);
        cr_assert_not_null(second, "%s in:\n%s", error.text, printed);
        cr_assert_eq(trk_settings_hash(trk_daemon_settings_table, &second->daemon),
                     trk_settings_hash(trk_daemon_settings_table, &first->daemon));
        cr_assert_eq(trk_settings_hash((*pipeline)->settings, second->pipeline_settings),
                     trk_settings_hash((*pipeline)->settings, first->pipeline_settings));
        free(printed);
        free(first);
        free(second);
    }
}

Test(config, a_file_that_cannot_be_read_says_why)
{
    cr_assert_null(trk_config_read("tests/absent.yaml", TRK_CONFIG_FOR_TOOL, &error));
    cr_assert_str_eq(error.text,
                     "tests/absent.yaml: cannot read the configuration: No such file or directory");
    cr_assert_null(trk_config_read("tests", TRK_CONFIG_FOR_TOOL, &error));
    cr_assert_str_eq(error.text, "tests: cannot read the configuration: Is a directory");
}

Test(config, every_example_is_valid)
{
    glob_t examples;
    cr_assert_eq(glob("config/*.yaml", 0, NULL, &examples), 0);
    for (size_t i = 0; i < examples.gl_pathc; i++) {
        struct trk_config *config = trk_config_read(examples.gl_pathv[i], TRK_CONFIG_FOR_TOOL, &error);
        cr_expect_not_null(config, "%s", error.text);
        free(config);
    }
    globfree(&examples);
}

Test(config, the_reference_page_is_in_step_with_the_tables)
{
    static char page[1 << 17];
    FILE *file = fopen(REFERENCE_PAGE, "r");
    cr_assert(file && fread(page, 1, sizeof page - 1, file) > 0);
    fclose(file);
    const char *generated = strstr(page, GENERATED_NOTICE);
    cr_assert_not_null(generated);
    generated += strlen(GENERATED_NOTICE);
    char *reference = print_to_text(NULL);
    cr_expect_null(strstr(reference, "(null)"), "a setting has no help");
    if (getenv("TRACKD_RENEW")) {
        file = fopen(REFERENCE_PAGE, "w");
        cr_assert_not_null(file);
        fprintf(file, "%.*s%s", (int)(generated - page), page, reference);
        cr_assert_eq(fclose(file), 0);
    } else {
        cr_expect(strcmp(generated, reference) == 0, REFERENCE_PAGE " is out of date. " GENERATED_NOTICE);
    }
    free(reference);
}
