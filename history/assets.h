/* The files of history/web/, which are built into the program. */
#ifndef HISTORY_ASSETS_H
#define HISTORY_ASSETS_H

struct asset {
    const char *path;
    const char *content_type;
    const char *text;
};

/* NULL if the path has none. */
const struct asset *asset_find(const char *path);

#endif
