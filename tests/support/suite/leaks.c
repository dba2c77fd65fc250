/* Criterion's runner leaks a few bytes when tests with different timeouts run at once. The tests themselves
 * run in workers, which are still checked. */
#include <errno.h>
#include <string.h>

int __lsan_is_turned_off(void); // NOLINT: LeakSanitizer fixes the name

int __lsan_is_turned_off(void) // NOLINT
{
    return strcmp(program_invocation_short_name, "boxfort-worker") != 0;
}
