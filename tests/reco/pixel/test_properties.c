/* Seeded properties: the unpacker inverts the packer, and clusters are those of a plain flood fill. */
#include <stdlib.h>
#include <string.h>

#include "reco/pixel/cms/conditions.h"
#include "reco/pixel/detector/sensor.h"
#include "tests/reco/pixel/fixture/fixture.h"

TestSuite(properties, .init = fixture_prepare, .fini = fixture_finish, .timeout = 300);

static double pixel_centre_cm(uint32_t module, int axis, int index)
{
    const struct trk_sensor *sensor = &fixture.conditions.modules[module].sensor;
    const double pitches =
        (trk_pixel_edge(sensor, axis, index) + trk_pixel_edge(sensor, axis, index + 1)) / 2.0;
    return fixture.conditions.modules[module].lorentz_shift_cm[axis] +
           sensor->pitch_cm[axis] * (pitches - (axis == 0 ? 81 : 216));
}

static void vary_gains(void)
{
    for (uint32_t module = 0; module < TRK_CMS_MODULES; module++)
        for (uint32_t i = 0; i < 2 * TRK_MODULE_COLUMNS; i++) {
            const uint64_t bits = trk_random_bits(&fixture.random);
            fixture.conditions.gains.codes[module][i / 2][i % 2] =
                (struct trk_gain_code){60 + bits % 32, 5 + (bits >> 8) % 16};
        }
}

/* Lone pixels in every module, in the order of hits: each hit then gives back its pixel's address and ADC. */
static void expect_inverse(void)
{
    enum {
        PER_MODULE = 4,
        BAND = TRK_MODULE_COLUMNS / PER_MODULE,
        COUNT = PER_MODULE * TRK_CMS_MODULES
    };
    struct trk_fired_pixel *pixels = fixture_allocate(COUNT, sizeof *pixels);
    for (uint32_t i = 0; i < COUNT; i++) {
        pixels[i].module = i / PER_MODULE;
        pixels[i].column = i % PER_MODULE * BAND + trk_random_below(&fixture.random, BAND);
        do
            pixels[i].row = trk_random_below(&fixture.random, TRK_MODULE_ROWS);
        while (i > 0 && abs(pixels[i].row - pixels[i - 1].row) < 2);
        pixels[i].adc = 100 + trk_random_below(&fixture.random, 156);
        trk_packer_add_pixel(fixture.packer, pixels[i]);
    }
    const struct event_result result = run_ok(packed_event());
    cr_assert(result.counts.hits == COUNT && result.counts.errors == 0);
    for (uint32_t i = 0; i < COUNT; i++) {
        const struct trk_fired_pixel pixel = pixels[i];
        const struct trk_hit *hit = &result.hits[i];
        const int charge = (int)electrons_for(pixel.module, pixel.row, pixel.column, pixel.adc);
        if (hit->module != pixel.module || abs((int)hit->charge_electrons - charge) > 1 ||
            fabs(hit->x_local_cm - pixel_centre_cm(pixel.module, 0, pixel.row)) > 1e-5 ||
            fabs(hit->y_local_cm - pixel_centre_cm(pixel.module, 1, pixel.column)) > 1e-5)
            cr_assert_fail("module %u, row %u, column %u", pixel.module, pixel.row, pixel.column);
    }
}

TestOnBothBackends(properties, the_unpacker_inverts_the_packer)
{
    vary_gains();
    fixture_start(backend);
    for (int round = 0; round < 5; round++)
        expect_inverse();
}

TestOnBothBackends(properties, the_unpacker_inverts_the_packer_on_the_real_cabling)
{
    struct trk_error error;
    cr_assert(trk_conditions_read(&fixture.conditions, require_test_data("cms-open-data/conditions"), &error),
              "%s", error.text);
    vary_gains();
    fixture_start(backend);
    expect_inverse();
}

struct sensor {
    uint32_t module;
    uint8_t copies[TRK_MODULE_COLUMNS][TRK_MODULE_ROWS];
    uint8_t adc[TRK_MODULE_COLUMNS][TRK_MODULE_ROWS];
};

struct cluster {
    int low[2], high[2];
    int64_t pixels, electrons;
};

struct place {
    int row, column;
};

/* Takes the pixel off the sensor if it is there exactly once. */
static bool take(struct sensor *sensor, struct place at)
{
    if (at.row < 0 || at.row >= TRK_MODULE_ROWS || at.column < 0 || at.column >= TRK_MODULE_COLUMNS ||
        sensor->copies[at.column][at.row] != 1)
        return false;
    sensor->copies[at.column][at.row] = 0;
    return true;
}

