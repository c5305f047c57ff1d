#include "tools/ocpp/assets.h"

#include "base/bytes.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n"                                \
            ".incbin \"tools/ocpp/web/" file "\"\n.byte 0\n.popsection\n");                        \
    extern const char(name)[]

EMBED(history_page_html, "index.html");
EMBED(history_page_css, "page.css");
EMBED(history_page_js, "page.js");
EMBED(history_api_js, "api.js");
EMBED(history_visit_js, "visit.js");
EMBED(history_dom_js, "dom.js");
EMBED(history_format_js, "format.js");
EMBED(history_parts_js, "parts.js");
EMBED(history_fleet_js, "fleet.js");
EMBED(history_station_js, "station.js");
EMBED(history_commands_js, "commands.js");
EMBED(history_charge_js, "charge.js");
EMBED(history_chart_js, "chart.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct asset assets[] = {
    {"/", "text/html; charset=utf-8", history_page_html},
    {"/page.css", "text/css; charset=utf-8", history_page_css},
    {"/page.js", SCRIPT, history_page_js},
    {"/api.js", SCRIPT, history_api_js},
    {"/visit.js", SCRIPT, history_visit_js},
    {"/dom.js", SCRIPT, history_dom_js},
    {"/format.js", SCRIPT, history_format_js},
    {"/parts.js", SCRIPT, history_parts_js},
    {"/fleet.js", SCRIPT, history_fleet_js},
    {"/station.js", SCRIPT, history_station_js},
    {"/commands.js", SCRIPT, history_commands_js},
    {"/charge.js", SCRIPT, history_charge_js},
    {"/chart.js", SCRIPT, history_chart_js},
};

const struct asset *asset_find(const char *path) {
    for (size_t i = 0; i < ARRAY_LENGTH(assets); i++) {
        if (strcmp(path, assets[i].path) == 0) {
            return &assets[i];
        }
    }
    return NULL;
}
