#include <stdio.h>
#include <sysexits.h>

#include "tests/tools/trackctl/trackctl.h"

TestSuite(command_line, .timeout = 300);

Test(command_line, every_listed_command_has_help)
{
    const char *line = strstr(trackctl_ok("--help").out, "Commands:\n");
    cr_assert_not_null(line);
    int commands = 0;
    for (line = strchr(line, '\n') + 1; line[0] == ' '; line = strchr(line, '\n') + 1, commands++) {
        char arguments[64];
        (void)snprintf(arguments, sizeof arguments, "%.*s --help", (int)strcspn(line + 2, " "), line + 2);
        expect_text(trackctl_ok(arguments).out, "Usage: trackctl ");
    }
    cr_assert_geq(commands, 4);
    cr_assert_str_eq(trackctl_ok("--version").out, "trackctl " TRACKD_VERSION "\n");
}

Test(command_line, help_shows_the_pipeline_s_own_options)
{
    expect_text(trackctl_ok("simulate --help").out, "--pileup MEAN");
    cr_assert_null(strstr(trackctl_ok("simulate --pipeline=tpc --help").out, "--pileup"));
}

Test(command_line, mistakes_are_named)
{
    static const char *const mistakes[][2] = {
        {"", "Usage:"},
        {"reko", "no such command"},
        {"reco", "RAW is required"},
        {"reco a", "--csv DIR is required"},
        {"reco a --csv", "--csv needs a value"},
        {"reco a --csv=", "--csv must not be empty"},
        {"reco a b --csv c", "unexpected argument 'b'"},
        {"reco a --csv c --csv d", "--csv is given twice"},
        {"reco a --csv c --fast", "unknown option '--fast'"},
        {"reco a --csv c --event 3", "unknown option '--event'"},
        {"reco a --csv c -x", "unknown option '-x'"},
        {"reco a --csv c --backend gpu", "'gpu' is not one of --backend auto|cpu|cuda"},
        {"reco a --csv c --threads 257", "--threads must be at most 256"},
        {"bench a --json=yes", "--json takes no value"},
        {"bench a --only speed", "no part 'speed'"},
        {"simulate --out d --events 0", "--events must be at least 1"},
        {"simulate --out d --events -1", "needs a whole number, not '-1'"},
        {"simulate --out d --events 1e3", "needs a whole number, not '1e3'"},
        {"simulate --out d --events 18446744073709551616", "--events cannot be"},
        {"simulate --out d --events 1 --pileup nan", "--pileup cannot be nan"},
        {"simulate --out d --events 1 --pipeline strips", "no pipeline 'strips'; the choices are pixel"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        expect_failure(mistakes[i][0], EX_USAGE, mistakes[i][1]);
}
