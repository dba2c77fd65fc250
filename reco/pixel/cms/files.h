/* What the readers of the conditions files and the ideal detector share. */
#pragma once

#include "reco/pixel/cms/conditions.h"
#include "trackd/codec.h"

/* Each takes the whole of one file, and leaves it to the caller to name the file in the error. The geometry
 * comes before the cabling, and all start from trk_start_cms_conditions. */
bool trk_parse_geometry(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error);
bool trk_parse_beam_spot(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error);
bool trk_parse_fed_list(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error);
bool trk_parse_cabling(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error);
bool trk_parse_gains(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error);

/* The caller has checked the file's size. */
uint32_t trk_file_u32(struct trk_bytes file, size_t offset);
void trk_file_floats(struct trk_bytes file, size_t offset, float *values, size_t count);

bool trk_check_file_size(struct trk_bytes file, uint64_t expected_bytes, struct trk_error *error);
/* False for NaN too. */
bool trk_check_range(const char *what, const float *values, size_t count, float low, float high,
                     struct trk_error *error);

/* Zeroes the conditions, then sets the layers, sensors and field, which are the same in every Phase-1 folder.
 */
void trk_start_cms_conditions(struct trk_conditions *conditions);

/* The ROC at `place` (0 to 15) of a module whose geometry is known, but for its module_in_fed. */
struct trk_roc trk_roc_at(const struct trk_conditions *conditions, uint32_t module, uint32_t place);
/* Lists the modules of a FED whose ROCs are all set; false if it has too many. */
bool trk_list_fed_modules(struct trk_fed *fed);

/* The first module of each layer, then TRK_CMS_MODULES. */
extern const uint32_t trk_first_module_of_layer[TRK_CMS_LAYERS + 1];
