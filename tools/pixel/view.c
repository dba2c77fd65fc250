#include "tools/pixel/view.h"

#include "reco/pixel/detector/sensor.h"

#define MARGIN 1.08
#define LEAST_TICK_SPACING 40 /* in the picture */

struct trk_view trk_view_across_beam(const struct trk_conditions *conditions, int left, int top, int size)
{
    const float *beam_cm = conditions->beam.position_cm;
    const double r_cm = MARGIN * (trk_detector_extent(conditions).max_r_cm + hypotf(beam_cm[0], beam_cm[1]));
    return (struct trk_view){false, left, top, size, size, {-r_cm, -r_cm}, {r_cm, r_cm}};
}

struct trk_view trk_view_along_beam(const struct trk_conditions *conditions, int left, int top, int width,
                                    int height)
{
    const struct trk_rz_extent extent = trk_detector_extent(conditions);
    const double collisions_cm = fmax(2 * conditions->beam.sigma_z_cm, 1);
    const double low_cm = fmin(extent.min_z_cm - conditions->beam.position_cm[2], -collisions_cm);
    const double high_cm = fmax(extent.max_z_cm - conditions->beam.position_cm[2], collisions_cm);
    const double r_cm = trk_view_across_beam(conditions, 0, 0, 1).high_cm[0];
    return (struct trk_view){true, left, top, width, height, {MARGIN * low_cm, 0}, {MARGIN * high_cm, r_cm}};
}

static double place(const struct trk_view *view, int axis, double cm)
{
    const double share = (cm - view->low_cm[axis]) / (view->high_cm[axis] - view->low_cm[axis]);
    return axis == 0 ? view->left + view->width * share : view->top + view->height * (1 - share);
}

double trk_view_x(const struct trk_view *view, const double at_cm[3])
{
    return place(view, 0, at_cm[view->along_beam ? 2 : 0]);
}

double trk_view_y(const struct trk_view *view, const double at_cm[3])
{
    return place(view, 1, view->along_beam ? hypot(at_cm[0], at_cm[1]) : at_cm[1]);
}

void trk_view_put_point(FILE *file, const struct trk_view *view, char command, const double at_cm[3])
{
    (void)fprintf(file, "%c%.1f %.1f", command, trk_view_x(view, at_cm), trk_view_y(view, at_cm));
}

void trk_view_draw_layer(FILE *file, const struct trk_view *view, const struct trk_conditions *conditions,
                         uint32_t layer, const char *colour)
{
    if (!view->along_beam && !conditions->layers[layer].is_barrel)
        return;
    (void)fprintf(file, "<path class='layer' fill='none' stroke='%s' d='", colour);
    for (const struct trk_module *module = conditions->modules;
         module < conditions->modules + conditions->module_count; module++) {
        if (module->layer != layer)
            continue;
        /* A sensor is seen edge on, as the line along whichever of its axes looks longer. */
        double ends_cm[2][2][3];
        double lengths[2];
        for (int axis = 0; axis < 2; axis++) {
            double(*ends)[3] = ends_cm[axis];
            for (int i = 0; i < 3; i++) {
                const double centre_cm = (double)module->centre_cm[i] - conditions->beam.position_cm[i];
                const double half_cm =
                    (double)trk_half_size_cm(&module->sensor, axis) * module->axes[axis][i];
                ends[0][i] = centre_cm - half_cm;
                ends[1][i] = centre_cm + half_cm;
            }
            const double *a = ends[0], *b = ends[1];
            lengths[axis] = view->along_beam ? hypot(a[2] - b[2], hypot(a[0], a[1]) - hypot(b[0], b[1]))
                                             : hypot(a[0] - b[0], a[1] - b[1]);
        }
        trk_view_put_point(file, view, 'M', ends_cm[lengths[1] > lengths[0]][0]);
        trk_view_put_point(file, view, ' ', ends_cm[lengths[1] > lengths[0]][1]);
    }
    (void)fputs("'/>\n", file);
}

/* One, two or five times a power of ten. */
static double tick_step_cm(const struct trk_view *view, int axis)
{
    const double least_cm =
        LEAST_TICK_SPACING * (view->high_cm[axis] - view->low_cm[axis]) / (axis ? view->height : view->width);
    const double power = pow(10, floor(log10(least_cm)));
    return power * (least_cm <= power ? 1 : least_cm <= 2 * power ? 2 : least_cm <= 5 * power ? 5 : 10);
}

void trk_view_draw_axes(FILE *file, const struct trk_view *view)
{
    const int bottom = view->top + view->height;
    (void)fprintf(file,
                  "<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='" TRK_SVG_GREY "'/>\n",
                  view->left, view->top, view->width, view->height);
    for (int axis = 0; axis < 2; axis++) {
        const double step_cm = tick_step_cm(view, axis);
        for (int tick = (int)ceil(view->low_cm[axis] / step_cm); tick * step_cm <= view->high_cm[axis];
             tick++) {
            const double at = place(view, axis, tick * step_cm);
            if (axis == 0)
                (void)fprintf(file,
                              "<path d='M%.1f %dv4' stroke='" TRK_SVG_GREY
                              "'/><text x='%.1f' y='%d' text-anchor='middle'>",
                              at, bottom, at, bottom + 17);
            else
                (void)fprintf(file,
                              "<path d='M%d %.1fh-4' stroke='" TRK_SVG_GREY
                              "'/><text x='%d' y='%.1f' text-anchor='end'>",
                              view->left, at, view->left - 7, at + 4);
            (void)fprintf(file, "%g</text>\n", tick * step_cm);
        }
    }
    (void)fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>%c (cm)</text>\n",
                  view->left + view->width / 2, bottom + 34, view->along_beam ? 'z' : 'x');
    (void)fprintf(file,
                  "<text transform='translate(%d %d) rotate(-90)' text-anchor='middle'>%c (cm)</text>\n",
                  view->left - 38, view->top + view->height / 2, view->along_beam ? 'r' : 'y');
}

void trk_svg_begin(FILE *file, int width, int height)
{
    (void)fprintf(file,
                  "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
                  "font-family='sans-serif' font-size='13' fill='#20242a'>\n"
                  "<rect width='100%%' height='100%%' fill='white'/>\n",
                  width, height, width, height);
}
