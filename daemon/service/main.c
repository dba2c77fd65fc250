#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/service/service.h"

static const char help[] =
    "Usage: trackd --config FILE [OPTION]...\n\n"
    "Receives raw detector data over ZeroMQ, reconstructs it in batches on a GPU or the CPU,\n"
    "and publishes the results. SIGTERM finishes what was accepted and stops; SIGHUP reloads\n"
    "cuts and conditions.\n\n"
    "Options:\n"
    "  --config FILE             The YAML configuration\n"
    "  --check                   Verify it and its conditions, print the memory it would take, and exit\n"
    "  --print-config            Print the settings in effect, and exit\n"
    "  --help                    Show this help\n"
    "  --version                 Show the version\n\n"
    "Exit status: 0 after a drain, 64 for a bad command line, 69 if it cannot start, 70 after a\n"
    "GPU error or a stuck batch, 78 for a bad configuration.\n";

struct request {
    const char *config_path;
    bool check;
    bool print;
};

/* False means that main returns *exit_code now. */
static bool parse_arguments(int argc, char **argv, struct request *request, int *exit_code)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'}, {"check", no_argument, NULL, 'k'},
        {"print-config", no_argument, NULL, 'p'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},      {0},
    };
    int code;
    while ((code = getopt_long(argc, argv, "c:h", options, NULL)) != -1 && code != '?') {
        if (code == 'h' || code == 'v') {
            fputs(code == 'h' ? help : "trackd " TRACKD_VERSION "\n", stdout);
            *exit_code = EXIT_SUCCESS;
            return false;
        }
        request->config_path = code == 'c' ? optarg : request->config_path;
        request->check |= code == 'k';
        request->print |= code == 'p';
    }
    if (code == -1 && optind == argc && request->config_path)
        return true;
    fputs("Usage: trackd --config FILE [--check] [--print-config]; 'trackd --help' says more\n", stderr);
    *exit_code = EX_USAGE;
    return false;
}

static int refuse(const struct trk_error *error)
{
    trk_log(LOG_ERR, "%s", error->text);
    return EX_CONFIG;
}

static int act(const struct request *request, const struct trk_config *config)
{
    struct trk_error error;
    if (request->print)
        trk_config_print(config, stdout);
    if (request->print && !request->check)
        return EXIT_SUCCESS;
    struct trk_setup *setup = trk_check_config(config, request->config_path, &error)
                                  ? trk_setup_of_config(config, request->config_path, &error)
                                  : NULL;
    if (!setup)
        return refuse(&error);
    if (request->check) {
        FILE *report = request->print ? stderr : stdout;
        fprintf(report, "%s is valid\n", request->config_path);
        trk_print_memory_plan(config, report);
        trk_setup_destroy(setup);
        return EXIT_SUCCESS;
    }
    static const int exit_codes[] = {[TRK_ENDED_DRAINED] = EXIT_SUCCESS,
                                     [TRK_ENDED_UNSTARTED] = EX_UNAVAILABLE,
                                     [TRK_ENDED_FAULTED] = EX_SOFTWARE};
    struct trk_ending ending = trk_serve(config, request->config_path, setup);
    if (ending.has_stuck_threads)
        _exit(exit_codes[ending.cause]); /* the CUDA runtime's exit handler would wait for a stuck stream */
    return exit_codes[ending.cause];
}

int main(int argc, char **argv)
{
    struct request request = {0};
    struct trk_error error;
    int exit_code;
    sigset_t reload_signal; /* one that comes during the start waits until the daemon serves it */
    sigemptyset(&reload_signal);
    sigaddset(&reload_signal, SIGHUP);
    sigprocmask(SIG_BLOCK, &reload_signal, NULL);
    if (!parse_arguments(argc, argv, &request, &exit_code))
        return exit_code;
    struct trk_config *config = trk_config_read(request.config_path, TRK_CONFIG_FOR_DAEMON, &error);
    if (!config)
        return refuse(&error);
    exit_code = act(&request, config);
    free(config);
    return exit_code;
}
