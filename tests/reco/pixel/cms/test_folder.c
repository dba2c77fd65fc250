#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#include "reco/pixel/cms/conditions.h"
#include "tests/support/conditions_files.h"
#include "tests/support/scratch.h"

static struct trk_conditions ideal;
static struct trk_conditions read_back;

static void write_ideal_folder(void)
{
    trk_conditions_ideal(&ideal);
    cr_assert(write_conditions_folder(&ideal, scratch_folder()));
}

TestSuite(folder, .init = write_ideal_folder, .timeout = 120);

static void expect_refusal(enum conditions_file which, const char *fault)
{
    struct trk_error error;
    const char *path = scratch_path(conditions_file_names[which]);
    cr_assert_not(trk_conditions_read(&read_back, scratch_folder(), &error), "accepted despite: %s", fault);
    cr_assert(strstr(error.text, path) && strstr(error.text, fault), "'%s' lacks '%s'", error.text, fault);
}

static void expect_ideal_back(void)
{
    struct trk_error error;
    memset(&read_back, 0xA5, sizeof read_back);
    cr_assert(trk_conditions_read(&read_back, scratch_folder(), &error), "%s", error.text);
    cr_assert_arr_eq((const uint8_t *)&ideal, (const uint8_t *)&read_back, sizeof ideal);
}

Test(folder, gives_back_every_byte)
{
    ideal.beam.position_cm[0] = 0.1F;
    ideal.feds[3].rocs[5][1].flags |= TRK_ROC_BAD;
    ideal.gains.codes[1855][415][1] = (struct trk_gain_code){7, 255};
    cr_assert(write_conditions_folder(&ideal, scratch_folder()));
    expect_ideal_back();
}

Test(folder, names_a_file_that_is_missing_short_or_long)
{
    for (enum conditions_file which = 0; which < CONDITIONS_FILES; which++) {
        const char *name = conditions_file_names[which];
        const struct trk_bytes good = scratch_read(name);
        cr_assert_eq(unlink(scratch_path(name)), 0);
        expect_refusal(which, "No such file");
        scratch_write(name, good.data, 0);
        expect_refusal(which, "too short");
        scratch_write(name, good.data, good.size - 1);
        expect_refusal(which, "too short");
        scratch_write(name, good.data, good.size + 1);
        expect_refusal(which, "too long");
        scratch_write(name, good.data, good.size);
    }
    expect_ideal_back();
}

static void patch(enum conditions_file which, size_t offset, uint32_t value)
{
    struct trk_buffer file = encode_conditions_file(&ideal, which);
    memcpy(file.data + offset, &value, sizeof value);
    scratch_write(conditions_file_names[which], file.data, file.size);
    trk_buffer_free(&file);
}

#define NOT_A_NUMBER 0x7FC00000U
#define FLOAT_TEN 0x41200000U
#define MODULE_5 (20 + 5 * 112)
#define SLOT(array, slot) (4 * ((array)*57600 + (slot)))

