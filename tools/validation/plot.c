#include "tools/validation/plot.h"

#include <math.h>

#include "reco/base/portable.h"

/* In pixels. A panel is its frame and the margins around it. */
enum {
    FRAME_WIDTH = 380,
    FRAME_HEIGHT = 130,
    LEFT_MARGIN = 50,
    TOP_MARGIN = 30,
    PANEL_WIDTH = 450,
    PANEL_HEIGHT = 200
};

/* One row of the picture: a rate, or else the widths of `residual_count` residuals. */
static const struct quantity {
    const char *title;
    double scale;
    enum trk_rate rate;
    enum trk_residual first_residual;
    int residual_count;
} quantities[] = {
    {"Efficiency (%)", 100, .rate = TRK_EFFICIENCY},
    {"Fakes (%)", 100, .rate = TRK_FAKE_RATE},
    {"Duplicates (%)", 100, .rate = TRK_DUPLICATE_RATE},
    {"pT resolution (%)", 100, .first_residual = TRK_RESIDUAL_PT_RELATIVE, 1},
    {"tip resolution (µm)", 1, .first_residual = TRK_RESIDUAL_TIP_UM, 1},
    {"zip resolution (µm)", 1, .first_residual = TRK_RESIDUAL_ZIP_UM, 1},
    {"Pull widths", 1, .first_residual = TRK_PULL_QOVERPT, TRK_PULLS},
};

static const char *const pull_names[TRK_PULLS] = {"q/pT", "φ", "cot θ", "tip", "zip"};
static const char *const colours[TRK_PULLS] = {"#0072b2", "#009e73", "#d55e00", "#cc79a7", "#555555"};

struct point {
    double value, error;
};

static struct point measure(struct trk_scores *scores, const struct quantity *quantity, int curve,
                            enum trk_score_axis axis, int bin)
{
    if (quantity->residual_count > 0)
        return (struct point){
            quantity->scale * trk_scores_binned_width(scores, quantity->first_residual + curve, axis, bin),
            0};
    const struct trk_ratio ratio = scores->binned[quantity->rate][axis][bin];
    const double rate = trk_ratio_value(ratio);
    return (struct point){quantity->scale * rate,
                          quantity->scale * sqrt(rate * (1 - rate) / (double)ratio.total)};
}

static double x_of(const struct trk_scores *scores, enum trk_score_axis axis, double value)
{
    const double low = trk_score_bin_edge(scores, axis, 0),
                 high = trk_score_bin_edge(scores, axis, TRK_SCORE_BINS);
    return FRAME_WIDTH *
           (axis == TRK_AXIS_PT ? log(value / low) / log(high / low) : (value - low) / (high - low));
}

/* A round step that reaches `highest` in five steps or fewer. */
static double grid_step(double highest)
{
    const double decade = pow(10, floor(log10(highest / 5)));
    static const int factors[] = {1, 2, 5};
    for (size_t i = 0; i < TRK_COUNT_OF(factors); i++)
        if (5 * factors[i] * decade >= highest)
            return factors[i] * decade;
    return 10 * decade;
}

/* Returns the value at the top of the frame. */
static double draw_axes(FILE *file, const struct trk_scores *scores, enum trk_score_axis axis, double highest)
{
    const double eta_step = floor(2 * trk_score_bin_edge(scores, TRK_AXIS_ETA, TRK_SCORE_BINS)) / 4;
    const double tick = eta_step > 1 ? floor(eta_step) : eta_step;
    const double ticks[TRK_AXES][5] = {{0.5, 1, 3, 10, 100}, {-2 * tick, -tick, 0, tick, 2 * tick}};
    for (size_t i = 0; i < TRK_COUNT_OF(ticks[axis]); i++) {
        const double x = x_of(scores, axis, ticks[axis][i]);
        (void)fprintf(file, "<path d='M%.1f 0v%d' stroke='#ddd'/>", x, FRAME_HEIGHT);
        (void)fprintf(file, "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x, FRAME_HEIGHT + 15,
                      ticks[axis][i]);
    }
    (void)fprintf(file, "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", FRAME_WIDTH, FRAME_HEIGHT + 30,
                  axis == TRK_AXIS_PT ? "pT (GeV)" : "η, for pT above 0.9 GeV");
    const double step = grid_step(highest);
    const int steps = (int)ceil(highest / step);
    for (int i = 0; i <= steps; i++) {
        const double y = FRAME_HEIGHT * (1 - (double)i / steps);
        (void)fprintf(file, "<path d='M0 %.1fh%d' stroke='#ddd'/>", y, FRAME_WIDTH);
        (void)fprintf(file, "<text x='-6' y='%.1f' text-anchor='end'>%g</text>\n", y + 4, i * step);
    }
    return steps * step;
}

