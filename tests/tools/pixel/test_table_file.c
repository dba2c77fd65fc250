/* Tables of digis and space points, and TrackML's files, as far as the event bodies that they give. */
#include <math.h>

#include "reco/pixel/description/load.h"
#include "tests/tools/trackctl/trackctl.h"
#include "tools/files/results.h"
#include "tools/pipelines/raw_file.h"
#include "tools/pixel/trackml_truth.h"
#include "trackd/pixel.h"

TestSuite(table_file, .timeout = 120);

#define DIGI_HEADER "event,module,u,v,charge\n"

static struct trk_raw_file *raw;
static struct trk_event event;
static struct trk_error error;

static void write_text(const char *name, const char *text)
{
    scratch_write(name, text, strlen(text));
}

static void open_file(const char *name)
{
    trk_raw_close(raw);
    raw = trk_raw_open(scratch_path(name), NULL, &error);
    cr_assert(raw, "%s", error.text);
    trk_raw_set_conditions(raw, scratch_folder());
}

static void open_text(const char *text)
{
    write_text("table.csv", text);
    open_file("table.csv");
}

static const void *expect_event(uint64_t number, uint32_t section_type, uint64_t records)
{
    cr_assert_eq(trk_raw_next(raw, &event, &error), TRK_READ_EVENT, "%s", error.text);
    const struct trk_section section = trk_section_or_empty(event.body, section_type);
    cr_assert(event.record.number == number && section.record_count == records, "event %d has %d records",
              (int)event.record.number, (int)section.record_count);
    return section.records;
}

/* NULL for a sound file. */
static void expect_end(const char *failure)
{
    cr_assert_eq(trk_raw_next(raw, &event, &error), failure ? TRK_READ_FAILED : TRK_READ_END, "%s",
                 error.text);
    if (failure)
        expect_text(error.text, failure);
}

Test(table_file, the_header_tells_digis_from_points)
{
    open_text("Charge;V;U;Module;Event;Run\r\n1500,5;3;2;1;9;4\r\n10;0;0;0;9;4\r\n10;0;0;0;9;5\r\n");
    const struct trk_digi_record *digi = expect_event(9, TRK_SECTION_DIGIS, 2);
    cr_assert(digi->module == 1 && digi->u == 2 && digi->v == 3 && digi->charge_electrons == 1500.5F);
    expect_event(9, TRK_SECTION_DIGIS, 1);
    cr_assert(trk_raw_header(raw)->run == 5 && event.record.flags == 0);
    expect_end(NULL);

    open_text("event,hit,module,x_cm,y_cm,z_cm\n0,4000000000,7,1,-2,3e1\n");
    const struct trk_space_point_record *point = expect_event(0, TRK_SECTION_SPACE_POINTS, 1);
    cr_assert(point->hit == 4000000000U && point->module == 7 && point->y_cm == -2 && point->z_cm == 30);
    expect_end(NULL);
}

Test(table_file, wild_values_reach_the_pipeline_and_never_wrap_to_good_ones)
{
    open_text(DIGI_HEADER "1,65536,-1,4294967297,nan\n1,0,0,0,\n");
    const struct trk_digi_record *digis = expect_event(1, TRK_SECTION_DIGIS, 2);
    cr_assert(digis->module == UINT16_MAX && digis->u == UINT16_MAX && digis->v == UINT16_MAX);
    cr_assert(isnan(digis[0].charge_electrons) && isnan(digis[1].charge_electrons));
    expect_end(NULL);
}

Test(table_file, an_unreadable_row_costs_only_itself_but_fails_the_file)
{
    open_text(DIGI_HEADER
              "1,x,0,0,5\n1,0,0,0,5\n1,0,0,0,5,5\n?,0,0,0,5\n1,0,1,0,5\n2,0,0,0,5\n3,0,0,0,5\n3,0\n");
    const uint64_t records[] = {2, 1, 1};
    for (int i = 0; i < 3; i++) {
        expect_event(i + 1, TRK_SECTION_DIGIS, records[i]);
        cr_assert_eq(event.record.flags, i == 1 ? 0 : TRK_EVENT_INCOMPLETE);
    }
    expect_end("rows that could not be read: 4; events read: 3");
}

Test(table_file, a_file_without_a_sound_row_gives_no_event)
{
    open_text(DIGI_HEADER "1,B1,0,0,5\n1,B2,0,0,5\n");
    expect_end("table.csv:3: column module: 'B2' is not a number");
}

Test(table_file, an_event_whose_rows_are_apart_is_refused)
{
    open_text(DIGI_HEADER "1,0,0,0,5\n2,0,0,0,5\n1,0,0,1,5\n");
    expect_event(1, TRK_SECTION_DIGIS, 1);
    expect_event(2, TRK_SECTION_DIGIS, 1);
    expect_end("table.csv:4: event 1 came before");
}

