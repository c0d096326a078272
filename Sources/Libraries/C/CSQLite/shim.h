#include <sqlite3.h>

// Swift cannot import a macro that casts.
static inline sqlite3_destructor_type sqlite_copy_at_once(void) { return SQLITE_TRANSIENT; }
