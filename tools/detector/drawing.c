/* Draws a detector's modules as SVG, across the beam and along it. */
#include "tools/detector/detector.h"
#include "tools/pixel/view.h"

enum {
    WIDTH = 1240,
    HEIGHT = 500,
    MAX_ETA = 4,
};

static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b"};

static void put_text(FILE *file, const char *text)
{
    for (; *text; text++)
        if (*text == '<' || *text == '>' || *text == '&')
            (void)fprintf(file, "&#%d;", *text);
        else
            (void)fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
}

static void draw_eta_lines(FILE *file, const struct trk_view *view)
{
    for (int eta = -MAX_ETA; eta <= MAX_ETA; eta++) {
        const double slope = sinh(eta);
        const double end_cm = eta < 0 ? view->low_cm[0] : view->high_cm[0];
        const double r_cm = eta == 0 ? view->high_cm[1] : fmin(view->high_cm[1], end_cm / slope);
        const double at_cm[3] = {r_cm, 0, r_cm * slope};
        (void)fputs("<path stroke='#dfe3e8' d='", file);
        trk_view_put_point(file, view, 'M', (const double[3]){0});
        trk_view_put_point(file, view, 'L', at_cm);
        (void)fputs("'/>\n", file);
        if (eta > 0)
            (void)fprintf(file, "<text x='%.1f' y='%.1f' fill='" TRK_SVG_GREY "'>&#951; = %d</text>\n",
                          trk_view_x(view, at_cm) + 3, trk_view_y(view, at_cm) - 3, eta);
    }
}

/* Above the middle of a barrel, or upwards from a disk's outer edge. */
static void label_layer(FILE *file, const struct trk_view *view, const struct trk_conditions *conditions,
                        uint32_t layer, const char *colour)
{
    struct trk_rz_extent extent = TRK_NO_EXTENT;
    for (uint32_t m = 0; m < conditions->module_count; m++)
        if (conditions->modules[m].layer == layer)
            trk_extend_to_module(&extent, &conditions->modules[m]);
    const double at_cm[3] = {extent.max_r_cm, 0,
                             (extent.min_z_cm + extent.max_z_cm) / 2 - conditions->beam.position_cm[2]};
    (void)fprintf(file, "<text transform='translate(%.1f %.1f)%s font-size='10' fill='%s'>",
                  trk_view_x(view, at_cm), trk_view_y(view, at_cm) - 3,
                  conditions->layers[layer].is_barrel ? "' text-anchor='middle'" : " rotate(-90)' y='3'",
                  colour);
    put_text(file, conditions->layers[layer].name);
    (void)fputs("</text>\n", file);
}

void trk_draw_detector(FILE *file, const struct trk_conditions *conditions)
{
    const struct trk_view across = trk_view_across_beam(conditions, 56, 50, 400);
    struct trk_view along = trk_view_along_beam(conditions, 526, 50, 670, 400);
    along.high_cm[1] *= 1.08; /* room for the labels */
    trk_svg_begin(file, WIDTH, HEIGHT);
    (void)fprintf(file, "<text x='%d' y='28' font-size='15'>", across.left);
    put_text(file, conditions->name);
    (void)fprintf(file, ": %u layers, %u modules, %g T</text>\n", conditions->layer_count,
                  conditions->module_count, conditions->field_tesla);
    draw_eta_lines(file, &along);
    for (uint32_t layer = 0; layer < conditions->layer_count; layer++) {
        const char *colour = colours[layer % TRK_COUNT_OF(colours)];
        trk_view_draw_layer(file, &across, conditions, layer, colour);
        trk_view_draw_layer(file, &along, conditions, layer, colour);
        label_layer(file, &along, conditions, layer, colour);
    }
    trk_view_draw_axes(file, &across);
    trk_view_draw_axes(file, &along);
    (void)fputs("</svg>\n", file);
}
