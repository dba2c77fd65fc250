/* Sends the events of a raw.bin as run 1, losing none.  Usage: publisher ENDPOINT [--confirmed] < raw.bin */
#include <err.h>
#include <stdio.h>
#include <trackd/client.h>
#include <trackd/pixel.h>

/* Reads the next event's FED fragments, and writes them as the sections of a body. */
static bool read_event(struct trk_bytes *body)
{
    static uint8_t fragment[1 << 20];
    static uint8_t room[16 << 20];
    struct trk_writer writer = {room, sizeof room, 0};
    uint32_t feds;
    if (fread(&feds, sizeof feds, 1, stdin) != 1)
        return false;
    for (struct trk_fed_record fed; feds > 0; feds--) {
        if (fread(&fed, sizeof fed, 1, stdin) != 1 || fed.bytes > sizeof fragment ||
            fread(fragment, 1, fed.bytes, stdin) != fed.bytes)
            errx(1, "not a raw.bin, or cut short");
        trk_write_section(&writer, TRK_SECTION_FED_LIST, sizeof fed, 1, &fed);
        trk_write_section(&writer, TRK_SECTION_FED_DATA, 8, fed.bytes / 8, fragment);
    }
    if (writer.size > sizeof room)
        errx(1, "an event has %zu bytes, which is too many for this example", writer.size);
    *body = (struct trk_bytes){room, writer.size};
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: publisher ENDPOINT [--confirmed] < raw.bin");
    struct trk_publisher *raw =
        trk_publisher_open(argv[1], &(struct trk_publisher_options){.link.confirmed = argc > 2});
    bool ok = trk_publisher_begin_run(raw, 1, 1);
    struct trk_bytes body;
    for (uint64_t number = 1; ok && read_event(&body); number++)
        ok = trk_publisher_send(raw, number, body);
    if (!trk_publisher_finish(raw))
        errx(1, "%s", trk_publisher_error(raw));
    trk_publisher_close(raw);
}
