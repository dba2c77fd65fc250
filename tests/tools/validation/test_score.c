#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <sysexits.h>

#include "tests/tools/trackctl/trackctl.h"

#define PARTICLES "event,particle,primary,pt,eta,phi,charge,tip,zip,layers\n"
#define CROSSINGS "event,particle,module,x_min,x_max,y_min,y_max\n"
#define HITS "event,hit,module,x_local,y_local\n"
#define TRACKS                                                                                               \
    "event,pt,eta,phi,charge,tip,zip,qoverpt_error,phi_error,cot_theta_error,tip_error,zip_error,hits\n"
#define VERTICES "event,z,z_error\n"

static void put(const char *name, const char *text)
{
    scratch_write(name, text, strlen(text));
}

/* Event 1 has a particle that is found twice, a displaced one that is found, a slow one that is not, and a
 * fake track. Event 2 has no results. The rows are out of order on purpose. */
static void write_sample(void)
{
    put("particles.csv", PARTICLES "1,9,0,1,0,0,1,0.1,0,4\n2,0,1,20,0,0,1,0,0,2\n1,5,1,2,0,3.14,1,0,0,4\n"
                                   "1,7,1,0.6,0,0,1,0,0,3\n1,8,1,5,2.6,0,1,0,0,3\n");
    put("crossings.csv", CROSSINGS "1,5,1,0,1,0,1\n1,9,2,0,1,0,1\n");
    put("collisions.csv", "event,z,reconstructable\n2,0,2\n1,1,2\n1,1.02,1\n");
    put("hits.csv", HITS "1,0,1,0,0\n1,1,1,0,0\n1,2,1,0,0\n1,5,2,0,0\n1,4,2,0,0\n1,3,2,0,0\n");
    put("tracks.csv",
        TRACKS "1,2,0,3.14,1,0,0,1,0.01,1,0.01,1,0 1 2\n1,2.2,0,-3.14,1,0.01,0,1,0.01,1,0.01,1,0 1 2 3\n"
               "1,0.8,0,0,1,0,0,1,1,1,1,1,3 4 5\n1,inf,0,0,1,0,0,nan,1,1,1,1,0 1 4 5\n");
    put("vertices.csv", VERTICES "1,1.008,0.01\n1,1.001,0.01\n1,5,0.01\n");
}

TestSuite(score, .init = write_sample, .timeout = 300);

Test(score, gives_the_figures_worked_out_by_hand)
{
    const double of_two = 0.6827 / 2; /* the width of two values, over their distance */
    const struct {
        const char *name;
        double value;
    } expected[] = {
        {"particles", 2},
        {"tracks", 4},
        {"events", 2},
        {"collisions", 2},
        {"vertices", 3},
        {"efficiency", 0.5},
        {"efficiency_3_layers", 1},
        {"efficiency_low_pt", 0},
        {"efficiency_high_pt", 0},
        {"efficiency_displaced", 1},
        {"fake_rate", 1.0 / 3},
        {"fake_rate_all", 0.25},
        {"duplicate_rate", 1.0 / 3},
        {"duplicate_rate_all", 0.25},
        {"resolution_pt_relative", 0.1 * of_two},
        {"resolution_tip_um", 100 * of_two},
        {"resolution_zip_um", 0},
        {"pull_tip", of_two},
        {"pull_phi", (2 * M_PI - 6.28) / 0.01 * of_two},
        {"vertex_efficiency", 0.5},
        {"vertex_fake_rate", 1.0 / 3},
        {"vertex_resolution_z_um", 130 * of_two},
        {"vertex_pull_z", 1.3 * of_two},
    };
    json_t *scores = json_loads(trackctl_ok("score . . --json").out, 0, NULL);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        const json_t *value = json_object_get(scores, expected[i].name);
        cr_assert(json_is_number(value), "%s", expected[i].name);
        cr_assert_float_eq(json_number_value(value), expected[i].value, 1e-5, "%s", expected[i].name);
    }
    cr_assert(json_is_null(json_object_get(scores, "efficiency_high_pt_3_layers")));
    json_decref(scores);
}

Test(score, empty_results_find_nothing_and_have_no_fake_rate)
{
    put("hits.csv", HITS);
    put("tracks.csv", TRACKS);
    put("vertices.csv", VERTICES);
    const char *out = trackctl_ok("score . . --plot plot.svg").out;
    expect_text(out, "\nefficiency                    0\n");
    expect_text(out, "\nfake_rate                     -\n");
    cr_assert_null(strstr(scratch_text("plot.svg"), "nan"));
}

Test(score, plots_the_rates_of_each_bin)
{
    trackctl_ok("score . . --plot plot.svg");
    const char *plot = scratch_text("plot.svg");
    cr_assert_eq(count_of(plot, "<g "), 14);
    /* The efficiency is 0 at 0.6 to 0.7 GeV, and full at 1.6 to 2.2 GeV. */
    expect_text(plot, "d='M41.9 130.0H51.3M101.3 0.0H120.6M");
}

Test(score, names_what_is_wrong_with_the_input)
{
    static const struct {
        const char *file, *text, *message;
    } cases[] = {
        {"vertices.csv", "event,z\n1,0\n", "z_error"},
        {"vertices.csv", VERTICES "1,near,1\n", "near"},
        {"vertices.csv", VERTICES "3,0,1\n", "event 3, which is not in ./collisions.csv"},
        {"hits.csv", HITS "1,0,1,0,0\n", "names hit 1 of event 1, which is not in ./hits.csv"},
        {"hits.csv", HITS "1,0,1,0,0\n1,0,2,0,0\n", "hit 0 of event 1 twice"},
        {"crossings.csv", CROSSINGS "1,6,1,0,1,0,1\n", "names particle 6 of event 1"},
        {"tracks.csv", TRACKS "1,2,0,0,1,0,0,1,1,1,1,1,0 -1 2\n", "hit numbers"},
        {"tracks.csv", TRACKS "1,2,0,0,1,0,0,1,1,1,1,1,0 1x 2\n", "hit numbers"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_sample();
        put(cases[i].file, cases[i].text);
        expect_failure("score . .", 1, cases[i].message);
    }
    write_sample();
    expect_failure("score absent .", 1, "absent/particles.csv");
    expect_failure("score . . --plot absent/plot.svg", 1, "absent/plot.svg");
    expect_failure("score .", EX_USAGE, "RESULTS is required");
}

Test(score, takes_tracks_of_up_to_128_hits)
{
    char text[1024] = TRACKS "1,2,0,0,1,0,0,1,1,1,1,1,0";
    for (int hits = 2; hits <= 129; hits++) {
        if (hits == 129) {
            put("tracks.csv", text);
            trackctl_ok("score . .");
        }
        memcpy(text + strlen(text), " 1", sizeof " 1");
    }
    put("tracks.csv", text);
    expect_failure("score . .", 1, "at most 128 hits");
}

Test(score, reads_what_simulate_and_reco_write)
{
    trackctl_ok("simulate --events 10 --pileup 0 --muons 10 --out truth");
    trackctl_ok("reco truth/raw.bin --backend cpu --csv results");
    json_t *scores = json_loads(trackctl_ok("score truth results --json").out, 0, NULL);
    cr_assert_eq(json_integer_value(json_object_get(scores, "particles")), 100);
    cr_assert_gt(json_number_value(json_object_get(scores, "efficiency")), 0.9);
    json_decref(scores);
}
