/* Messages as a subscriber gets them: the decoder, then every writer of results. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tools/files/results.h"
#include "trackd/books.h"

static void write_every_way(const struct trk_pipeline_tools *tools, const struct trk_header *header,
                            const struct trk_event *event)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    trk_result_write_json(nowhere, tools, header, event);
    trk_result_write_text(nowhere, tools, header, event);
    trk_put_counts(&(struct trk_row){.file = nowhere}, tools, event->body);
    for (const struct trk_csv_table *table = tools->tables; table->name; table++)
        tools->write_rows(nowhere, (size_t)(table - tools->tables), event->record.number, event->body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trk_header header;
    struct trk_bytes payload;
    if (trk_message_decode((struct trk_bytes){data, size}, &header, &payload) != TRK_DECODE_OK)
        return 0;
    struct trk_boundary_record boundary;
    struct trk_full_summary summary;
    trk_read_boundary(payload, &boundary);
    if (trk_read_full_summary(payload, &summary))
        trk_full_books_balance(&summary.books);

    struct trk_error error;
    const struct trk_pipeline_tools *tools = trk_tools_with_id(header.pipeline, &error);
    struct trk_event event;
    enum trk_decode status;
    while ((status = trk_next_event(&payload, &event)) == TRK_DECODE_OK) {
        assert(event.body.data >= data && event.body.data + event.body.size <= data + size);
        if (tools)
            write_every_way(tools, &header, &event);
    }
    assert(status == TRK_DECODE_END); /* a message that was accepted can be walked */
    return 0;
}

static void emit_notices(fuzz_seed_sink *emit)
{
    uint8_t bytes[2 * TRK_NOTICE_BYTES];
    struct trk_writer writer = {.data = bytes, .capacity = sizeof bytes};
    trk_write_header(&writer, &(struct trk_header){0});
    trk_write_boundary(&writer, &(struct trk_boundary_record){0});
    trk_write_full_summary(&writer, &(struct trk_full_summary){0});
    if (!trk_finish_message(&writer))
        abort();
    emit((struct trk_bytes){bytes, writer.size});
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    struct trk_buffer raw = fuzz_pixel_event(4);
    struct trk_buffer message = {0};
    for (const struct trk_pipeline *const *each = trk_pipelines; *each; each++) {
        const struct trk_pipeline *pipeline = *each;
        struct trk_engine_handle handle = fuzz_open_engine(pipeline->name, NULL);
        const struct trk_batch_event *result =
            fuzz_run_event(&handle, pipeline->name, trk_buffer_bytes(&raw));
        for (uint32_t i = 0; i < pipeline->product_count; i++) {
            const struct trk_header header = {.type = pipeline->products[i].message_type,
                                              .pipeline = pipeline->wire_id};
            message.size = 0;
            fuzz_append_message(&message, &header,
                                &(struct trk_event){{.part_count = 1}, result->products[i]});
            emit(trk_buffer_bytes(&message));
        }
        trk_engine_handle_close(&handle);
    }
    emit_notices(emit);
    trk_buffer_free(&message);
    trk_buffer_free(&raw);
}
