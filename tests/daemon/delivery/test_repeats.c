#include <criterion/criterion.h>
#include <string.h>

#include "daemon/delivery/repeats.h"
#include "tests/support/scratch.h"

static struct trk_repeat_key result(uint32_t run, uint64_t number)
{
    return (struct trk_repeat_key){TRK_TYPE_RESULTS, run, number};
}

Test(repeats, a_file_outlasts_its_reader_and_has_one_at_a_time)
{
    struct trk_error error;
    struct trk_repeats *repeats = trk_repeats_open(scratch_path("had"), &error);
    trk_repeats_add(repeats, result(1, 5));
    cr_assert(!trk_repeats_open(scratch_path("had"), &error) && strstr(error.text, "in use"));
    trk_repeats_close(repeats);
    repeats = trk_repeats_open(scratch_path("had"), &error);
    cr_assert(trk_repeats_has(repeats, result(1, 5)));
    cr_assert(!trk_repeats_has(repeats, result(1, 6)) && !trk_repeats_has(repeats, result(2, 5)));
    trk_repeats_close(repeats);
}

Test(repeats, another_file_is_left_alone)
{
    struct trk_error error;
    cr_assert_null(trk_repeats_open(scratch_write("notes", "my notes", 8), &error));
    cr_assert_str_eq(scratch_text("notes"), "my notes");
}

Test(repeats, the_last_60_million_numbers_are_remembered_and_none_is_invented)
{
    const uint64_t last = 100000000;
    const uint64_t stride = 500;
    struct trk_error error;
    struct trk_repeats *repeats = trk_repeats_open(NULL, &error);
    for (uint64_t number = 0; number <= last; number += stride)
        trk_repeats_add(repeats, result(1, number));
    bool is_right = !trk_repeats_has(repeats, result(1, 0));
    for (uint64_t number = last - 60000000; number <= last; number += stride)
        is_right &=
            trk_repeats_has(repeats, result(1, number)) && !trk_repeats_has(repeats, result(1, number + 1));
    cr_assert(is_right);
    trk_repeats_close(repeats);
}
