#include "protocol/consistency.h"

const char *consistency_name(enum consistency consistency) {
    static const char *const names[CONSISTENCY_COUNT] = {
        "ANY",          "ONE",         "TWO",    "THREE",        "QUORUM",    "ALL",
        "LOCAL_QUORUM", "EACH_QUORUM", "SERIAL", "LOCAL_SERIAL", "LOCAL_ONE", "NODE_LOCAL",
    };
    return names[consistency];
}
