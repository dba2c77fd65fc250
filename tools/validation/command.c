/* trackctl score: compares the CSV files of a reconstruction with the simulator's truth. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/files/output_file.h"
#include "tools/validation/plot.h"
#include "tools/validation/score_files.h"

struct request {
    const char *truth_folder, *results_folder, *plot_path;
    double max_eta;
    bool json;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"TRUTH", NULL, TRK_OPTION_TEXT, AT(truth_folder), "The folder that 'simulate' wrote", .required = true},
    {"RESULTS", NULL, TRK_OPTION_TEXT, AT(results_folder), "The folder of CSV files that 'reco' wrote",
     .required = true},
    {"--json", NULL, TRK_OPTION_FLAG, AT(json), .help = "Print one JSON object"},
    {"--max-eta", "ETA", TRK_OPTION_NUMBER, AT(max_eta),
     "Count particles up to this |eta| (default: the truth's own, or 2.5)", .min = 0.1, .max = 10},
    {"--plot", "FILE", TRK_OPTION_TEXT, AT(plot_path), .help = "Draw the figures against pT and eta, as SVG"},
    {0},
};

static double to_five_decimals(double value)
{
    return nearbyint(value * 1e5) / 1e5;
}

static void print_text(const struct trk_figure *figures)
{
    for (int i = 0; i < TRK_FIGURES; i++) {
        const double value = to_five_decimals(figures[i].value);
        if (isfinite(value))
            printf("%-30s%.15g\n", figures[i].name, value);
        else
            printf("%-30s-\n", figures[i].name);
    }
}

static json_t *to_json(const struct trk_figure *figure)
{
    const double value = to_five_decimals(figure->value);
    if (figure->is_count)
        return json_integer((json_int_t)figure->value);
    return isfinite(value) ? json_real(value) : json_null();
}

static bool print_json(const struct trk_figure *figures, struct trk_error *error)
{
    json_t *object = json_object();
    bool ok = true;
    for (int i = 0; ok && i < TRK_FIGURES; i++)
        ok = json_object_set_new(object, figures[i].name, to_json(&figures[i])) == 0;
    ok = ok && json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) == 0;
    json_decref(object);
    putchar('\n');
    return ok || trk_fail(error, "cannot write the JSON to standard output");
}

static bool report(const struct request *request, struct trk_scores *scores, struct trk_error *error)
{
    struct trk_figure figures[TRK_FIGURES];
    trk_scores_figures(scores, figures);
    if (!request->json)
        print_text(figures);
    else if (!print_json(figures, error))
        return false;
    if (!request->plot_path)
        return true;
    struct trk_output_file file = {0};
    if (!trk_output_open(&file, NULL, request->plot_path, error))
        return false;
    trk_plot_scores(file.stream, scores);
    return trk_output_close(&file, error);
}

int trk_command_score(int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {
        .description =
            "Matches tracks and vertices with the simulated truth, and prints efficiencies, fake and\n"
            "duplicate rates, resolutions and pulls.",
        .options = options,
        .values = &request};
    int exit_code = EXIT_SUCCESS;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    struct trk_scores scores = {.max_eta = request.max_eta};
    struct trk_error error;
    if (!trk_score_files(request.truth_folder, request.results_folder, &scores, &error) ||
        !report(&request, &scores, &error))
        exit_code = trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    trk_scores_free(&scores);
    return exit_code;
}
