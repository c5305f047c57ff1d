/* A made-up fleet of the last three days, with charges and some trouble, to try the history on. */
#ifndef TOOLS_OCPP_DEMO_H
#define TOOLS_OCPP_DEMO_H

#include "tools/ocpp/importer.h"

/* STATUS_INVALID if the history has a station that is not the demo's. */
enum status demo_check_store(struct history_store *store, struct error *error);

/* What a station does depends on the time alone, so a later run adds what has happened since. */
enum status demo_import(struct importer *importer, struct error *error);

#endif