static struct cluster flood(struct sensor *sensor, struct place seed)
{
    static struct place stack[TRK_MODULE_ROWS * TRK_MODULE_COLUMNS];
    struct cluster cluster = {.low = {seed.row, seed.column}, .high = {seed.row, seed.column}};
    size_t depth = 0;
    for (stack[depth++] = seed; depth > 0; cluster.pixels++) {
        const struct place at = stack[--depth];
        cluster.electrons += electrons_for(sensor->module, at.row, at.column, sensor->adc[at.column][at.row]);
        for (int axis = 0; axis < 2; axis++) {
            const int index = axis == 0 ? at.row : at.column;
            cluster.low[axis] = index < cluster.low[axis] ? index : cluster.low[axis];
            cluster.high[axis] = index > cluster.high[axis] ? index : cluster.high[axis];
        }
        for (int i = 0; i < 9; i++) {
            const struct place next = {at.row + i % 3 - 1, at.column + i / 3 - 1};
            if (take(sensor, next))
                stack[depth++] = next;
        }
    }
    return cluster;
}

static bool hit_fits(const struct trk_hit *hit, uint32_t module, const struct cluster *cluster)
{
    const float position_cm[2] = {hit->x_local_cm, hit->y_local_cm};
    const int16_t size[2] = {hit->size_x, hit->size_y};
    bool fits = hit->module == module && llabs(hit->charge_electrons - cluster->electrons) <= cluster->pixels;
    for (int axis = 0; axis < 2; axis++) {
        const bool on_edge = cluster->low[axis] == 0 ||
                             cluster->high[axis] == fixture.conditions.modules[0].sensor.pixels[axis] - 1;
        const double slack_cm = fixture.conditions.modules[0].sensor.pitch_cm[axis] / 2;
        fits = fits && (size[axis] < 0) == on_edge &&
               position_cm[axis] > pixel_centre_cm(module, axis, cluster->low[axis]) - slack_cm &&
               position_cm[axis] < pixel_centre_cm(module, axis, cluster->high[axis]) + slack_cm;
    }
    return fits;
}

/* A patch of random size, place and density; near 40% its clusters branch and wind the most. */
static void fire_patch(struct sensor *sensor, uint32_t max_side)
{
    struct trk_random *random = &fixture.random;
    const uint32_t rows =
        1 + trk_random_below(random, max_side < TRK_MODULE_ROWS ? max_side : TRK_MODULE_ROWS);
    const uint32_t columns = 1 + trk_random_below(random, max_side);
    const uint32_t first_row = trk_random_below(random, TRK_MODULE_ROWS - rows + 1);
    const uint32_t first_column = trk_random_below(random, TRK_MODULE_COLUMNS - columns + 1);
    const double density = trk_random_between(random, 0.02, 0.7);
    for (uint32_t i = 0; i < rows * columns; i++) {
        const uint32_t row = first_row + i % rows;
        const uint32_t column = first_column + i / rows;
        while (trk_random_unit(random) < (sensor->copies[column][row] == 0 ? density : 0.02)) {
            sensor->copies[column][row]++;
            sensor->adc[column][row] = (uint8_t)trk_random_below(random, 256);
            fire(sensor->module, row, column, sensor->adc[column][row]);
        }
    }
}

static void compare_sensor(struct sensor *sensor, const struct event_result *result,
                           struct trk_pixel_counts *seen)
{
    for (int i = 0; i < TRK_MODULE_ROWS * TRK_MODULE_COLUMNS; i++) {
        const struct place at = {i % TRK_MODULE_ROWS, i / TRK_MODULE_ROWS};
        if (!take(sensor, at))
            continue;
        const struct cluster cluster = flood(sensor, at);
        seen->clusters++;
        seen->pixels += cluster.pixels;
        if (cluster.electrons <= (sensor->module < B2 ? 2000 : 4000))
            continue;
        if (seen->hits == result->counts.hits ||
            !hit_fits(&result->hits[seen->hits++], sensor->module, &cluster))
            cr_assert_fail("module %u: the cluster from row %d, column %d", sensor->module, at.row,
                           at.column);
    }
}

TestOnBothBackends(properties, clusters_are_those_of_a_flood_fill)
{
    enum {
        SENSORS = 3
    };
    fixture.settings.clusters.max_healthy_gap_share = 1; /* no gaps are joined */
    fixture_start(backend);
    struct sensor *sensors = fixture_allocate(SENSORS, sizeof *sensors);
    for (uint32_t round = 0; round < 40; round++) {
        /* Modules of one FED, and of layers that pair with none of the others, to keep tracking out of it. */
        const struct trk_fed *fed = &fixture.conditions.feds[round % 2 ? 0 : 96];
        memset(sensors, 0, SENSORS * sizeof *sensors);
        for (uint32_t i = 0; i < SENSORS; i++) {
            sensors[i].module = fed->modules[i == 0 ? round % 3 / 2 : fed->module_count - SENSORS + i];
            fire_patch(&sensors[i], round % 5 == 0 ? TRK_MODULE_COLUMNS : 60);
        }
        const struct event_result result = run_ok(packed_event());
        struct trk_pixel_counts seen = {0};
        for (uint32_t i = 0; i < SENSORS; i++)
            compare_sensor(&sensors[i], &result, &seen);
        cr_assert(seen.pixels == result.counts.pixels && seen.clusters == result.counts.clusters &&
                      seen.hits == result.counts.hits,
                  "round %u", round);
    }
}
