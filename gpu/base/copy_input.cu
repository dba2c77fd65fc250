/* Takes a batch's events to the GPU, from the batch's own buffer and from registered memory.
 *
 * Pieces that lie side by side are joined. A long piece goes by the copy engine. One call for each short
 * piece would cost the host too much, so a kernel reads those from host memory, hundreds in a launch. */
#include "gpu/base/runtime.cuh"

enum {
    /* A whole pixel event is long, and a quarter of one is not. */
    LONG_PIECE_BYTES = 96 << 10,
    LAUNCH_PIECES = 250, /* a kernel's arguments hold 4 kB */
    /* Just enough loads in flight to fill the bus, so that other streams keep the multiprocessors. */
    GATHER_BLOCKS = 16,
    GATHER_THREADS = 256,
    THREAD_WORDS = 8,
    WARP_THREADS = 32,
    TILE_WORDS = WARP_THREADS * THREAD_WORDS,
    LINE_WORDS = 16,
};

/* Words have 64 bits. */
struct piece {
    const uint64_t *from;
    uint32_t first_word, words;
};

struct piece_list {
    uint64_t *device_input;
    uint32_t count;
    piece pieces[LAUNCH_PIECES];
};

/* The warps take the tiles of all pieces in turn. Tiles start on the source's cache lines, because the bus
 * carries whole lines best. */
static __global__ void __launch_bounds__(GATHER_THREADS) gather(const __grid_constant__ piece_list list)
{
    const uint32_t warps = gridDim.x * (GATHER_THREADS / WARP_THREADS);
    uint32_t tile = (blockIdx.x * GATHER_THREADS + threadIdx.x) / WARP_THREADS;
    for (uint32_t p = 0; p < list.count; p++) {
        const piece piece = list.pieces[p];
        const uint32_t lead_words = (uintptr_t)piece.from / sizeof(uint64_t) % LINE_WORDS;
        const uint32_t tiles = (lead_words + piece.words + TILE_WORDS - 1) / TILE_WORDS;
        for (; tile < tiles; tile += warps) {
            /* Before the piece's start this wraps, and so fails the test below. */
            const uint32_t first = tile * TILE_WORDS + threadIdx.x % WARP_THREADS - lead_words;
            uint64_t words[THREAD_WORDS];
#pragma unroll
            for (uint32_t k = 0, i = first; k < THREAD_WORDS; k++, i += WARP_THREADS)
                words[k] = i < piece.words ? __ldcs(piece.from + i) : 0;
#pragma unroll
            for (uint32_t k = 0, i = first; k < THREAD_WORDS; k++, i += WARP_THREADS)
                if (i < piece.words)
                    list.device_input[piece.first_word + i] = words[k];
        }
        tile -= tiles;
    }
}

struct copier {
    const trk_stream *stream;
    piece_list list;
    /* The piece that is still growing. */
    const trk_region *region;
    const uint8_t *from;
    uint64_t offset, bytes;
};

static void launch_gather(copier *copier)
{
    if (copier->list.count == 0)
        return;
    /* The bus would stand idle while this kernel waits behind those of other streams. */
    trk_queue_kernel(copier->stream, gather, {GATHER_BLOCKS, GATHER_THREADS, TRK_URGENT}, copier->list);
    copier->list.count = 0;
}

static void end_piece(copier *copier, bool is_only_piece)
{
    piece_list *list = &copier->list;
    if (copier->bytes == 0)
        return;
    if (copier->bytes >= LONG_PIECE_BYTES || is_only_piece)
        cudaMemcpyAsync((uint8_t *)list->device_input + copier->offset, copier->from, copier->bytes,
                        cudaMemcpyDefault, copier->stream->handle);
    else
        list->pieces[list->count++] = {(const uint64_t *)copier->from,
                                       (uint32_t)(copier->offset / sizeof(uint64_t)),
                                       (uint32_t)(copier->bytes / sizeof(uint64_t))};
    if (list->count == LAUNCH_PIECES)
        launch_gather(copier);
}

/* `region` is NULL for the batch's own buffer. One copy cannot span two registrations, even if they touch. */
static void add_piece(copier *copier, const trk_region *region, const uint8_t *from, uint64_t offset,
                      uint64_t bytes)
{
    if (bytes == 0)
        return;
    if (region != copier->region || from != copier->from + copier->bytes ||
        offset != copier->offset + copier->bytes) {
        end_piece(copier, false);
        copier->region = region;
        copier->from = from;
        copier->offset = offset;
        copier->bytes = 0;
    }
    copier->bytes += bytes;
}

bool trk_stream_copy_input(trk_stream *stream, const trk_batch *batch, void *device_input, trk_error *error)
{
    copier copier = {.stream = stream, .list = {(uint64_t *)device_input}};
    for (const trk_batch_event *event = batch->events; event < batch->events + batch->event_count; event++) {
        uint64_t offset = event->offset;
        if (event->segment_count == 0)
            add_piece(&copier, NULL, batch->input + offset, offset, event->bytes);
        for (uint32_t i = 0; i < event->segment_count; offset += event->segments[i++].bytes) {
            const trk_segment &segment = event->segments[i];
            if (segment.region && segment.region->device_base)
                add_piece(&copier, segment.region,
                          segment.region->device_base + (segment.data - segment.region->base), offset,
                          segment.bytes);
            else
                add_piece(&copier, NULL, batch->input + offset, offset, segment.bytes);
        }
    }
    end_piece(&copier, copier.list.count == 0);
    launch_gather(&copier);
    return TRK_CUDA(cudaGetLastError(), error);
}
