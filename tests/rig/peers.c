#include "peers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "trackd/pixel.h"

enum {
    UNKNOWN_SECTION = 0xff,
    MOMENT_MS = 10,
};

static void set_option(void *socket, int option, int value)
{
    cr_assert_eq(zmq_setsockopt(socket, option, &value, sizeof value), 0);
}

static void *open_socket(int type, const char *name, char endpoint[PATH_MAX])
{
    static void *context;
    context = context ? context : zmq_ctx_new();
    void *socket = zmq_socket(context, type);
    set_option(socket, ZMQ_LINGER, 0);
    set_option(socket, ZMQ_RCVTIMEO, MOMENT_MS);
    set_option(socket, ZMQ_SNDTIMEO, PATIENCE_NS / TRK_NS_PER_MS);
    snprintf(endpoint, PATH_MAX, "ipc://%s/%s", scratch_folder(), name);
    return socket;
}

void await_subscriber(const struct source *source)
{
    char notice[32];
    AWAIT(zmq_recv(source->socket, notice, sizeof notice, 0) == 1 && notice[0] == 1);
}

static struct source make_source(void *socket, uint32_t source_id)
{
    return (struct source){
        socket, {.pipeline = TRK_PIPELINE_PIXEL, .source_id = source_id, .incarnation = trk_wall_ns()}};
}

struct source connect_source(int type, const char *name, uint32_t source_id)
{
    char endpoint[PATH_MAX];
    struct source source = make_source(open_socket(type, name, endpoint), source_id);
    cr_assert_eq(zmq_connect(source.socket, endpoint), 0);
    return source;
}

struct source open_source(int type, const char *name, uint32_t source_id)
{
    char endpoint[PATH_MAX];
    struct source source = make_source(open_socket(type, name, endpoint), source_id);
    if (type == ZMQ_XPUB) {
        set_option(source.socket, ZMQ_XPUB_NODROP, 1);
        set_option(source.socket, ZMQ_XPUB_VERBOSE, 1);
    }
    cr_assert_eq(zmq_bind(source.socket, endpoint), 0, "%s: %s", endpoint, zmq_strerror(errno));
    if (type == ZMQ_XPUB)
        await_subscriber(&source);
    return source;
}

void send_bytes(const struct source *source, const void *data, size_t bytes)
{
    int sent;
    do
        sent = zmq_send(source->socket, data, bytes, 0);
    while (sent < 0 && errno == EINTR);
    if (sent < 0)
        cr_assert_fail("cannot send: %s", zmq_strerror(errno));
}

static struct trk_writer start_message(const struct source *source, uint32_t type, size_t payload_bytes)
{
    static struct trk_buffer room;
    room.size = 0;
    size_t bytes = TRK_NOTICE_BYTES + payload_bytes;
    struct trk_writer writer = {trk_buffer_extend(&room, bytes), bytes, 0};
    struct trk_header header = source->header;
    header.type = type;
    trk_write_header(&writer, &header);
    return writer;
}

static struct trk_bytes end_message(struct trk_writer *writer)
{
    trk_finish_message(writer);
    return (struct trk_bytes){writer->data, writer->size};
}

struct trk_bytes make_event(struct source *source, struct trk_event_record record, size_t body_bytes)
{
    struct trk_writer writer = start_message(source, TRK_TYPE_RAW, body_bytes);
    source->header.sequence++;
    trk_write_event(&writer, &record, (struct trk_bytes){0});
    if (body_bytes > 0) {
        struct trk_section_header filler = {UNKNOWN_SECTION, 1, body_bytes - sizeof filler};
        trk_write_bytes(&writer, (struct trk_bytes){(const uint8_t *)&filler, sizeof filler});
        memset(writer.data + writer.size, 0, filler.record_count);
        writer.size += filler.record_count;
    }
    return end_message(&writer);
}

void send_sized_event(struct source *source, uint64_t number, size_t body_bytes)
{
    struct trk_bytes message =
        make_event(source, (struct trk_event_record){number, trk_wall_ns(), 0, 1, 0}, body_bytes);
    send_bytes(source, message.data, message.size);
}

