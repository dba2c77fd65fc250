/* trackctl detector: checks, summarises, draws and converts a detector's description. */
#include <fnmatch.h>
#include <stdlib.h>
#include <sysexits.h>

#include "reco/pixel/description/load.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/detector/detector.h"
#include "tools/files/output_file.h"

struct request {
    const char *path, *conditions, *svg_path, *export_folder, *volumes;
    bool json;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"DETECTOR", NULL, TRK_OPTION_TEXT, AT(path),
     .help =
         "A conditions folder, a detector.yaml or TrackML's detectors.csv (default: the built-in detector)"},
    {"--conditions", "DIR", TRK_OPTION_TEXT, AT(conditions), .help = "The same, as other commands name it"},
    {"--json", NULL, TRK_OPTION_FLAG, AT(json), .help = "Print the summary as JSON"},
    {"--draw", "FILE", TRK_OPTION_TEXT, AT(svg_path), .help = "Draw the modules as SVG"},
    {"--export", "DIR", TRK_OPTION_TEXT, AT(export_folder),
     .help = "Write detector.yaml and modules.csv there"},
    {"--volumes", "LIST", TRK_OPTION_TEXT, AT(volumes),
     .help = "Of detectors.csv: the volumes to take, or all (default: 7,8,9, the pixels)"},
    {0},
};

static bool load(struct trk_conditions *conditions, const struct request *request, struct trk_error *error)
{
    const char *path = request->path;
    if (path && fnmatch("*modules.csv", path, FNM_CASEFOLD) == 0)
        return trk_fail(error, "%s is half of a description; name its detector.yaml", path);
    if (path && (fnmatch("*.csv", path, FNM_CASEFOLD) == 0 || fnmatch("*.csv.gz", path, FNM_CASEFOLD) == 0))
        return trk_import_trackml(conditions, path, request->volumes ? request->volumes : "7,8,9", error);
    if (request->volumes)
        return trk_fail(error, "--volumes is only for TrackML's detectors.csv");
    return trk_conditions_load(conditions, path, error);
}

/* A table may be in any 8-bit encoding, which JSON and SVG cannot hold. */
static void make_utf8(char *name)
{
    json_t *text = json_string(name);
    for (; !text && *name; name++)
        if ((unsigned char)*name > 127)
            *name = '?';
    json_decref(text);
}

static bool draw(const struct trk_conditions *conditions, const struct request *request,
                 struct trk_error *error)
{
    struct trk_output_file file = {0};
    if (!trk_output_open(&file, NULL, request->svg_path, error))
        return false;
    trk_draw_detector(file.stream, conditions);
    return trk_output_close(&file, error);
}

static bool describe(struct trk_conditions *conditions, const struct request *request,
                     struct trk_error *error)
{
    if (!load(conditions, request, error) ||
        (request->export_folder && !trk_export_detector(conditions, request->export_folder, error)))
        return false;
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++)
        make_utf8(conditions->layers[layer].name);
    if (request->svg_path && !draw(conditions, request, error))
        return false;
    json_t *summary = trk_summarise_detector(conditions);
    if (!summary)
        return trk_fail(error, "out of memory");
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(summary, "warnings"), i, warning)
        trk_complain("detector", 0, "warning: %s", json_string_value(warning));
    if (request->json)
        return trk_put_json(stdout, summary, JSON_INDENT(2), error);
    trk_print_detector_summary(stdout, summary);
    json_decref(summary);
    return true;
}

int trk_command_detector(int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {
        "Checks a detector's description, and prints its layers and what tracks would cross.\n"
        "It can also draw it, and write it as detector.yaml and modules.csv.",
        options, .values = &request};
    int exit_code = EXIT_SUCCESS;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (request.path && request.conditions)
        return trk_complain(argv[0], EX_USAGE, "give DETECTOR or --conditions, not both");
    /* This also keeps a slip of the hand from overwriting a part of the description. */
    if (request.svg_path && fnmatch("*.svg", request.svg_path, FNM_CASEFOLD) != 0)
        return trk_complain(argv[0], EX_USAGE, "--draw writes SVG, so its file's name must end in .svg");
    request.path = request.path ? request.path : request.conditions;
    struct trk_error error;
    struct trk_conditions *conditions = trk_allocate(sizeof *conditions, "the description", &error);
    if (!conditions || !describe(conditions, &request, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    free(conditions);
    return exit_code;
}
