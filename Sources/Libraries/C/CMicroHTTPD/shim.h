// Without this, some releases of the library present their constants as Swift enums, and others do not.
#define enum_extensibility(openness) unused
#define flag_enum unused

#include <microhttpd.h>

// Swift cannot call a variadic function, nor import a macro that casts.
static inline struct MHD_Daemon *mhd_start(unsigned int flags, MHD_AccessHandlerCallback handler, void *context,
                                           struct MHD_OptionItem *options, MHD_RequestCompletedCallback completed,
                                           size_t (*unescape)(void *, struct MHD_Connection *, char *)) {
    return MHD_start_daemon(flags, 0, NULL, NULL, handler, context, MHD_OPTION_ARRAY, options,
                            MHD_OPTION_NOTIFY_COMPLETED, completed, context, MHD_OPTION_UNESCAPE_CALLBACK, unescape,
                            NULL, MHD_OPTION_END);
}
static const ssize_t mhd_end_of_stream = MHD_CONTENT_READER_END_OF_STREAM;
