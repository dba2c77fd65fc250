#include "tools/trackctl/tail/recorded.h"

#include "trackd/delivery.h"

bool trk_recorded_open(struct trk_recorded *recorded, const char *path, bool was_pulled,
                       struct trk_error *error)
{
    recorded->feed.data_type = TRK_TYPE_RESULTS;
    recorded->feed.socket.deals = was_pulled;
    return trk_message_file_open(&recorded->messages, &recorded->file, path, error) &&
           (recorded->repeats = trk_repeats_open(NULL, error));
}

void trk_recorded_close(struct trk_recorded *recorded)
{
    trk_message_file_close(&recorded->messages);
    trk_repeats_close(recorded->repeats);
}

enum trk_read trk_recorded_next(struct trk_recorded *recorded, struct trk_message *message,
                                struct trk_error *error)
{
    struct trk_message_file *messages = &recorded->messages;
    enum trk_read status = trk_message_file_next(messages);
    if (status == TRK_READ_END && messages->cut_short)
        status = trk_message_file_fail(messages, "it is cut short, and was read up to here");
    if (status == TRK_READ_EVENT && messages->header.type == TRK_TYPE_RAW)
        status = trk_message_file_fail(messages, "it holds raw events, which 'trackctl reco' reads");
    if (status == TRK_READ_FAILED)
        trk_fail(error, "%s: %s", recorded->file.path, messages->fault.text);
    if (status != TRK_READ_EVENT)
        return status;
    *message = (struct trk_message){.header = messages->header, .payload = messages->payload};
    if (message->header.type == TRK_TYPE_BOUNDARY)
        trk_read_boundary(message->payload, &message->boundary);
    struct trk_delivery_record delivery;
    recorded->feed.socket.confirmed |= trk_read_delivery(message->payload, &delivery);
    trk_feed_follow(&recorded->feed, message, false, 0);
    struct trk_bytes rest = message->payload;
    struct trk_event event;
    struct trk_repeat_key key;
    if (message->header.type == TRK_TYPE_RESULTS && trk_next_event(&rest, &event) == TRK_DECODE_OK &&
        trk_repeat_key_of(&message->header, &event.record, recorded->feed.socket.confirmed, &key)) {
        message->is_repeat = trk_repeats_has(recorded->repeats, key);
        trk_repeats_add(recorded->repeats, key);
    }
    return status;
}
