#include "tools/trackctl/tail/connection.h"

#include <stdio.h>

#include "reco/base/clock.h"

enum {
    TICK_MS = 10
};

bool trk_connection_open(struct trk_connection *connection, const char *command,
                         const struct trk_socket_request *request, struct trk_subscriber_options options,
                         struct trk_error *error)
{
    options.link = trk_prepare_link(request);
    options.busy_poll = request->busy_poll;
    connection->command = command;
    connection->endpoints = &request->endpoints;
    connection->subscriber =
        trk_subscriber_open(request->endpoints.items, request->endpoints.count, &options);
    const char *failure = trk_subscriber_error(connection->subscriber);
    return !failure || trk_fail(error, "%s", failure);
}

static void announce(struct trk_connection *connection)
{
    const struct trk_text_list *endpoints = connection->endpoints;
    bool all_are_connected = true;
    for (uint32_t i = 0; i < endpoints->count; i++) {
        enum trk_endpoint_state state = trk_subscriber_state(connection->subscriber, i);
        all_are_connected &= state == TRK_ENDPOINT_CONNECTED || state == TRK_ENDPOINT_ENDED;
        if (state == TRK_ENDPOINT_REFUSED && !connection->has_warned)
            trk_complain(connection->command, 0, "the handshake with %s failed; %s", endpoints->items[i],
                         trk_subscriber_advice(connection->subscriber, i));
        connection->has_warned |= state == TRK_ENDPOINT_REFUSED;
    }
    if (all_are_connected)
        fprintf(stderr, endpoints->count == 1 ? "connected to %s\n" : "connected to %s and %u more\n",
                endpoints->items[0], endpoints->count - 1);
    connection->has_announced = all_are_connected;
}

bool trk_connection_receive(struct trk_connection *connection, struct trk_message *message, bool *is_tick)
{
    bool received = trk_subscriber_receive(connection->subscriber, message, TICK_MS);
    if (!connection->has_announced)
        announce(connection);
    uint64_t now_ns = trk_monotonic_ns();
    *is_tick = now_ns >= connection->tick_ns;
    if (*is_tick)
        connection->tick_ns = now_ns + TICK_MS * TRK_NS_PER_MS;
    return received;
}
