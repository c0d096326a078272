// The Linux calls that Swift's Glibc module leaves out.
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

extern int syncfs(int descriptor);
extern void *memmem(const void *haystack, size_t haystack_size, const void *needle, size_t needle_size);
extern char **environ;

static inline char **linux_environment(void) { return environ; }

static inline void linux_name_thread(const char *name) { prctl(PR_SET_NAME, name); }
