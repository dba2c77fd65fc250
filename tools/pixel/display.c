/* Draws hits, tracks and vertices as SVG, across the beam and along it. */
#include <inttypes.h>
#include <math.h>

#include "reco/pixel/detector/parameters.h"
#include "tools/files/results.h"
#include "tools/pixel/pixel_tools.h"
#include "tools/pixel/view.h"
#include "trackd/pixel.h"

#define HIT_COLOUR "#303840"
#define VERTEX_COLOUR "#009e73"
#define MODULE_COLOUR "#d5dae0"

enum {
    WIDTH = 1240,
    HEIGHT = 560,
    TRACK_SEGMENTS = 6,
};

/* In the order in which they are drawn. */
enum track_kind {
    UNATTACHED,
    PILE_UP,
    PRIMARY,
    TRACK_KINDS
};

static const struct {
    const char *label, *colour;
    double width, opacity;
} track_styles[TRACK_KINDS] = {
    [UNATTACHED] = {"no vertex", TRK_SVG_GREY, 0.7, 0.7},
    [PILE_UP] = {"other vertices", "#0072b2", 0.7, 0.55},
    [PRIMARY] = {"primary vertex", "#d55e00", 1.2, 0.9},
};

struct scene {
    const struct trk_conditions *conditions;
    const struct trk_pixel_parameters *params;
    struct trk_section hits, tracks, layers, vertices;
};

static void draw_hits(FILE *file, const struct trk_view *view, const struct scene *scene)
{
    struct trk_hit hit;
    (void)fputs("<path class='hits' stroke='" HIT_COLOUR "' stroke-width='1.5' stroke-linecap='round' d='",
                file);
    for (uint64_t i = 0; trk_section_read(&scene->hits, i, &hit, sizeof hit); i++)
        if (!view->along_beam || hypotf(hit.x_cm, hit.y_cm) < view->high_cm[1]) {
            trk_view_put_point(file, view, 'M', (const double[]){hit.x_cm, hit.y_cm, hit.z_cm});
            (void)fputs("h.1", file);
        }
    (void)fputs("'/>\n", file);
}

/* How far from the beam the track meets its outermost layer. Results of version 0.1 name no layers. */
static double reach_of(const struct scene *scene, const struct trk_track *track, uint64_t index)
{
    struct trk_track_layers crossed = {(UINT64_C(1) << (track->hit_count & 7)) - 1};
    trk_section_read(&scene->layers, index, &crossed, sizeof crossed);
    double reach_cm = 0;
    for (uint32_t layer = 0; layer < scene->conditions->layer_count; layer++)
        if (crossed.layers >> layer & 1)
            reach_cm = fmax(reach_cm, scene->conditions->layers[layer].is_barrel
                                          ? trk_layer_r_cm(scene->params, layer)
                                          : fminf((trk_layer_z_cm(scene->params, layer) - track->zip_cm) /
                                                      track->cot_theta,
                                                  scene->params->layer_bounds[layer].max_r_cm));
    return reach_cm;
}

/* The fitted helix, from its closest approach to the beam. */
static void put_helix(FILE *file, const struct trk_view *view, const struct trk_track *track, double reach_cm,
                      double gev_per_cm)
{
    const double phi_rad = track->phi_rad;
    const double start_x_cm = track->tip_cm * sin(phi_rad);
    const double start_y_cm = -track->tip_cm * cos(phi_rad);
    const double curvature = (double)track->q_over_pt_per_gev * gev_per_cm;

    for (int i = 0; i <= TRACK_SEGMENTS; i++) {
        const double chord_cm = reach_cm * i / TRACK_SEGMENTS;
        const double half_turn_rad = asin(fmax(fmin(chord_cm * curvature / 2, 1), -1));
        const double arc_cm = half_turn_rad == 0 ? chord_cm : 2 * half_turn_rad / curvature;
        const double at_cm[3] = {start_x_cm + chord_cm * cos(phi_rad - half_turn_rad),
                                 start_y_cm + chord_cm * sin(phi_rad - half_turn_rad),
                                 track->zip_cm + arc_cm * track->cot_theta};
        trk_view_put_point(file, view, i == 0 ? 'M' : 'L', at_cm);
    }
}

static enum track_kind kind_of(const struct trk_track *track)
{
    if (track->vertex < 0)
        return UNATTACHED;
    return track->vertex == 0 ? PRIMARY : PILE_UP;
}

static void draw_tracks(FILE *file, const struct trk_view *view, const struct scene *scene,
                        enum track_kind kind)
{
    struct trk_track track;

