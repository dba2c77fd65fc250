/* The layers that a track crosses without a hit. Their material scatters it, and each that is alive there is
 * a hole in the track. The track is taken as the line through its first and last hits, in z and in phi. */
#pragma once

#include "reco/pixel/detector/coverage.h"
#include "reco/pixel/event/tracks.h"

/* Every field is 32 bits wide. */
struct trk_path {
    float inner_radiation_lengths;  /* before the first hit, with the beam pipe */
    float inner_radius_cm;          /* the root mean square over that material */
    float middle_radiation_lengths; /* between the hits, beyond that of their own modules */
    float innermost_hits;           /* 1 with a hit in the innermost layer, else 0 */
    float barrel_hits;
    float holes[3]; /* before, between and after the hits */
};

/* z = z0 + slope r */
struct trk_rz_line {
    float z0_cm, slope;
};

TRK_INLINE struct trk_rz_line trk_rz_line_through(struct trk_space_point first, struct trk_space_point last)
{
    const float slope = (last.z_cm - first.z_cm) / (last.r_cm - first.r_cm);
    const struct trk_rz_line line = {first.z_cm - slope * first.r_cm, slope};
    return line;
}

/* A bit for each layer whose two ends lie on either side of the line. */
TRK_INLINE uint64_t trk_layers_crossed(const struct trk_pixel_parameters *params, struct trk_rz_line line)
{
    uint64_t crossed = 0;
    for (uint32_t layer = params->conditions.layer_count; layer-- > 0;) {
        const struct trk_rz_bounds ends = params->layer_ends[layer];
        crossed = 2 * crossed + ((ends.min_z_cm - line.z0_cm - line.slope * ends.min_r_cm) *
                                     (ends.max_z_cm - line.z0_cm - line.slope * ends.max_r_cm) <
                                 0);
    }
    return crossed;
}

TRK_INLINE bool trk_is_alive_at(const struct trk_event_view *view, uint32_t layer, float along_cm,
                                int32_t phi_units)
{
    const struct trk_pixel_parameters *params = view->params;
    const uint32_t cell = trk_coverage_cell(params, layer, along_cm, phi_units);
    return params->covered[layer][cell / 32] >> cell % 32 & 1U &&
           (view->state->noisy_hits == 0 || !trk_module_is_noisy(view, params->coverage[layer][cell]));
}

TRK_INLINE struct trk_path trk_path_of(const struct trk_event_view *view, uint32_t first_hit,
                                       uint32_t last_hit, uint64_t layers_hit)
{
    const float edge_cm = 0.8F; /* nearer to a layer's end, the track may have passed it */
    const struct trk_pixel_parameters *params = view->params;
    const struct trk_space_point first = view->space_points[first_hit], last = view->space_points[last_hit];
    const struct trk_rz_line line = trk_rz_line_through(first, last);
    const float phi_units_per_cm =
        (float)(int16_t)(last.phi_units - first.phi_units) / (last.r_cm - first.r_cm);
    struct trk_path path = {params->settings.fit.beam_pipe_radiation_lengths,
                            0,
                            0,
                            (layers_hit & params->innermost_layers) != 0 ? 1.0F : 0,
                            (float)trk_count_bits(layers_hit & params->barrel_layers),
                            {0, 0, 0}};
    float moment_cm2 = path.inner_radiation_lengths * trk_square(params->beam_pipe_radius_cm);
    for (uint64_t missed = trk_layers_crossed(params, line) & ~layers_hit; missed != 0;
         missed &= missed - 1) {
        const uint32_t layer = trk_lowest_bit(missed);
        const struct trk_rz_bounds ends = params->layer_ends[layer];
        const bool is_barrel = params->conditions.layers[layer].is_barrel;
        const float r_cm = is_barrel ? ends.min_r_cm : (ends.min_z_cm - line.z0_cm) / line.slope;
        const float along_cm = is_barrel ? line.z0_cm + line.slope * r_cm : r_cm;
        const bool before = r_cm < first.r_cm, after = last.r_cm < r_cm;

        /* The fit counts inner material as a barrel's, and a disk is thinner than that by the slope. */
        const float material = params->layer_cuts[layer].radiation_lengths;
        const float inner_material = before ? material / (is_barrel ? 1 : fabsf(line.slope)) : 0;
        path.inner_radiation_lengths += inner_material;
        moment_cm2 += inner_material * r_cm * r_cm;
        path.middle_radiation_lengths += (before | after) ? 0 : material;

        const float turn_units =
            trk_clamp(phi_units_per_cm * (r_cm - first.r_cm), -TRK_PHI_UNITS, TRK_PHI_UNITS);
        const bool is_hole = along_cm > (is_barrel ? ends.min_z_cm : ends.min_r_cm) + edge_cm &&
                             along_cm < (is_barrel ? ends.max_z_cm : ends.max_r_cm) - edge_cm &&
                             trk_is_alive_at(view, layer, along_cm, first.phi_units + (int32_t)turn_units);
        path.holes[0] += (float)(is_hole & before);
        path.holes[1] += (float)(is_hole & !before & !after);
        path.holes[2] += (float)(is_hole & after);
    }
    path.inner_radius_cm = sqrtf(moment_cm2 / path.inner_radiation_lengths);
    return path;
}
