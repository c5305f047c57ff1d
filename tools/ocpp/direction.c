#include "tools/ocpp/direction.h"

#include <ctype.h>

enum {
    WORD_BYTES = 40
};

/* Each word has a space on either side. */
static const char *const words[] = {
    [DIRECTION_IN] = " in inbound incoming received receive receiving receivemessage recv rx < <- "
                     "<< <<< station cp chargepoint charger chargingstation fromstation ",
    [DIRECTION_OUT] = " out outbound outgoing sent send sending sendmessage tx > -> >> >>> backend "
                      "csms centralsystem server tostation ",
    [DIRECTION_CS] = " cs ",
};

enum direction direction_parse(struct bytes word) {
    char key[WORD_BYTES] = " ";
    size_t length = 1;
    for (size_t i = 0; i < word.length && length < sizeof(key) - 2; i++) {
        uint8_t byte = word.data[i];

        /* "ChargePoint>CentralSystem" and "CP -> CS" go by the sender. */
        if ((byte == '>' || byte == '-') && isalpha((unsigned char)key[length - 1]) &&
            memchr(word.data + i, '>', word.length - i) != NULL) {
            break;
        }
        if (isgraph(byte) && byte != '_') {
            key[length++] = (char)tolower(byte);
        }
    }
    key[length] = ' ';

    for (enum direction direction = DIRECTION_IN; direction <= DIRECTION_CS; direction++) {
        if (strstr(words[direction], key) != NULL) {
            return direction;
        }
    }
    return DIRECTION_NONE;
}

const char *direction_name(enum direction direction) {
    static const char *const names[] = {"", "in", "out", "cs"};
    return names[direction];
}