    (void)fprintf(file, "<path class='tracks' fill='none' stroke='%s' stroke-width='%g' opacity='%g' d='",
                  track_styles[kind].colour, track_styles[kind].width, track_styles[kind].opacity);
    for (uint64_t i = 0; trk_section_read(&scene->tracks, i, &track, sizeof track); i++)
        if (kind_of(&track) == kind)
            put_helix(file, view, &track, reach_of(scene, &track, i), trk_gev_per_cm(scene->conditions));
    (void)fputs("'/>\n", file);
}

static void draw_vertices(FILE *file, const struct trk_view *view, const struct scene *scene)
{
    struct trk_vertex vertex;
    for (uint64_t i = 0; view->along_beam && trk_section_read(&scene->vertices, i, &vertex, sizeof vertex);
         i++)
        (void)fprintf(file,
                      "<circle class='vertex' cx='%.1f' cy='%.1f' r='3' fill='" VERTEX_COLOUR
                      "' stroke='white' stroke-width='0.6'><title>z = %.4f cm, %u tracks</title></circle>\n",
                      trk_view_x(view, (const double[]){0, 0, vertex.z_cm}),
                      trk_view_y(view, (const double[3]){0}), vertex.z_cm, vertex.track_count);
}

static void draw_view(FILE *file, const struct trk_view *view, size_t index, const struct scene *scene)
{
    (void)fprintf(file,
                  "<clipPath id='view%zu'><rect x='%d' y='%d' width='%d' height='%d'/></clipPath>\n"
                  "<g clip-path='url(#view%zu)'>\n",
                  index, view->left, view->top, view->width, view->height + 4, index);
    for (uint32_t layer = 0; layer < scene->conditions->layer_count; layer++)
        trk_view_draw_layer(file, view, scene->conditions, layer, MODULE_COLOUR);
    for (enum track_kind kind = 0; kind < TRACK_KINDS; kind++)
        draw_tracks(file, view, scene, kind);
    draw_hits(file, view, scene);
    draw_vertices(file, view, scene);
    (void)fputs("</g>\n", file);
    trk_view_draw_axes(file, view);
}

static void draw_legend(FILE *file, int x)
{
    for (int kind = TRACK_KINDS - 1; kind >= 0; kind--, x += 150)
        (void)fprintf(file,
                      "<path d='M%d 28h22' stroke='%s' stroke-width='2'/><text x='%d' y='32'>%s</text>\n", x,
                      track_styles[kind].colour, x + 28, track_styles[kind].label);
    (void)fprintf(file,
                  "<circle cx='%d' cy='28' r='2' fill='" HIT_COLOUR "'/><text x='%d' y='32'>hit</text>\n", x,
                  x + 9);
    (void)fprintf(
        file, "<circle cx='%d' cy='28' r='3' fill='" VERTEX_COLOUR "'/><text x='%d' y='32'>vertex</text>\n",
        x + 70, x + 79);
}

void trk_pixel_draw(FILE *file, const void *parameters, uint64_t event_number,
                    const struct trk_bytes *products)
{
    const struct trk_conditions *conditions = &((const struct trk_pixel_parameters *)parameters)->conditions;
    const double collisions_cm = fmax(3 * conditions->beam.sigma_z_cm, 1);
    const double first_layer_cm = fmax(1.3 * trk_detector_extent(conditions).min_r_cm, 0.1);
    const struct trk_view views[] = {
        trk_view_across_beam(conditions, 56, 50, 460),
        trk_view_along_beam(conditions, 586, 50, 634, 270),
        {true, 586, 370, 634, 140, {-collisions_cm, -first_layer_cm / 12}, {collisions_cm, first_layer_cm}},
    };
    const struct scene scene = {conditions,
                                parameters,
                                trk_section_or_empty(products[1], TRK_SECTION_HITS),
                                trk_section_or_empty(products[0], TRK_SECTION_TRACKS),
                                trk_section_or_empty(products[0], TRK_SECTION_TRACK_LAYERS),
                                trk_section_or_empty(products[0], TRK_SECTION_VERTICES)};
    const uint16_t status = trk_result_of(products[0]).status;
    trk_svg_begin(file, WIDTH, HEIGHT);
    (void)fprintf(file,
                  "<text x='%d' y='32' font-size='15'>Event %" PRIu64 ": %" PRIu64 " hits, %" PRIu64
                  " tracks, %" PRIu64 " vertices%s%s</text>\n",
                  views[0].left, event_number, scene.hits.record_count, scene.tracks.record_count,
                  scene.vertices.record_count, status ? "; " : "", status ? trk_status_name(status) : "");
    draw_legend(file, views[1].left);
    for (size_t i = 0; i < TRK_COUNT_OF(views); i++)
        draw_view(file, &views[i], i, &scene);
    (void)fputs("</svg>\n", file);
}
