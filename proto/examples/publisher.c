/* Sends the events of a raw.bin to one daemon, losing none.  Usage: publisher ENDPOINT < raw.bin */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <trackd/books.h>
#include <trackd/pixel.h>
#include <zmq.h>

static uint8_t fragment[1 << 20], message[16 << 20];

/* With no subscriber ZeroMQ discards messages, and at an early exit it may lose the last ones. */
static void await_subscription(void *socket, const char *type)
{
    char change[64] = ""; /* a 1, then the topic; no topic stands for all */
    for (int size = 0; change[0] != 1 || (size > 1 && memcmp(change + 1, type, 4) != 0);)
        size = zmq_recv(socket, change, sizeof change, 0);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: publisher ENDPOINT < raw.bin");
    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_XPUB);
    if (zmq_setsockopt(socket, ZMQ_XPUB_NODROP, &(int){1}, sizeof(int)) != 0 ||
        zmq_bind(socket, argv[1]) != 0)
        err(1, "%s", argv[1]);
    await_subscription(socket, "RAWD");
    struct trk_writer writer = {message, sizeof message, 0};
    struct trk_header header = {
        .type = TRK_TYPE_RAW, .pipeline = TRK_PIPELINE_PIXEL, .incarnation = time(NULL)};
    for (uint32_t feds; fread(&feds, sizeof feds, 1, stdin) == 1; header.sequence++) {
        trk_write_header(&writer, &header);
        trk_write_event(&writer, &(struct trk_event_record){.number = header.sequence + 1, .part_count = 1},
                        (struct trk_bytes){0});
        for (struct trk_fed_record fed; feds > 0; feds--) {
            if (fread(&fed, sizeof fed, 1, stdin) != 1 || fed.bytes > sizeof fragment ||
                fread(fragment, 1, fed.bytes, stdin) != fed.bytes)
                errx(1, "not a raw.bin, or cut short");
            trk_write_section(&writer, TRK_SECTION_FED_LIST, sizeof fed, 1, &fed);
            trk_write_section(&writer, TRK_SECTION_FED_DATA, 8, fed.bytes / 8, fragment);
        }
        if (!trk_finish_message(&writer) || zmq_send(socket, message, writer.size, 0) < 0)
            errx(1, "cannot send an event of %zu bytes", writer.size);
    }
    struct trk_boundary_record end = {.kind = TRK_BOUNDARY_STREAM_END};
    end.events = end.fragments = end.next_sequence = header.sequence;
    header.type = TRK_TYPE_BOUNDARY;
    header.sequence = 0;
    trk_write_header(&writer, &header);
    trk_write_boundary(&writer, &end);
    trk_finish_message(&writer);
    zmq_send(socket, message, writer.size, 0);
    await_subscription(socket, "DONE");
}
