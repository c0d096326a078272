#include <curl/curl.h>

// Swift cannot call variadic functions, so each argument type gets a function of its own.
static inline void curl_set_long(CURL *easy, CURLoption option, long value) { curl_easy_setopt(easy, option, value); }
static inline void curl_set_text(CURL *easy, CURLoption option, const char *value) {
    curl_easy_setopt(easy, option, value);
}
static inline void curl_set_pointer(CURL *easy, CURLoption option, void *value) {
    curl_easy_setopt(easy, option, value);
}
static inline void curl_set_writer(CURL *easy, curl_write_callback write, void *context) {
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, write);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, context);
}
static inline void curl_set_lookup_hooks(CURL *easy, curl_resolver_start_callback begin, curl_sockopt_callback end,
                                         void *context) {
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, begin);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, context);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, end);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTDATA, context);
}
static inline long curl_status(CURL *easy) {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}
static inline curl_off_t curl_retry_after(CURL *easy) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    return seconds;
}
static inline const char *curl_get_text(CURL *easy, CURLINFO info) {
    char *text = NULL;
    curl_easy_getinfo(easy, info, &text);
    return text;
}
static inline void curl_multi_watch(CURLM *multi, curl_socket_callback socket, curl_multi_timer_callback timer,
                                    void *context, long connections) {
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, context);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, context);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, connections);
}
