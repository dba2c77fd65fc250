#include "reco/pixel/simulation/warm_up.h"

#include "reco/pixel/cms/fed_format.h"
#include "reco/pixel/simulation/digitizer.h"
#include "trackd/pixel.h"

enum {
    VERTICES = 4,
    TRACKS_PER_VERTEX = 25,
};

static void add_vertex(struct trk_digitizer *digitizer, const struct trk_beam_spot *beam, double z_cm,
                       double max_eta, struct trk_random *random)
{
    const double vertex_cm[3] = {beam->position_cm[0], beam->position_cm[1], beam->position_cm[2] + z_cm};
    for (int i = 0; i < TRACKS_PER_VERTEX; i++) {
        const double pt_gev = 0.6 + 2 * trk_random_exponential(random);
        const double eta = trk_random_between(random, -max_eta, max_eta);
        const double phi_rad = trk_random_between(random, -M_PI, M_PI);
        struct trk_sim_track sim_track;
        trk_digitizer_add_particle(digitizer, trk_helix_from(vertex_cm, pt_gev, eta, phi_rad, i % 2 ? 1 : -1),
                                   random, &sim_track);
    }
}

/* On one module's link: a time-out, a full FIFO, a ROC that cannot exist, and a pixel that comes twice. */
static void add_faults(struct trk_packer *packer, struct trk_random *random)
{
    const struct trk_fired_pixel pixel = {.module = (uint16_t)trk_random_below(random, TRK_CMS_MODULES),
                                          .adc = 99};
    const struct trk_fed_word good = trk_packer_encode(packer, pixel);
    const uint32_t link = trk_word_link(good.word);
    const uint32_t words[] = {
        trk_word(link, TRK_FED_ERROR_TIMEOUT, 1U << 20),
        trk_word(link, TRK_FED_ERROR_TIMEOUT, 0),
        trk_word(link, TRK_FED_ERROR_FIFO_NEARLY_FULL, 1),
        trk_word(link, TRK_ROCS_PER_LINK + 1, 0),
        good.word,
        good.word,
    };
    for (size_t i = 0; good.fed_id != 0 && i < TRK_COUNT_OF(words); i++)
        trk_packer_add_word(packer, (struct trk_fed_word){good.fed_id, words[i]});
}

/* A second section, with a module that does not exist and a value that is not finite. */
static bool add_bad_records(enum trk_event_format format, struct trk_buffer *body)
{
    static const struct trk_digi_record digis[] = {{.module = TRK_MAX_MODULES, .charge_electrons = 1e4F},
                                                   {.u = TRK_MAX_PIXELS_PER_AXIS, .charge_electrons = 1e4F},
                                                   {.charge_electrons = NAN}};
    static const struct trk_space_point_record points[] = {{UINT32_MAX - 1, TRK_MAX_MODULES, 1, 1, 1},
                                                           {UINT32_MAX - 2, 0, NAN, 1, 1}};
    if (format == TRK_FORMAT_DIGIS)
        return trk_buffer_append_section(body, TRK_SECTION_DIGIS, sizeof *digis, TRK_COUNT_OF(digis), digis);
    return trk_buffer_append_section(body, TRK_SECTION_SPACE_POINTS, sizeof *points, TRK_COUNT_OF(points),
                                     points);
}

bool trk_pixel_warm_up_event(const struct trk_conditions *conditions, uint32_t seed, struct trk_buffer *body,
                             struct trk_error *error)
{
    static const enum trk_event_format formats[] = {TRK_FORMAT_POINTS, TRK_FORMAT_FED, TRK_FORMAT_DIGIS};
    enum trk_event_format format = formats[seed % TRK_COUNT_OF(formats)];
    format = format == TRK_FORMAT_FED && !conditions->has_feds ? TRK_FORMAT_DIGIS : format;
    struct trk_digitizer *digitizer = trk_digitizer_create(conditions);
    if (!digitizer)
        return trk_fail(error, "no memory for the warm-up event");
    trk_digitizer_set_format(digitizer, format);
    struct trk_random random = trk_random_start(seed, 0);
    const double max_eta = trk_covered_eta(trk_digitizer_propagator(digitizer));
    for (int i = 0; i < VERTICES; i++)
        add_vertex(digitizer, &conditions->beam,
                   conditions->beam.sigma_z_cm * (0.75 * (i + trk_random_unit(&random) / 2) - 1.25), max_eta,
                   &random);
    if (format == TRK_FORMAT_FED)
        add_faults(trk_digitizer_packer(digitizer), &random);
    const bool ok = trk_digitizer_read_out(digitizer, seed, &random, body, error) &&
                    (format == TRK_FORMAT_FED || add_bad_records(format, body) ||
                     trk_fail(error, "no memory for the warm-up event"));
    trk_digitizer_destroy(digitizer);
    return ok;
}
