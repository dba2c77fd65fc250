/* The sender's rules of confirmed delivery, against an inbox and a simulated clock. */
#include <criterion/criterion.h>

#include "daemon/delivery/inbox.h"
#include "daemon/delivery/outbox.h"
#include "reco/base/clock.h"

#define FIRST_ID (UINT64_MAX - 1) /* so that ids wrap round */

static struct trk_frame_pool pool;
static struct trk_outbox *outbox;
static struct trk_inbox inbox;
static struct trk_delivery_record last_sent;
static uint64_t sent;

static bool note_sent(void *context, struct trk_frame *frame)
{
    (void)context;
    sent++;
    const size_t header_bytes = sizeof(struct trk_header);
    return trk_read_delivery((struct trk_bytes){frame->data + header_bytes, frame->size - header_bytes},
                             &last_sent);
}

static void open_outbox(void)
{
    sent = 0;
    outbox = trk_outbox_create(2, FIRST_ID, (struct trk_outbox_calls){.send = note_sent});
}

static void close_outbox(void)
{
    trk_outbox_destroy(outbox);
    trk_inbox_free(&inbox);
    cr_assert_eq(pool.bytes, 0);
}

TestSuite(outbox, .init = open_outbox, .fini = close_outbox);

static void add(uint32_t type, uint32_t slot)
{
    struct trk_frame *frame = trk_frame_create(&pool, TRK_KEPT_HEAD_BYTES, false);
    *trk_frame_header(frame) = (struct trk_header){.type = type, .slot = slot};
    trk_outbox_add(outbox, frame, NULL, 0);
    trk_frame_release(frame);
}

static void take(uint32_t slot, bool begins)
{
    trk_outbox_take(outbox, (struct trk_take){TRK_TYPE_TAKE, slot, 77}, begins);
    trk_outbox_send(outbox, 0);
}

static void pass_notice(void)
{
    uint8_t room[TRK_MAX_NOTICE_BYTES];
    struct trk_writer writer = {room, sizeof room, 0};
    cr_assert(trk_inbox_write_notice(&inbox, &writer, true, 0));
    const size_t header_bytes = sizeof(struct trk_header);
    trk_outbox_confirm(outbox, (struct trk_bytes){room + header_bytes, writer.size - header_bytes}, 0);
}

static void confirm(uint64_t nth)
{
    trk_inbox_confirm(&inbox, FIRST_ID + nth);
    pass_notice();
}

Test(outbox, a_slot_waits_for_its_holder_and_starts_again_for_the_next)
{
    add(TRK_TYPE_RAW, 0);
    add(TRK_TYPE_RAW, 1);
    add(TRK_TYPE_RAW, 0);
    cr_assert_eq(sent, 0);
    take(0, true);
    cr_assert(sent == 2 && last_sent.id == FIRST_ID + 2 && last_sent.flags == 0);
    confirm(0);
    confirm(TRK_MAX_KEPT_MESSAGES + 2); /* another sender's */
    take(0, false);
    take(0, true);
    cr_assert(sent == 3 && last_sent.id == FIRST_ID + 2 && last_sent.flags == TRK_DELIVERY_RESENT &&
              last_sent.deaths == 1);
}

Test(outbox, a_boundary_is_kept_until_the_data_before_it_is_confirmed)
{
    take(TRK_ALL_SLOTS, true);
    add(TRK_TYPE_RAW, 0);
    add(TRK_TYPE_BOUNDARY, 0);
    confirm(1);
    cr_assert_eq(trk_outbox_state(outbox)->messages, 2);
    confirm(0);
    cr_assert_eq(trk_outbox_state(outbox)->messages, 0);
}

Test(outbox, silence_brings_ever_rarer_repeats)
{
    take(0, true);
    add(TRK_TYPE_RAW, 0);
    for (uint64_t second = 1; second < 70; second++) {
        trk_outbox_send(outbox, second * TRK_NS_PER_S);
        cr_assert_eq(sent, 1U + (second >= 10) + (second >= 30));
    }
    cr_assert_eq(last_sent.deaths, 0);
}

Test(outbox, it_is_full_while_its_oldest_message_is_unconfirmed)
{
    take(0, true);
    for (int i = 0; i < TRK_MAX_KEPT_MESSAGES; i++) {
        cr_assert_not(trk_outbox_is_full(outbox));
        add(TRK_TYPE_RAW, 0);
    }
    confirm(1);
    cr_assert(trk_outbox_is_full(outbox));
    confirm(0);
    cr_assert_not(trk_outbox_is_full(outbox));
}

static void die_after_trial(uint32_t place, bool survived)
{
    struct trk_ticket *ticket = trk_inbox_admit(&inbox, &last_sent, 0);
    struct trk_origins *origins = trk_origins_create(1);
    trk_origins_add(origins, (struct trk_origin){ticket, place});
    trk_origins_report_trial(origins, false);
    if (survived)
        trk_origins_report_trial(origins, true);
    pass_notice();
    trk_origins_fail(origins);
    trk_origins_release(origins);
    trk_ticket_release(ticket);
    take(0, false);
    take(0, true);
}

Test(outbox, only_two_deaths_in_a_row_set_an_event_aside)
{
    take(0, true);
    add(TRK_TYPE_RAW, 0);
    die_after_trial(3, false);
    die_after_trial(3, true);
    die_after_trial(3, false);
    cr_assert_eq(last_sent.set_aside, 0);
    die_after_trial(3, false);
    cr_assert_eq(last_sent.set_aside, 1U << 3);
}
