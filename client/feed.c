#include "client/feed.h"

#include "reco/base/clock.h"

#define VANISHED_AFTER_NS (200 * TRK_NS_PER_MS)
#define GONE_AFTER_NS (5 * TRK_NS_PER_S) /* a daemon that restarts is back sooner */

/* Counts the streams that have not ended, or with `by_sender` their senders. */
static uint64_t count_open_streams(const struct trk_feed *feed, bool by_sender)
{
    const struct trk_sequence *entries = feed->sequences.entries;
    uint64_t count = 0;
    for (uint32_t i = 0; i < feed->sequences.count; i++)
        count += entries[i].type == feed->data_type && entries[i].heard && !feed->has_ended[i] &&
                 (!by_sender || entries[i].slot == 0);
    return count;
}

void trk_feed_follow(struct trk_feed *feed, struct trk_message *message, bool is_resent, uint64_t now_ns)
{
    const struct trk_header *header = &message->header;
    const bool is_boundary = header->type == TRK_TYPE_BOUNDARY;
    const bool ends = message->boundary.kind == TRK_BOUNDARY_STREAM_END;
    feed->heard_ns = now_ns;
    feed->vanished = 0;
    feed->state = TRK_ENDPOINT_CONNECTED;
    if (is_resent && !feed->socket.confirmed && !ends)
        return;
    uint32_t place =
        trk_sequences_find(&feed->sequences, header, is_boundary ? feed->data_type : header->type);
    const struct trk_sequence *sequence = &feed->sequences.entries[place];
    const bool is_first = !sequence->heard;
    message->follows_crash = !is_first && sequence->type == feed->data_type &&
                             sequence->incarnation != header->incarnation && !feed->has_ended[place];
    uint64_t lost = is_boundary ? trk_sequences_expect(&feed->sequences, place, header->incarnation,
                                                       message->boundary.next_sequence)
                                : trk_sequences_receive(&feed->sequences, place, header);
    /* Other readers have the numbers that PULL does not get, and what is unconfirmed comes again. A daemon's
     * boundaries count results, so they say nothing about raw data. */
    bool sees_gaps = !feed->socket.deals && !feed->socket.confirmed &&
                     (!is_boundary || feed->data_type != TRK_TYPE_RAW || sequence->received > 0);
    message->lost = sees_gaps ? lost : 0;
    message->missed = sees_gaps && is_first ? message->boundary.next_sequence : 0;
    feed->has_ended[place] = ends;
    if (ends && count_open_streams(feed, false) == 0)
        feed->state = TRK_ENDPOINT_ENDED;
}

void trk_feed_update(struct trk_feed *feed, uint64_t now_ns)
{
    struct trk_socket *socket = &feed->socket;
    const bool is_drained = feed->was_drained;
    feed->was_drained = false;
    const uint64_t senders = count_open_streams(feed, true);
    const uint64_t peers = socket->peers; /* from before the queue was found empty */
    if (!is_drained || (peers > 0 && peers >= senders))
        feed->heard_ns = now_ns;
    if (senders > peers && now_ns >= feed->heard_ns + VANISHED_AFTER_NS)
        feed->vanished = senders - peers;
    /* A PUB's heartbeat proves that our subscription has arrived. Sources and PUSH send none. */
    bool needs_message = !socket->deals && feed->data_type != TRK_TYPE_RAW;
    if (feed->state < TRK_ENDPOINT_CONNECTED && socket->handshakes > 0 && !needs_message)
        feed->state = TRK_ENDPOINT_CONNECTED;
    if (feed->state == TRK_ENDPOINT_WAITING && socket->failed_handshakes > 0)
        feed->state = TRK_ENDPOINT_REFUSED;
    /* With confirmed delivery, even a node that never came costs nothing. */
    bool may_go =
        feed->state == TRK_ENDPOINT_CONNECTED || (feed->state == TRK_ENDPOINT_WAITING && socket->confirmed);
    if (may_go && peers == 0 && now_ns >= feed->heard_ns + GONE_AFTER_NS)
        feed->state = TRK_ENDPOINT_GONE;
    trk_socket_poll_monitor(socket, is_drained);
}

/* A receipt from a reader that joined late would tell the source of a false loss. */
void trk_feed_send_receipt(struct trk_feed *feed, const struct trk_header *end)
{
    const struct trk_sequence *sequence =
        &feed->sequences.entries[trk_sequences_find(&feed->sequences, end, feed->data_type)];
    if (!feed->socket.deals && sequence->received == sequence->next)
        trk_socket_send_receipt(&feed->socket, end, sequence->received);
}
