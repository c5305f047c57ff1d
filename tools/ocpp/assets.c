#include "tools/ocpp/assets.h"

#include "base/bytes.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n"                                \
            ".incbin \"tools/ocpp/web/" file "\"\n.byte 0\n.popsection\n");                        \
    extern const char(name)[]

EMBED(history_page_html, "index.html");
EMBED(history_page_css, "page.css");
EMBED(history_page_js, "page.js");

static const struct asset assets[] = {
    {"/", "text/html; charset=utf-8", history_page_html},
    {"/page.css", "text/css; charset=utf-8", history_page_css},
    {"/page.js", "text/javascript; charset=utf-8", history_page_js},
};

const struct asset *asset_find(const char *path) {
    for (size_t i = 0; i < ARRAY_LENGTH(assets); i++) {
        if (strcmp(path, assets[i].path) == 0) {
            return &assets[i];
        }
    }
    return NULL;
}
