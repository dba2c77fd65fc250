#include "reco/pixel/output/products.h"

#include <stdlib.h>

static int compare_errors(const void *left, const void *right)
{
    const struct trk_fed_error *a = left, *b = right;
    if (a->fed_id != b->fed_id)
        return a->fed_id - b->fed_id;
    if (a->type != b->type)
        return a->type - b->type;
    return (a->word > b->word) - (a->word < b->word);
}

void trk_pixel_deliver(const struct trk_result_header *header, uint8_t *bytes, struct trk_batch_event *event)
{
    event->status = header->status;
    event->cause = header->cause;
    for (int product = 0; product < TRK_PIXEL_PRODUCTS; product++) {
        const size_t size = header->product_bytes[product];
        event->products[product] = (struct trk_bytes){size > 0 ? bytes : NULL, size};
        if (product == TRK_PRODUCT_ERRORS && size > 0)
            qsort(bytes + TRK_PRODUCT_HEAD_BYTES,
                  (size - TRK_PRODUCT_HEAD_BYTES) / sizeof(struct trk_fed_error),
                  sizeof(struct trk_fed_error), compare_errors);
        bytes += size;
    }
}
