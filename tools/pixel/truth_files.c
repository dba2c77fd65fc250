#include "tools/pixel/truth_files.h"

#include "tools/files/row.h"

enum truth_file {
    PARTICLES,
    SIM_HITS,
    COLLISIONS,
    TRUTH_FILES
};

bool trk_truth_files_open(struct trk_truth_files *truth_files, const char *folder, struct trk_error *error)
{
    static const struct {
        const char *name, *columns;
    } tables[TRUTH_FILES] = {
        [PARTICLES] = {"particles.csv", "event,particle,vertex,primary,pt,eta,phi,charge,tip,zip,layers"},
        [SIM_HITS] = {"crossings.csv", "event,particle,module,x_local,y_local,x_min,x_max,y_min,y_max"},
        [COLLISIONS] = {"collisions.csv", "event,vertex,z,reconstructable,max_eta"},
    };
    for (int i = 0; i < TRUTH_FILES; i++) {
        if (!trk_output_open(&truth_files->files[i], folder, tables[i].name, error))
            return false;
        (void)fprintf(truth_files->files[i].stream, "%s\n", tables[i].columns);
    }
    return true;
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
                           particle->pt_gev > 0.9 && fabs(particle->eta) < truth->max_eta &&
                           particle->layer_count >= 3;
    }
    struct trk_row row = trk_csv_row(file, event_number);
    trk_row_integer(&row, collision);
    trk_row_float(&row, (float)truth->collision_z_cm[collision]);
    trk_row_integer(&row, reconstructable);
    trk_row_float(&row, (float)truth->max_eta);
    trk_row_end(&row);
}

bool trk_truth_files_write(const struct trk_truth_files *truth_files, uint64_t event_number,
                           const struct trk_truth *truth, struct trk_error *error)
{
    const struct trk_output_file *files = truth_files->files;
    for (uint32_t i = 0; i < truth->particle_count; i++) {
        const struct trk_true_particle *particle = &truth->particles[i];
        write_particle(files[PARTICLES].stream, event_number, i, particle);
        for (uint32_t j = 0; j < particle->sim_hit_count; j++)
            write_sim_hit(files[SIM_HITS].stream, event_number, i,
                          &truth->sim_hits[particle->first_sim_hit + j]);
    }
    for (uint32_t i = 0; i < truth->collision_count; i++)
        write_collision(files[COLLISIONS].stream, event_number, truth, i);
    for (int i = 0; i < TRUTH_FILES; i++)
        if (!trk_output_check(&files[i], error))
            return false;
    return true;
}

bool trk_truth_files_close(struct trk_truth_files *truth_files, struct trk_error *error)
{
    bool ok = true;
    for (int i = 0; i < TRUTH_FILES; i++)
        ok = trk_output_close(&truth_files->files[i], error) && ok;
    return ok;
}
