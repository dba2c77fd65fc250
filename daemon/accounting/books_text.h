/* Books in words, for the log, `trackctl status` and `trackctl tail`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "trackd/books.h"

/* "messages 12 = 10 passed + 2 malformed", with "+ N in flight" if the level is not settled. */
void trk_print_balance(FILE *file, const struct trk_full_books *books, enum trk_level level);
/* One line, without its end: the section, how it closed, the three balances, and whatever else is not zero.
 */
void trk_print_summary(FILE *file, uint32_t run, uint32_t lumi_section,
                       const struct trk_full_summary *summary);
/* A new object with the counts, which the caller owns. */
json_t *trk_summary_json(const struct trk_full_summary *summary);