/* A point is a line across its bin, with its error as a bar. */
static void draw_curve(FILE *file, const struct trk_scores *scores, const struct point *points,
                       enum trk_score_axis axis, double top, const char *colour)
{
    (void)fprintf(file, "<path stroke='%s' stroke-width='1.5' d='", colour);
    for (int bin = 0; bin < TRK_SCORE_BINS; bin++) {
        if (!isfinite(points[bin].value))
            continue;
        const double left = x_of(scores, axis, trk_score_bin_edge(scores, axis, bin));
        const double right = x_of(scores, axis, trk_score_bin_edge(scores, axis, bin + 1));
        const double y = FRAME_HEIGHT * (1 - points[bin].value / top),
                     bar = FRAME_HEIGHT * points[bin].error / top;
        (void)fprintf(file, "M%.1f %.1fH%.1f", left, y, right);
        if (bar > 0)
            (void)fprintf(file, "M%.1f %.1fv%.1f", (left + right) / 2, y - bar, 2 * bar);
    }
    (void)fputs("'/>\n", file);
}

static void draw_panel(FILE *file, struct trk_scores *scores, const struct quantity *quantity,
                       enum trk_score_axis axis)
{
    const int curves = quantity->residual_count > 0 ? quantity->residual_count : 1;
    struct point points[TRK_PULLS][TRK_SCORE_BINS];
    double highest = 0.01; /* gives an empty panel a scale */
    for (int curve = 0; curve < curves; curve++)
        for (int bin = 0; bin < TRK_SCORE_BINS; bin++) {
            const struct point point = points[curve][bin] = measure(scores, quantity, curve, axis, bin);
            if (isfinite(point.value))
                highest = fmax(highest, point.value + point.error);
        }
    const double top = draw_axes(file, scores, axis, highest);
    (void)fprintf(file, "<text y='-8' font-weight='bold'>%s</text>\n", quantity->title);
    for (int curve = 0; curve < curves; curve++) {
        draw_curve(file, scores, points[curve], axis, top, colours[curve]);
        if (curves > 1)
            (void)fprintf(file, "<text x='%d' y='-8' text-anchor='end' fill='%s'>%s</text>\n",
                          FRAME_WIDTH - 45 * (curves - 1 - curve), colours[curve], pull_names[curve]);
    }
}

void trk_plot_scores(FILE *file, struct trk_scores *scores)
{
    const int rows = TRK_COUNT_OF(quantities), width = TRK_AXES * PANEL_WIDTH, height = rows * PANEL_HEIGHT;
    (void)fprintf(
        file,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
        "font-family='sans-serif' font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
        width, height, width, height);
    for (int row = 0; row < rows; row++)
        for (int axis = 0; axis < TRK_AXES; axis++) {
            (void)fprintf(file, "<g transform='translate(%d %d)'>\n", axis * PANEL_WIDTH + LEFT_MARGIN,
                          row * PANEL_HEIGHT + TOP_MARGIN);
            draw_panel(file, scores, &quantities[row], axis);
            (void)fputs("</g>\n", file);
        }
    (void)fputs("</svg>\n", file);
}