static void write_trackml_event(void)
{
    write_text("detector.yaml", "field_tesla: 2\nmodules: modules.csv\n");
    write_text("modules.csv",
               "module,layer,x_cm,y_cm,z_cm,u_x,u_y,u_z,v_x,v_y,v_z,pixels_u,pixels_v,pitch_u_cm,"
               "pitch_v_cm,thickness_cm,volume_id,layer_id,module_id\n"
               "0,a,3,0,0,0,1,0,0,0,1,100,100,0.01,0.01,0.03,8,2,5\n"
               "1,b,6,0,0,0,1,0,0,0,1,100,100,0.01,0.01,0.03,8,4,5\n"
               "2,c,9,0,0,0,1,0,0,0,1,100,100,0.01,0.01,0.03,8,6,5\n");
    write_text("event000000042-hits.csv",
               "hit_id,x,y,z,volume_id,layer_id,module_id\n"
               "3,60,1,2,8,4,5\n9,300,0,0,13,2,1\n7,30,0.5,1,8,2,5\n8,90,0,0,8,6,5\n");
    write_text("event000000042-cells.csv", "hit_id,ch0,ch1,value\n3,60,70,0.25\n9,1,1,1\n7,55,60,0.125\n");
}

Test(table_file, trackml_files_give_the_hits_and_cells_of_the_described_volumes)
{
    write_trackml_event();
    open_file(".");
    const struct trk_space_point_record *point = expect_event(42, TRK_SECTION_SPACE_POINTS, 3);
    cr_assert(point->hit == 3 && point->module == 1 && point->x_cm == 6 && point->z_cm == 0.2F);
    expect_end(NULL);
    open_file("event*-cells.csv");
    const struct trk_digi_record *digi = expect_event(42, TRK_SECTION_DIGIS, 2);
    cr_assert(digi->module == 1 && digi->u == 60 && digi->v == 70 && digi->charge_electrons == 20000);
    expect_end(NULL);
    expect_failure("reco event000000042-hits.csv --csv out", 1, "needs --conditions");
}

Test(table_file, trackml_truth_takes_the_form_of_the_simulators)
{
    static struct trk_conditions conditions;
    struct trk_trackml_truth result = {0};
    write_trackml_event();
    open_file(".");
    expect_event(42, TRK_SECTION_SPACE_POINTS, 3);
    cr_assert(trk_conditions_load(&conditions, scratch_folder(), &error));
    cr_assert(
        !trk_trackml_truth_read(&result, trk_raw_path(raw), trk_raw_source_hits(raw), &conditions, &error));
    expect_text(error.text, "event000000042-particles.csv beside it");

    /* The ids differ only in a bit that a double would lose. */
    write_text("event000000042-particles.csv", "particle_id,vx,vy,vz,px,py,pz,q\n"
                                               "720575940379279361,20,0,0,1,0,0,1\n"
                                               "720575940379279360,0,0,-5,3,4,0,-1\n");
    write_text("event000000042-truth.csv", "hit_id,particle_id\n3,720575940379279360\n7,720575940379279360\n"
                                           "8,0\n9,720575940379279361\n");
    cr_assert(
        trk_trackml_truth_read(&result, trk_raw_path(raw), trk_raw_source_hits(raw), &conditions, &error),
        "%s", error.text);
    const struct trk_truth truth = result.truth;
    cr_assert(truth.particle_count == 2 && truth.collision_count == 1 && truth.collision_z_cm[0] == -0.5);
    cr_assert(truth.particles[0].primary && truth.particles[0].pt_gev == 5 &&
              truth.particles[0].layer_count == 2);
    cr_assert(!truth.particles[1].primary && truth.particles[1].sim_hit_count == 0);
    cr_assert(truth.sim_hits[0].intersection.module == 0 && truth.sim_hits[1].intersection.module == 1);
    cr_assert_float_eq(truth.sim_hits[1].intersection.position_cm[1], 0.2, 1e-6);
    trk_trackml_truth_free(&result);
}

Test(table_file, a_simulated_table_holds_the_events_of_raw_bin_and_splits_by_module)
{
    for (int of_points = 0; of_points < 2; of_points++) {
        trackctl_ok(of_points ? "simulate --events 2 --pileup 1 --table --format points --out ."
                              : "simulate --events 2 --pileup 1 --table --out .");
        struct trk_sample a, b;
        cr_assert(
            trk_sample_load(&a, scratch_path("raw.bin"), NULL, NULL, 0, &error) &&
            trk_sample_load(&b, scratch_path(of_points ? "points.csv" : "digis.csv"), NULL, NULL, 0, &error));
        cr_assert(b.event_count == 2 && a.bodies.size == b.bodies.size && a.bodies.size > 10000);
        cr_assert_arr_eq(a.bodies.data, b.bodies.data, a.bodies.size);

        const struct trk_bytes body = a.events[0].body;
        struct trk_buffer pieces = {0};
        for (uint32_t i = 0; i < 3; i++)
            cr_assert(a.tools->split(body, i, 3, &pieces) && pieces.size > (i + 1) * body.size / 4 &&
                      pieces.size < (i + 2) * body.size / 3);
        const uint32_t type = of_points ? TRK_SECTION_SPACE_POINTS : TRK_SECTION_DIGIS;
        uint64_t records = 0;
        struct trk_bytes rest = trk_buffer_bytes(&pieces);
        for (struct trk_section section; trk_next_section(&rest, &section) == TRK_DECODE_OK;)
            records += section.type == type ? section.record_count : 0;
        cr_assert_eq(records, trk_section_or_empty(body, type).record_count);
        trk_buffer_free(&pieces);
        trk_sample_free(&a);
        trk_sample_free(&b);
    }
}
