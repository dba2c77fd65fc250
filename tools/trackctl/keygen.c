/* trackctl keygen: a CURVE key pair. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

#include "daemon/net/keys.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"

static const struct trk_option options[] = {
    {"FILE", NULL, TRK_OPTION_TEXT, 0, "Where the secret key goes; it must not exist", .required = true},
    {0},
};

int trk_command_keygen(int argc, char **argv)
{
    const char *path = NULL;
    const struct trk_command_line line = {"Makes a CURVE key pair: writes the secret key, readable by its "
                                          "owner alone, and prints the public key.",
                                          options, .values = &path};
    char public_key[TRK_KEY_CHARS + 1];
    char secret_key[TRK_KEY_CHARS + 1];
    int exit_code;
    if (!trk_parse_options(&line, argc, argv, &exit_code))
        return exit_code;
    if (zmq_curve_keypair(public_key, secret_key) != 0)
        return trk_complain(argv[0], EXIT_FAILURE, "libzmq cannot make keys: %s", zmq_strerror(errno));
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 ||
        dprintf(file, "# A CURVE secret key. Its public key is %s\n%s\n", public_key, secret_key) < 0 ||
        close(file) != 0)
        return trk_complain(argv[0], EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
    puts(public_key);
    return EXIT_SUCCESS;
}
