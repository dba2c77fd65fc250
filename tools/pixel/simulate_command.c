/* Runs the pixel simulator for `trackctl simulate`. */
#include <stdlib.h>

#include "reco/pixel/description/load.h"
#include "tools/pixel/pixel_tools.h"
#include "tools/pixel/table_file.h"
#include "tools/pixel/truth_files.h"

#define AT(field) offsetof(struct trk_pixel_simulation_options, field)

static const char *const format_names[] = {[TRK_FORMAT_NATIVE] = "auto",
                                           [TRK_FORMAT_FED] = "fed",
                                           [TRK_FORMAT_DIGIS] = "digis",
                                           [TRK_FORMAT_POINTS] = "points",
                                           NULL};

const struct trk_option trk_pixel_simulation_options[] = {
    {"--pileup", "MEAN", TRK_OPTION_NUMBER, AT(recipe.pileup), "Soft collisions beside the hard one", "50",
     .max = 2000},
    {"--particles", "N", TRK_OPTION_U32, AT(recipe.particles),
     "In place of --pileup: N charged primaries within the detector's eta", .min = 1, .max = 100000},
    {"--jets", "GEV", TRK_OPTION_NUMBER, AT(recipe.jet_pt_gev), "Give each of the four jets this pT",
     .min = 1, .max = 10000},
    {"--muons", "N", TRK_OPTION_U32, AT(recipe.muons), "Make the hard collision N muons instead of four jets",
     .max = 100000},
    {"--pt", "GEV", TRK_OPTION_NUMBER, AT(recipe.muon_pt_gev), "With --muons: their transverse momentum",
     "10", .min = 0.05, .max = 10000},
    {"--ion", "N", TRK_OPTION_NUMBER, AT(recipe.ion_density),
     "Make the hard collision one of ions, with N charged primaries per unit of eta", .max = 10000},
    {"--displaced", "N", TRK_OPTION_U32, AT(recipe.displaced), "Add N pions that miss the beam",
     .max = 100000},
    {"--max-tip", "CM", TRK_OPTION_NUMBER, AT(recipe.max_tip_cm), "With --displaced: by up to this much", "1",
     .max = 100},
    {"--format", NULL, TRK_OPTION_CHOICE, AT(recipe.format),
     "What events hold; auto is fed for CMS, else digis", "auto", .choices = format_names},
    {"--table", NULL, TRK_OPTION_FLAG, AT(table), .help = "Also write the events as digis.csv or points.csv"},
    {0},
};

struct simulation {
    struct trk_conditions conditions;
    struct trk_simulator *simulator;
    struct trk_event_recipe recipe;
    bool writes_truth;
    struct trk_truth_files truth;
    struct trk_output_file table;
};

static bool prepare(struct simulation *simulation, const struct trk_simulation *request,
                    struct trk_error *error)
{
    const struct trk_pixel_simulation_options *options = request->options;
    struct trk_event_recipe *recipe = &simulation->recipe;
    *recipe = options->recipe;
    if (!trk_conditions_load(&simulation->conditions, request->conditions_path, error))
        return false;
    if (recipe->format == TRK_FORMAT_FED && (options->table || !simulation->conditions.has_feds))
        return trk_fail(error, "%s; use --format digis or points",
                        options->table ? "FED data make no table" : "this detector has no FEDs");
    if (recipe->format == TRK_FORMAT_NATIVE && options->table)
        recipe->format = TRK_FORMAT_DIGIS;
    simulation->simulator = trk_simulator_create(&simulation->conditions, request->seed);
    if (!simulation->simulator)
        return trk_fail(error, "no memory for the simulator");
    simulation->writes_truth = request->truth_folder != NULL;
    return (!request->truth_folder ||
            trk_truth_files_open(&simulation->truth, request->truth_folder, error)) &&
           (!options->table || trk_table_file_create(&simulation->table, request->folder,
                                                     recipe->format == TRK_FORMAT_POINTS, error));
}

void *trk_pixel_simulation_open(const struct trk_simulation *request, struct trk_error *error)
{
    struct simulation *simulation = trk_allocate(sizeof *simulation, "the simulator", error);
    if (!simulation)
        return NULL;
    if (prepare(simulation, request, error))
        return simulation;
    struct trk_error ignored;
    trk_pixel_simulation_close(simulation, &ignored);
    return NULL;
}

bool trk_pixel_simulation_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                               struct trk_error *error)
{
    struct simulation *simulation = opaque;
    const size_t start = body->size;
    if (!trk_simulate_event(simulation->simulator, &simulation->recipe, event_number, body, error))
        return false;
    const struct trk_truth truth = trk_simulator_truth(simulation->simulator);
    return (!simulation->writes_truth ||
            trk_truth_files_write(&simulation->truth, event_number, &truth, error)) &&
           (!simulation->table.stream ||
            trk_table_file_write(&simulation->table, event_number,
                                 (struct trk_bytes){body->data + start, body->size - start}, error));
}

bool trk_pixel_simulation_close(void *opaque, struct trk_error *error)
{
    struct simulation *simulation = opaque;
    bool ok = trk_truth_files_close(&simulation->truth, error);
    ok = trk_output_close(&simulation->table, error) && ok;
    trk_simulator_destroy(simulation->simulator);
    free(simulation);
    return ok;
}
