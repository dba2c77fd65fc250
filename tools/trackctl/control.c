/* trackctl status, reload and drain: one request on a daemon's control socket. */
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "daemon/base/thread.h"
#include "daemon/config/config.h"
#include "daemon/control/control.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/trackctl/calibrate.h"

struct request {
    const char *config_path, *socket_path;
    double timeout_s;
    bool json;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"--config", "FILE", TRK_OPTION_TEXT, AT(config_path),
     .help = "The daemon's configuration; not needed if only one is running"},
    {"--socket", "PATH", TRK_OPTION_TEXT, AT(socket_path), .help = "Or its control socket"},
    {"--timeout", "S", TRK_OPTION_NUMBER, AT(timeout_s), "Longest wait for the answer", "80", .min = 0.001,
     .max = 1e6},
    {0},
};

static const struct trk_option status_options[] = {
    {"--json", NULL, TRK_OPTION_FLAG, AT(json), .help = "Print one JSON object"},
    {0},
};

/* If the configuration has become invalid, still tries the default path. */
int trk_locate_daemon(const char *command, const char *config_path, const char *socket_path,
                      struct trk_control_path *path)
{
    struct trk_error error;
    if (socket_path) {
        (void)snprintf(path->text, sizeof path->text, "%s", socket_path);
        return EXIT_SUCCESS;
    }
    if (!config_path)
        return trk_control_path_of_only_daemon(path, &error)
                   ? EXIT_SUCCESS
                   : trk_complain(command, EX_UNAVAILABLE, "%s", error.text);
    struct trk_config *config = trk_config_read(config_path, TRK_CONFIG_FOR_TOOL, &error);
    trk_control_path_of_config(config ? config->daemon.control.socket : "", config_path, path);
    bool found = config || trk_control_answers(path->text);
    free(config);
    return found ? EXIT_SUCCESS
                 : trk_complain(command, EX_CONFIG,
                                "%s (and no daemon answers at the default path; --socket names another)",
                                error.text);
}

/* The daemon removes the socket last, so its ports and its GPU are free afterwards. */
static void await_exit(const char *path)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + 10 * TRK_NS_PER_S;
    while (access(path, F_OK) == 0 && trk_monotonic_ns() < deadline_ns)
        trk_sleep_ns(5 * TRK_NS_PER_MS);
}

static int ask(enum trk_request kind, const char *description, int argc, char **argv)
{
    struct request request = {0};
    const struct trk_command_line line = {description, options, &request,
                                          kind == TRK_REQUEST_STATUS ? status_options : NULL, &request};
    struct trk_control_path path;
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    exit_code = trk_locate_daemon(argv[0], request.config_path, request.socket_path, &path);
    if (exit_code != EXIT_SUCCESS)
        return exit_code;

    struct trk_buffer answer = {0};
    struct trk_error error;
    bool ok;
    if (!trk_control_ask(path.text, request.json ? TRK_REQUEST_STATUS_JSON : kind,
                         (int)(request.timeout_s * 1e3), &ok, &answer, &error)) {
        exit_code = trk_complain(argv[0], EX_UNAVAILABLE, "%s", error.text);
    } else if (kind == TRK_REQUEST_RELOAD && !ok) {
        exit_code = trk_complain(argv[0], EX_CONFIG, "%s", (const char *)answer.data);
    } else {
        printf(kind == TRK_REQUEST_RELOAD ? "%s\n" : "%s", (const char *)answer.data);
        if (kind == TRK_REQUEST_DRAIN)
            await_exit(path.text);
        if (!ok)
            exit_code =
                trk_complain(argv[0], EXIT_FAILURE,
                             kind == TRK_REQUEST_DRAIN ? "the stop dropped events, or results were never read"
                                                       : "the daemon refused");
    }
    trk_buffer_free(&answer);
    return exit_code;
}

int trk_command_status(int argc, char **argv)
{
    return ask(TRK_REQUEST_STATUS, "Shows a running daemon's state, run, books and links.", argc, argv);
}

int trk_command_reload(int argc, char **argv)
{
    return ask(
        TRK_REQUEST_RELOAD,
        "Makes a daemon read its cuts and conditions again, and waits for its verdict. They apply from the\n"
        "next luminosity section, or at once outside a run. Exits 78 if they are refused.",
        argc, argv);
}

int trk_command_drain(int argc, char **argv)
{
    return ask(
        TRK_REQUEST_DRAIN,
        "Makes a daemon stop taking data, finish what it has accepted and exit; prints its final books.\n"
        "Exits 1 if the stop itself dropped events, or a reader never took them.",
        argc, argv);
}
