/* Prints the hardest track of each event.  Usage: subscriber ENDPOINT EVENTS */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <trackd/codec.h>
#include <trackd/pixel.h>
#include <zmq.h>

static void print_event(const struct trk_event *event)
{
    struct trk_section tracks;
    struct trk_track hardest;
    if (trk_find_section(event->body, TRK_SECTION_TRACKS, &tracks) &&
        trk_section_read(&tracks, 0, &hardest, sizeof hardest))
        printf("event %" PRIu64 ": %" PRIu64 " tracks, the hardest with q*pT = %.2f GeV\n",
               event->record.number, tracks.record_count, 1 / hardest.q_over_pt_per_gev);
    else
        printf("event %" PRIu64 ": no tracks\n", event->record.number);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: subscriber ENDPOINT EVENTS");
    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_SUB);
    if (zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "RECO", 4) != 0 || zmq_connect(socket, argv[1]) != 0)
        err(1, "%s", argv[1]);
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    for (long wanted = strtol(argv[2], NULL, 10); wanted > 0 && zmq_msg_recv(&frame, socket, 0) >= 0;) {
        struct trk_header header;
        struct trk_bytes payload;
        struct trk_bytes message = {zmq_msg_data(&frame), zmq_msg_size(&frame)};
        enum trk_decode outcome = trk_message_decode(message, &header, &payload);
        if (outcome != TRK_DECODE_OK)
            errx(1, "%s", trk_decode_text(outcome));
        for (struct trk_event event; trk_next_event(&payload, &event) == TRK_DECODE_OK; wanted--)
            print_event(&event);
    }
    return zmq_msg_close(&frame);
}
