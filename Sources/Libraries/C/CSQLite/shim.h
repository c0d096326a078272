#include <sqlite3.h>

// Swift cannot import a macro that casts.
static inline sqlite3_destructor_type sqlite_copy_at_once(void) { return SQLITE_TRANSIENT; }

// Swift cannot call a variadic function.
static inline int sqlite_stop_counting_memory(void) { return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }
