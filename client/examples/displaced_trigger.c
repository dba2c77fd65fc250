/* A trigger for heavy-flavour jets. It accepts an event in which several hard tracks fly close together, come
 * from near the leading vertex along the beam, and clearly miss the beam line.
 * Usage: displaced_trigger ENDPOINT [--confirmed]. It runs until the daemon drains. */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <trackd/client.h>
#include <trackd/pixel.h>

#define MIN_PT_GEV 1.5F
#define MIN_TIP_SIGMAS 3.0F
#define MAX_VERTEX_DISTANCE_CM 0.2F
#define CONE_RADIUS 0.4F /* in eta and phi */
#define TWO_PI 6.2831853F

enum {
    MIN_HITS = 4, /* three-hit tracks with a large tip are mostly fakes */
    MIN_TRACKS_IN_CONE = 2,
    MAX_DISPLACED_TRACKS = 64,
    TIP_VARIANCE = 3, /* its place in circle_covariance */
};

struct direction {
    float eta, phi_rad;
};

static bool is_displaced(const struct trk_track *track, const struct trk_vertex *leading)
{
    return track->hit_count >= MIN_HITS && fabsf(track->zip_cm - leading->z_cm) < MAX_VERTEX_DISTANCE_CM &&
           fabsf(track->tip_cm) > MIN_TIP_SIGMAS * sqrtf(track->circle_covariance[TIP_VARIANCE]);
}

/* Returns how many it found. An event that was refused has neither section, and so gives none. */
static int find_displaced_tracks(struct trk_bytes body, struct direction found[MAX_DISPLACED_TRACKS])
{
    struct trk_section tracks;
    struct trk_section vertices;
    struct trk_vertex leading;
    if (!trk_find_section(body, TRK_SECTION_TRACKS, &tracks) ||
        !trk_find_section(body, TRK_SECTION_VERTICES, &vertices) ||
        !trk_section_read(&vertices, 0, &leading, sizeof leading))
        return 0;
    int count = 0;
    struct trk_track track;
    for (uint64_t i = 0; count < MAX_DISPLACED_TRACKS && trk_section_read(&tracks, i, &track, sizeof track);
         i++) {
        if (fabsf(track.q_over_pt_per_gev) > 1 / MIN_PT_GEV)
            break; /* tracks come by falling pT */
        if (is_displaced(&track, &leading))
            found[count++] = (struct direction){asinhf(track.cot_theta), track.phi_rad};
    }
    return count;
}

static int most_in_one_cone(const struct direction *tracks, int count)
{
    int most = 0;
    for (const struct direction *axis = tracks; axis < tracks + count; axis++) {
        int inside = 0;
        for (const struct direction *track = tracks; track < tracks + count; track++)
            inside += hypotf(track->eta - axis->eta, remainderf(track->phi_rad - axis->phi_rad, TWO_PI)) <
                      CONE_RADIUS;
        most = inside > most ? inside : most;
    }
    return most;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: displaced_trigger ENDPOINT [--confirmed]");
    const char *endpoint = argv[1];
    struct trk_subscriber *results =
        trk_subscriber_open(&endpoint, 1, &(struct trk_subscriber_options){.link.confirmed = argc > 2});
    uint64_t seen = 0;
    uint64_t accepted = 0;
    struct trk_header header;
    for (struct trk_event event; trk_subscriber_next(results, &event, &header); seen++) {
        struct direction displaced[MAX_DISPLACED_TRACKS];
        int tracks = most_in_one_cone(displaced, find_displaced_tracks(event.body, displaced));
        if (tracks >= MIN_TRACKS_IN_CONE) {
            accepted++;
            printf("accept run %u event %" PRIu64 ": %d displaced tracks in a cone\n", header.run,
                   event.record.number, tracks);
            fflush(stdout); /* the next call confirms the event */
        }
    }
    printf("accepted %" PRIu64 " of %" PRIu64 " events\n", accepted, seen);
    if (!trk_subscriber_finish(results))
        errx(1, "%s", trk_subscriber_error(results));
    trk_subscriber_close(results);
}
