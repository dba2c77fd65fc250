#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "tools/cli/commands.h"
#include "tools/cli/options.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"reco", trk_command_reco, "Reconstruct a file with the daemon's engine and write CSV files"},
    {"simulate", trk_command_simulate, "Make raw events, with their truth"},
    {"score", trk_command_score, "Compare the results of reco with the truth of simulate"},
    {"tune", trk_command_tune, "Derive a detector's layer pairs, windows, cuts and score weights"},
    {"calibrate", trk_command_calibrate, "Fit the beam spot, and find hot and dead modules"},
    {"show", trk_command_show, "Draw one event as SVG"},
    {"detector", trk_command_detector, "Check, summarise, draw or convert the description of a detector"},
    {"bench", trk_command_bench, "Measure throughput, latency and memory, and recommend settings"},
    {"replay", trk_command_replay, "Send a file to a daemon, losing nothing"},
    {"tail", trk_command_tail, "Print or save a daemon's results, and check its books"},
    {"record", trk_command_record, "Save a stream as a recording"},
    {"status", trk_command_status, "Show a running daemon's state and books"},
    {"reload", trk_command_reload, "Make a daemon read its cuts and conditions again"},
    {"drain", trk_command_drain, "Make a daemon finish what it has accepted, and exit"},
    {"farm", trk_command_farm, "Show, reload and drain the nodes of a farm, and check a run"},
    {"keygen", trk_command_keygen, "Make a CURVE key pair"},
    {0},
};

static void print_help(FILE *file)
{
    (void)fputs("Usage: trackctl COMMAND [OPTION]...\n\nFeeds, reads, controls and measures trackd.\n\n"
                "Commands:\n",
                file);
    for (const struct command *command = commands; command->name; command++)
        (void)fprintf(file, "  %-11s%s\n", command->name, command->summary);
    (void)fputs("\n'trackctl COMMAND --help' describes one; 'trackctl --version' gives the version.\n", file);
}

static int dispatch(int argc, char **argv)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[0], command->name) == 0)
            return command->run(argc, argv);
    if (strcmp(argv[0], "--version") == 0)
        puts("trackctl " TRACKD_VERSION);
    else if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 || strcmp(argv[0], "help") == 0)
        print_help(stdout);
    else
        return trk_complain(argv[0], EX_USAGE, "no such command; 'trackctl --help' lists them");
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EX_USAGE;
    }
    int exit_code = dispatch(argc - 1, argv + 1);
    if (exit_code == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout)))
        return trk_complain(argv[1], EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return exit_code;
}
