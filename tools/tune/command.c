/* trackctl tune: writes the settings for a detector. */
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "daemon/config/config.h"
#include "daemon/config/printer.h"
#include "reco/pixel/pipeline.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/files/output_file.h"
#include "tools/tune/tuner.h"

struct command {
    struct trk_tune_request request;
    const char *out_path, *config_path;
};

#define AT(field) offsetof(struct command, field)

static const char *const format_names[] = {"native", "fed", "digis", "points", NULL};

static const struct trk_option options[] = {
    {"--conditions", "DIR", TRK_OPTION_TEXT, AT(request.conditions_path),
     .help = "The detector's folder (default: the built-in CMS Phase-1)"},
    {"--out", "FILE", TRK_OPTION_TEXT, AT(out_path), "The configuration to write", .required = true},
    {"--min-pt", "GEV", TRK_OPTION_NUMBER, AT(request.min_pt_gev), "The softest tracks to look for", "0.5",
     .min = 0.1, .max = 10},
    {"--particles", "N", TRK_OPTION_U32, AT(request.particles),
     "Charged particles that leave hits in a typical event", "2000", .min = 1, .max = 100000},
    {"--max-tip", "CM", TRK_OPTION_NUMBER, AT(request.max_tip_cm),
     "The largest distance from the beam to look for", "0.3", .min = 0.01, .max = 3},
    {"--fake-cost", "X", TRK_OPTION_NUMBER, AT(request.fake_cost), "A fake track is as bad as X lost ones",
     "1", .min = 0.001, .max = 1000},
    {"--format", NULL, TRK_OPTION_CHOICE, AT(request.format), "Of the simulated events", "native",
     .choices = format_names},
    {"--seed", "N", TRK_OPTION_U64, AT(request.seed), "Of the simulation", .default_text = "1000"},
    {"--data", "RAW", TRK_OPTION_TEXT, AT(request.data_path),
     .help = "Your own events, to learn the errors and weights from"},
    {"--truth", "DIR", TRK_OPTION_TEXT, AT(request.truth_folder),
     .help = "Their truth, as simulate writes it; TrackML's files need none"},
    {"--config", "FILE", TRK_OPTION_TEXT, AT(config_path), .help = "Start from this file's keys under pixel"},
    {"--weights-only", NULL, TRK_OPTION_FLAG, AT(request.weights_only),
     .help = "Keep the layer pairs, windows and errors"},
    {0},
};

static struct trk_config *read_start(struct command *command, struct trk_error *error)
{
    static const uint8_t defaults[] = "pipeline: pixel";
    struct trk_config *config =
        command->config_path
            ? trk_config_read(command->config_path, TRK_CONFIG_FOR_TOOL, error)
            : trk_config_parse("defaults", defaults, sizeof defaults - 1, TRK_CONFIG_FOR_TOOL, error);
    if (config && config->pipeline != &trk_pixel_pipeline) {
        trk_fail(error, "%s is for the %s pipeline, and only pixel can be tuned", command->config_path,
                 config->pipeline->name);
        free(config);
        return NULL;
    }
    if (config && !command->request.conditions_path && config->daemon.conditions[0])
        command->request.conditions_path = config->daemon.conditions;
    return config;
}

/* Before the work, so that a wrong path does not waste it. */
static bool check_output(const struct command *command, struct trk_error *error)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/detector.yaml",
                   command->request.conditions_path ? command->request.conditions_path : ".");
    const char *inputs[] = {command->config_path, command->request.data_path, path};
    for (size_t i = 0; i < TRK_COUNT_OF(inputs); i++)
        if (inputs[i] && !trk_output_spares_input(NULL, command->out_path, inputs[i], error))
            return false;
    (void)snprintf(path, sizeof path, "%s", command->out_path);
    return access(access(path, F_OK) == 0 ? path : dirname(path), W_OK) == 0 ||
           trk_fail(error, "cannot write %s: %s", command->out_path, strerror(errno));
}

static void print_figures(FILE *file, const char *prefix, const struct trk_tune_result *result)
{
    trk_print_figures(file, prefix,
                      result->is_simulated ? "simulated events that were not used for tuning"
                                           : "the given events, which were used for tuning",
                      &result->figures);
}

/* A path in a configuration starts at that file's folder. */
static void print_conditions(FILE *file, const struct command *command)
{
    const struct trk_setting key = {.key = "conditions", .type = TRK_SETTING_TEXT};
    const char *given = command->request.conditions_path;
    char absolute[PATH_MAX];
    if (given)
        trk_print_setting(
            &key, strchr(command->out_path, '/') && realpath(given, absolute) ? absolute : given, 0, file);
}

static bool write_config(const struct command *command, const struct trk_tune_result *result, int argc,
                         char **argv, struct trk_error *error)
{
    struct trk_output_file file = {0};
    if (!trk_output_open(&file, NULL, command->out_path, error))
        return false;
    (void)fputs("# Made by: trackctl", file.stream);
    for (int i = 0; i < argc; i++) {
        (void)fputc(' ', file.stream);
        for (const char *c = argv[i]; *c; c++)
            (void)fputc(isprint((uint8_t)*c) ? *c : '?', file.stream);
    }
    (void)fputc('\n', file.stream);
    print_figures(file.stream, "# ", result);
    (void)fputs(
        "\ninputs:\n  - endpoint: tcp://127.0.0.1:5550\noutputs:\n  - endpoint: tcp://127.0.0.1:5560\n",
        file.stream);
    print_conditions(file.stream, command);
    const bool ok = trk_print_tuned(file.stream, &result->settings, error);
    return trk_output_close(&file, error) && ok;
}

int trk_command_tune(int argc, char **argv)
{
    struct command command = {0};
    const struct trk_command_line line = {"Simulates events in a detector, and writes a configuration for "
                                          "it: layer pairs, search windows, cuts and\n"
                                          "score weights. It reports the efficiency and fakes to expect.",
                                          options, &command, NULL, NULL};
    int exit_code = EXIT_SUCCESS;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (command.request.truth_folder && !command.request.data_path)
        return trk_complain(argv[0], EX_USAGE, "--truth needs --data");
    struct trk_config *config = read_start(&command, &error);
    if (!config)
        return trk_complain(argv[0], EX_CONFIG, "%s", error.text);
    struct trk_tune_result *result = trk_allocate(sizeof *result, "the settings", &error);
    if (result)
        result->settings = *(const struct trk_pixel_settings *)config->pipeline_settings;
    if (result && check_output(&command, &error) && trk_tune(&command.request, result, &error) &&
        write_config(&command, result, argc, argv, &error))
        print_figures(stdout, "", result);
    else
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    free(result);
    free(config);
    return exit_code;
}
