/* Runs the pixel simulator for `trackctl simulate`, and writes its truth as CSV files. */
#include <stdlib.h>

#include "reco/pixel/cms/conditions.h"
#include "tools/files/output_file.h"
#include "tools/files/row.h"
#include "tools/pixel/pixel_tools.h"
#include "tools/pixel/simulator.h"

#define AT(field) offsetof(struct trk_event_recipe, field)

const struct trk_option trk_pixel_simulation_options[] = {
    {"--pileup", "MEAN", TRK_OPTION_NUMBER, AT(pileup), "Soft collisions beside the hard one", "50",
     .max = 2000},
    {"--muons", "N", TRK_OPTION_U32, AT(muons), "Make the hard collision N muons instead of four jets",
     .max = 100000},
    {"--pt", "GEV", TRK_OPTION_NUMBER, AT(muon_pt_gev), "With --muons: their transverse momentum", "10",
     .min = 0.05, .max = 10000},
    {0},
};

enum truth_file {
    PARTICLES,
    SIM_HITS,
    COLLISIONS,
    TRUTH_FILES
};

struct simulation {
    struct trk_conditions conditions;
    struct trk_simulator *simulator;
    struct trk_event_recipe recipe;
    struct trk_output_file files[TRUTH_FILES];
};

static bool open_truth_files(struct simulation *simulation, const char *folder, struct trk_error *error)
{
    static const struct {
        const char *name, *columns;
    } tables[TRUTH_FILES] = {
        [PARTICLES] = {"particles.csv", "event,particle,vertex,primary,pt,eta,phi,charge,tip,zip,layers"},
        [SIM_HITS] = {"crossings.csv", "event,particle,module,x_local,y_local,x_min,x_max,y_min,y_max"},
        [COLLISIONS] = {"collisions.csv", "event,vertex,z,reconstructable"},
    };
    for (int i = 0; i < TRUTH_FILES; i++) {
        if (!trk_output_open(&simulation->files[i], folder, tables[i].name, error))
            return false;
        (void)fprintf(simulation->files[i].stream, "%s\n", tables[i].columns);
    }
    return true;
}

static bool prepare(struct simulation *simulation, const struct trk_simulation *request,
                    struct trk_error *error)
{
    simulation->recipe = *(const struct trk_event_recipe *)request->options;
    if (!request->conditions_path)
        trk_conditions_ideal(&simulation->conditions);
    else if (!trk_conditions_read(&simulation->conditions, request->conditions_path, error))
        return false;
    simulation->simulator = trk_simulator_create(&simulation->conditions, request->seed);
    if (!simulation->simulator)
        return trk_fail(error, "no memory for the simulator");
    return !request->truth_folder || open_truth_files(simulation, request->truth_folder, error);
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

static void write_particle(FILE *file, uint64_t event_number, uint32_t index,
                           const struct trk_true_particle *particle)
{
    struct trk_row row = trk_csv_row(file, event_number);
    trk_row_integer(&row, index);
    trk_row_integer(&row, particle->collision);
    trk_row_integer(&row, particle->primary);
    trk_row_float(&row, (float)particle->pt_gev);
    trk_row_float(&row, (float)particle->eta);
    trk_row_float(&row, (float)particle->phi_rad);
    trk_row_integer(&row, particle->charge);
    trk_row_float(&row, (float)particle->tip_cm);
    trk_row_float(&row, (float)particle->zip_cm);
    trk_row_integer(&row, particle->layer_count);
    trk_row_end(&row);
}

static void write_sim_hit(FILE *file, uint64_t event_number, uint32_t particle,
                          const struct trk_sim_hit *sim_hit)
{
    const double positions_cm[] = {sim_hit->intersection.position_cm[0],
                                   sim_hit->intersection.position_cm[1],
                                   sim_hit->low_cm[0],
                                   sim_hit->high_cm[0],
                                   sim_hit->low_cm[1],
                                   sim_hit->high_cm[1]};
    struct trk_row row = trk_csv_row(file, event_number);
    trk_row_integer(&row, particle);
    trk_row_integer(&row, sim_hit->intersection.module);
    for (size_t i = 0; i < TRK_COUNT_OF(positions_cm); i++)
        trk_row_float(&row, (float)positions_cm[i]);
    trk_row_end(&row);
}

static void write_collision(FILE *file, uint64_t event_number, const struct trk_truth *truth,
                            uint32_t collision)
{
    uint32_t reconstructable = 0;
    for (uint32_t i = 0; i < truth->particle_count; i++) {
        const struct trk_true_particle *particle = &truth->particles[i];
        reconstructable += particle->collision == (int32_t)collision && particle->primary &&
                           particle->pt_gev > 0.9 && fabs(particle->eta) < 2.5 && particle->layer_count >= 3;
    }
    struct trk_row row = trk_csv_row(file, event_number);
    trk_row_integer(&row, collision);
    trk_row_float(&row, (float)truth->collision_z_cm[collision]);
    trk_row_integer(&row, reconstructable);
    trk_row_end(&row);
}

static bool write_truth(const struct simulation *simulation, uint64_t event_number, struct trk_error *error)
{
    const struct trk_output_file *files = simulation->files;
    const struct trk_truth truth = trk_simulator_truth(simulation->simulator);
    for (uint32_t i = 0; i < truth.particle_count; i++) {
        const struct trk_true_particle *particle = &truth.particles[i];
        write_particle(files[PARTICLES].stream, event_number, i, particle);
        for (uint32_t j = 0; j < particle->sim_hit_count; j++)
            write_sim_hit(files[SIM_HITS].stream, event_number, i,
                          &truth.sim_hits[particle->first_sim_hit + j]);
    }
    for (uint32_t i = 0; i < truth.collision_count; i++)
        write_collision(files[COLLISIONS].stream, event_number, &truth, i);
    for (int i = 0; i < TRUTH_FILES; i++)
        if (!trk_output_check(&files[i], error))
            return false;
    return true;
}

bool trk_pixel_simulation_next(void *opaque, uint64_t event_number, struct trk_buffer *body,
                               struct trk_error *error)
{
    struct simulation *simulation = opaque;
    return trk_simulate_event(simulation->simulator, &simulation->recipe, event_number, body, error) &&
           (!simulation->files[PARTICLES].stream || write_truth(simulation, event_number, error));
}

bool trk_pixel_simulation_close(void *opaque, struct trk_error *error)
{
    struct simulation *simulation = opaque;
    bool ok = true;
    for (int i = 0; i < TRUTH_FILES; i++)
        ok = trk_output_close(&simulation->files[i], error) && ok;
    trk_simulator_destroy(simulation->simulator);
    free(simulation);
    return ok;
}
