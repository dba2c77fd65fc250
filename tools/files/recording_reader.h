/* The raw events of a recording, read from the front with bounded memory. A capture may hold an event in
 * several messages, from several sources or in parts; those are joined if they lie near each other. */
#pragma once

#include "tools/api/pipeline_tools.h"

struct trk_recording_reader;

/* Reads up to the first raw message. The stream stays the caller's. */
struct trk_recording_reader *trk_recording_reader_open(FILE *stream, struct trk_error *error);
void trk_recording_reader_close(struct trk_recording_reader *reader);

/* 0 if the recording has no raw message. */
uint16_t trk_recording_reader_pipeline(const struct trk_recording_reader *reader);

/* `header` is that of the event's first message. A fault is reported after the events that precede it. */
enum trk_read trk_recording_reader_next(struct trk_recording_reader *reader, struct trk_header *header,
                                        struct trk_event *event, struct trk_buffer *body,
                                        struct trk_error *error);

/* Whether the file has turned out to end inside a message. */
bool trk_recording_reader_cut_short(const struct trk_recording_reader *reader);
