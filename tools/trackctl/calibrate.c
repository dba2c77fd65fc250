/* trackctl calibrate: writes the beam spot and the modules to mask, from a file or a running daemon. */
#include "tools/trackctl/calibrate.h"

#include <errno.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/files/output_file.h"
#include "tools/pipelines/raw_file.h"

enum {
    ANSWER_TIMEOUT_MS = 30000
};

struct request {
    const char *raw_path, *out_path, *socket_path;
    uint64_t max_events;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"RAW", NULL, TRK_OPTION_TEXT, AT(raw_path), .help = TRK_RAW_FILE_HELP},
    {"--out", "FILE", TRK_OPTION_TEXT, AT(out_path), .help = "The settings (default: standard output)"},
    {"--events", "N", TRK_OPTION_U64, AT(max_events), "Read this many events of RAW", "1000", .min = 1,
     .max = 5000},
    {"--socket", "PATH", TRK_OPTION_TEXT, AT(socket_path),
     .help = "Without RAW: the daemon's control socket, in place of its --config"},
    {0},
};

/* A reload may read the file at any moment, so it is replaced in one step. */
static bool save(const char *text, const char *path, struct trk_error *error)
{
    if (!path)
        return fputs(text, stdout) >= 0 || trk_fail(error, "cannot write to standard output");
    char draft[PATH_MAX];
    (void)snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    struct trk_output_file file = {0};
    if (!trk_output_open(&file, NULL, draft, error))
        return false;
    (void)fputs(text, file.stream);
    const bool ok =
        trk_output_close(&file, error) &&
        (rename(draft, path) == 0 || trk_fail(error, "cannot write %s: %s", path, strerror(errno)));
    if (!ok)
        (void)unlink(draft);
    return ok;
}

static int from_file(const struct request *request, struct trk_engine_flags *flags)
{
    struct trk_error error;
    if (!trk_engine_flags_resolve(flags, &error))
        return trk_complain("calibrate", EX_CONFIG, "%s", error.text);
    char *text = trk_calibration_of_file(request->raw_path, request->max_events, flags, &error);
    const bool ok = text && save(text, request->out_path, &error);
    free(text);
    free(flags->config);
    return ok ? EXIT_SUCCESS : trk_complain("calibrate", EXIT_FAILURE, "%s", error.text);
}

static int from_daemon(const struct request *request, const char *config_path)
{
    struct trk_control_path path;
    int exit_code = trk_locate_daemon("calibrate", config_path, request->socket_path, &path);
    if (exit_code != EXIT_SUCCESS)
        return exit_code;
    struct trk_buffer answer = {0};
    struct trk_error error;
    bool ok;
    if (!trk_control_ask(path.text, TRK_REQUEST_CALIBRATION, ANSWER_TIMEOUT_MS, &ok, &answer, &error))
        exit_code = trk_complain("calibrate", EX_UNAVAILABLE, "%s", error.text);
    else if (!ok || !save((const char *)answer.data, request->out_path, &error))
        exit_code =
            trk_complain("calibrate", EXIT_FAILURE, "%s", ok ? error.text : (const char *)answer.data);
    trk_buffer_free(&answer);
    return exit_code;
}

int trk_command_calibrate(int argc, char **argv)
{
    struct request request = {0};
    struct trk_engine_flags flags = {.backend = TRK_BACKEND_UNSET};
    const struct trk_command_line line = {
        "Fits the beam spot and finds hot and dead modules, in a file or else in a running daemon's recent\n"
        "events. It writes them as settings, for the configuration's key `calibration`.",
        options, &request, trk_engine_flag_options, &flags};
    int exit_code;
    struct trk_error error;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (request.raw_path ? request.socket_path != NULL : flags.conditions != NULL)
        return trk_complain(argv[0], EX_USAGE, "--socket is for a daemon, and --conditions for RAW");
    const char *inputs[] = {request.raw_path, flags.config_path};
    for (size_t i = 0; request.out_path && i < sizeof inputs / sizeof *inputs; i++)
        if (inputs[i] && !trk_output_spares_input(NULL, request.out_path, inputs[i], &error))
            return trk_complain(argv[0], EXIT_FAILURE, "%s", error.text);
    return request.raw_path ? from_file(&request, &flags) : from_daemon(&request, flags.config_path);
}