void send_event(struct source *source, uint64_t number)
{
    send_sized_event(source, number, 0);
}

void send_events(struct source *source, uint64_t first, uint64_t count)
{
    for (uint64_t number = first; number < first + count; number++)
        send_event(source, number);
}

void send_contradictory_event(struct source *source, uint64_t number)
{
    const struct trk_fed_record fed = {.fed_id = 1200, .bytes = 800};
    const uint64_t word = 0;
    struct trk_writer writer = start_message(source, TRK_TYPE_RAW, 0);
    source->header.sequence++;
    trk_write_event(&writer, &(struct trk_event_record){.number = number, .part_count = 1},
                    (struct trk_bytes){0});
    trk_write_section(&writer, TRK_SECTION_FED_LIST, sizeof fed, 1, &fed);
    trk_write_section(&writer, TRK_SECTION_FED_DATA, sizeof word, 1, &word);
    send_bytes(source, writer.data, end_message(&writer).size);
}

void send_boundary(const struct source *source, enum trk_boundary_kind kind, uint64_t events)
{
    struct trk_writer writer = start_message(source, TRK_TYPE_BOUNDARY, 0);
    trk_write_boundary(&writer, &(struct trk_boundary_record){.kind = kind,
                                                              .events = events,
                                                              .fragments = events,
                                                              .next_sequence = source->header.sequence});
    send_bytes(source, writer.data, end_message(&writer).size);
}

void open_sink(struct sink *sink, int type, const char *name)
{
    char endpoint[PATH_MAX];
    *sink = (struct sink){.socket = open_socket(type, name, endpoint)};
    zmq_msg_init(&sink->message);
    set_option(sink->socket, ZMQ_RCVHWM, 1);
    if (type == ZMQ_SUB)
        zmq_setsockopt(sink->socket, ZMQ_SUBSCRIBE, "", 0);
    cr_assert_eq(zmq_connect(sink->socket, endpoint), 0);
    if (type == ZMQ_SUB)
        receive_boundary(sink, TRK_BOUNDARY_HEARTBEAT);
}

void close_sink(struct sink *sink)
{
    zmq_msg_close(&sink->message);
    zmq_close(sink->socket);
}

static bool decode(struct sink *sink)
{
    struct trk_bytes bytes = {zmq_msg_data(&sink->message), zmq_msg_size(&sink->message)};
    struct trk_section section;
    if (trk_message_decode(bytes, &sink->header, &sink->payload) != TRK_DECODE_OK)
        return false;
    if (sink->header.type == TRK_TYPE_BOUNDARY)
        return trk_read_boundary(sink->payload, &sink->boundary);
    if (sink->header.type == TRK_TYPE_SUMMARY)
        return trk_read_summary(sink->payload, &sink->summary) && trk_books_balance(&sink->summary.books);
    struct trk_bytes rest = sink->payload;
    return trk_next_event(&rest, &sink->event) == TRK_DECODE_OK &&
           trk_find_section(sink->event.body, TRK_SECTION_RESULT, &section) &&
           trk_section_read(&section, 0, &sink->result, sizeof sink->result);
}

bool try_receive(struct sink *sink)
{
    if (zmq_msg_recv(&sink->message, sink->socket, 0) < 0)
        return false;
    if (!decode(sink))
        cr_assert_fail("a message of type %.4s is malformed, or does not balance",
                       (const char *)&sink->header.type);
    return true;
}

void receive(struct sink *sink, uint32_t type)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
    while (!try_receive(sink) || sink->header.type != type)
        fail_if_past(deadline_ns, "a message");
}

void receive_boundary(struct sink *sink, enum trk_boundary_kind kind)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + PATIENCE_NS;
    for (receive(sink, TRK_TYPE_BOUNDARY); sink->boundary.kind != kind; receive(sink, TRK_TYPE_BOUNDARY))
        fail_if_past(deadline_ns, "a boundary");
}

unsigned free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(probe, (struct sockaddr *)&address, size) == 0 &&
              getsockname(probe, (struct sockaddr *)&address, &size) == 0);
    close(probe);
    return ntohs(address.sin_port);
}
