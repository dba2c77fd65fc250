/* Prints the hardest track of each event, until the daemon drains or enough have come.
 * Usage: subscriber ENDPOINT EVENTS [--confirmed] */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <trackd/client.h>
#include <trackd/pixel.h>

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
    if (argc < 3)
        errx(2, "usage: subscriber ENDPOINT EVENTS [--confirmed]");
    const char *endpoint = argv[1];
    struct trk_subscriber *results =
        trk_subscriber_open(&endpoint, 1, &(struct trk_subscriber_options){.link.confirmed = argc > 3});
    struct trk_event event;
    for (long wanted = strtol(argv[2], NULL, 10); wanted > 0 && trk_subscriber_next(results, &event, NULL);
         wanted--) {
        print_event(&event);
        fflush(stdout); /* the next call confirms the event */
    }
    if (!trk_subscriber_finish(results))
        errx(1, "%s", trk_subscriber_error(results));
    trk_subscriber_close(results);
}
