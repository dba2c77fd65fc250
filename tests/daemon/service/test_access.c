/* CURVE: only listed keys get in. */
#include <stdio.h>
#include <string.h>

#include "tests/daemon/service/fixture/daemon.h"

struct key {
    char text[41];
};

TestSuite(access, .timeout = SUITE_TIMEOUT_S);

/* Writes NAME.secret and NAME.public. */
static struct key make_key(const char *name)
{
    struct key key;
    char file_name[32];
    struct program keygen = RUN(0, "trackctl keygen %s.secret", name);
    snprintf(key.text, sizeof key.text, "%.40s", output_of(&keygen));
    snprintf(file_name, sizeof file_name, "%s.public", name);
    scratch_write(file_name, key.text, strlen(key.text));
    return key;
}

Test(access, another_key_gets_nothing_and_gives_nothing)
{
    simulate_sample("s", 2);
    struct key node = make_key("node");
    struct key readout = make_key("readout");
    make_key("reader");
    make_key("stranger");
    char yaml[1024];
    snprintf(yaml, sizeof yaml,
             "inputs:\n  - {endpoint: 'ipc://in', curve: {secret_key_file: node.secret, server_key: '%s'}}\n"
             "  - {endpoint: 'ipc://door', bind: true, curve: {secret_key_file: node.secret, "
             "client_keys_file: readout.public}}\n"
             "outputs: [{endpoint: 'ipc://out', curve: {secret_key_file: node.secret, client_keys_file: "
             "reader.public}}]\n",
             readout.text);
    struct daemon daemon = start_daemon("d", TRK_BACKEND_CPU, yaml);
    const char *const refused[] = {"stranger", "readout"}; /* the second is listed, but for another socket */
    struct program others[3];
    for (int i = 0; i < 2; i++)
        others[i] =
            start_program("trackctl tail --endpoint ipc://out --secret-key-file %s.secret --server-key=%s",
                          refused[i], node.text);
    others[2] = start_program("trackctl tail --endpoint ipc://out");
    struct program reader = start_program(
        "trackctl tail --endpoint ipc://out --events 4 --secret-key-file reader.secret --server-key=%s",
        node.text);
    await_log(&reader, "connected to");
    for (int i = 0; i < 3; i++)
        await_log(&others[i], "the handshake with ipc://out failed");

    RUN(1,
        "trackctl replay s/raw.bin --endpoint ipc://door --connect --timeout 0.3 --secret-key-file "
        "stranger.secret --server-key=%s",
        node.text);
    RUN(0,
        "trackctl replay s/raw.bin --endpoint ipc://door --connect --secret-key-file readout.secret "
        "--server-key=%s",
        node.text);
    RUN(0, "trackctl replay s/raw.bin --endpoint ipc://in --secret-key-file readout.secret "
           "--client-keys-file node.public");
    expect_exit(&reader, 0);
    await_status(&daemon, "events_in", 4);
    stop_daemon(&daemon);
    for (int i = 0; i < 3; i++) {
        send_signal(&others[i], SIGINT);
        expect_exit(&others[i], 0);
        cr_assert_str_empty(output_of(&others[i]));
        cr_assert_null(strstr(log_of(&others[i]), "connected to"));
    }
}