Test(folder, names_what_is_inconsistent)
{
    static const struct {
        enum conditions_file which;
        uint32_t offset, value;
        const char *fault;
    } faults[] = {
        {GEOMETRY_FILE, 16, 1440, "1440 modules"},
        {GEOMETRY_FILE, 0, 0, "thickness"},
        {GEOMETRY_FILE, 12, NOT_A_NUMBER, "pitch"},
        {GEOMETRY_FILE, 211456, 97, "layer 1 starts at module 97"},
        {GEOMETRY_FILE, MODULE_5, 2U << 16 | 1,
         "module 5: its record is not that of a module in barrel layer 1"},
        {GEOMETRY_FILE, MODULE_5 + 4, 6, "module 5: its record is that of module 6"},
        {GEOMETRY_FILE, MODULE_5 + 8, 0, "module 5: its DetId"},
        {GEOMETRY_FILE, MODULE_5 + 12, FLOAT_TEN, "Lorentz shift"},
        {GEOMETRY_FILE, MODULE_5 + 28, FLOAT_TEN, "origin"},
        {GEOMETRY_FILE, MODULE_5 + 44, 0, "x error"},
        {GEOMETRY_FILE, MODULE_5 + 64, NOT_A_NUMBER, "radius"},
        {GEOMETRY_FILE, MODULE_5 + 76, FLOAT_TEN, "axes"},
        {BEAM_SPOT_FILE, 4, FLOAT_TEN, "x or y"},
        {BEAM_SPOT_FILE, 8, NOT_A_NUMBER, "beam's z"},
        {FED_LIST_FILE, 0, UINT32_MAX, "too short"},
        {FED_LIST_FILE, 4, 1350, "FED 1350 is not a pixel FED"},
        {FED_LIST_FILE, 8, 1200, "FED 1200 is listed twice"},
        {CABLING_FILE, 1440000, 57600, "last slot"},
        {CABLING_FILE, 1440128, 5, "5 unpacking flags"},
        {CABLING_FILE, SLOT(1, 9), 7, "FED 1200, link 2, ROC 1: its slot says"},
        {CABLING_FILE, SLOT(3, 1), 0x12101008, "in cpefast.bin"},
        {CABLING_FILE, SLOT(4, 1), 16, "no place 16"},
        {CABLING_FILE, SLOT(4, 1), 1, "cabled twice"},
        {CABLING_FILE, SLOT(5, 1), 1856, "module 1856"},
        {GAIN_FILE, 8 + 12 * 7 + 4, 4000000, "module 7 has bytes"},
        {GAIN_FILE, 8 + 8, 0, "module 0 has 0 columns"},
        {GAIN_FILE, 24028, NOT_A_NUMBER, "gain step"},
        {GAIN_FILE, 24032, 1, "1 rows share"},
        {GAIN_FILE, 24040, 256, "dead and noisy"},
    };
    for (size_t i = 0; i < TRK_COUNT_OF(faults); i++) {
        const char *name = conditions_file_names[faults[i].which];
        const struct trk_bytes good = scratch_read(name);
        patch(faults[i].which, faults[i].offset, faults[i].value);
        expect_refusal(faults[i].which, faults[i].fault);
        scratch_write(name, good.data, good.size);
    }
}

Test(folder, refuses_a_module_on_two_feds)
{
    ideal.feds[1].rocs[47][0] = ideal.feds[0].rocs[0][0];
    cr_assert(write_conditions_folder(&ideal, scratch_folder()));
    expect_refusal(CABLING_FILE, "module 0 is also read by FED 1200");
}

Test(folder, takes_64_modules_on_a_fed_but_not_65)
{
    struct trk_error error;
    struct trk_roc chips[TRK_FEDS];
    uint32_t count = 0;
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++) {
        if (ideal.feds[fed].listed)
            chips[count++] = ideal.feds[fed].rocs[0][0];
        memset(ideal.feds[fed].rocs, 0, sizeof ideal.feds[fed].rocs);
    }
    memcpy(ideal.feds[0].rocs, chips, TRK_MAX_MODULES_PER_FED * sizeof *chips);
    cr_assert(write_conditions_folder(&ideal, scratch_folder()));
    cr_assert(trk_conditions_read(&read_back, scratch_folder(), &error), "%s", error.text);
    cr_assert_eq(read_back.feds[0].module_count, TRK_MAX_MODULES_PER_FED);
    ideal.feds[0].rocs[47][7] = chips[TRK_MAX_MODULES_PER_FED];
    cr_assert(write_conditions_folder(&ideal, scratch_folder()));
    expect_refusal(CABLING_FILE, "FED 1200 reads more than 64 modules");
}

Test(folder, skips_fed_40)
{
    patch(FED_LIST_FILE, 4, 40);
    ideal.feds[0].listed = 0;
    expect_ideal_back();
}

Test(folder, takes_a_chip_that_is_not_to_be_unpacked_as_bad)
{
    patch(CABLING_FILE, 1440132, 1U << 8);
    ideal.feds[0].rocs[0][0].flags |= TRK_ROC_BAD;
    struct trk_error error;
    cr_assert(trk_conditions_read(&read_back, scratch_folder(), &error), "%s", error.text);
    cr_assert_eq(read_back.feds[0].rocs[0][0].flags, ideal.feds[0].rocs[0][0].flags);
}
