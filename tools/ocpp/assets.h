/* The files of tools/ocpp/web/, which are built into the program. */
#ifndef TOOLS_OCPP_ASSETS_H
#define TOOLS_OCPP_ASSETS_H

struct asset {
    const char *path;
    const char *content_type;
    const char *text;
};

/* NULL if the path has none. */
const struct asset *asset_find(const char *path);

#endif
