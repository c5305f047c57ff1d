#include "cli/variables.h"

#include "base/bytes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

/* Of every command, since they often share one environment. A test compares it with their help. */
static const char all_flags[] =
    "advertise-address advertise-port against against-client-cert against-client-key "
    "against-password against-password-file against-port against-tls against-tls-ca "
    "against-tls-name against-user allow-anonymous as at batch batch-type chart client-cert "
    "client-key cluster-name connections connector consistency count count-cap create cursor "
    "data datacenter day decimal-mark direction-column disk-limit distinct duration encoding "
    "engine ephemeral evse except existing-tables faulted file fill follow format frame-column "
    "from from-client-cert from-client-key from-host from-password from-password-file from-port "
    "from-tls from-tls-ca from-tls-name from-user generation handshake-timeout header health "
    "host http-listen http-port id in-flight init interval io json keep keep-dropped key "
    "keyspace limit list listen load-steps map max-connections memory method name new-password "
    "new-password-file null offset outcome page-rows partitions password password-file pattern "
    "place port rack rate read-percent read-timeout-ms rejects replication report retries "
    "reverse role row-bytes salvage sample schema seed series serve set silent size "
    "slow-query-ms sort state statement station station-column step stop-with-stdin strict "
    "tables test-controls time-column time-format timeout tls tls-ca tls-cert tls-client-ca "
    "tls-key tls-name to to-client-cert to-client-key to-host to-password to-password-file "
    "to-port to-tls to-tls-ca to-tls-name to-user token token-file transaction trigger-reason "
    "ttl type undelete user users verify verify-only warm-up web-port zone ";

/* Kubernetes makes these for a Service named stationdb. */
static const char *const foreign_patterns[] = {"STATIONDB_SERVICE_*", "STATIONDB_PORT_[0-9]*"};

struct nearest {
    struct variable_name name;
    size_t distance;
};

/* How many letters must be added, removed or replaced. A wrong case counts half. */
static size_t measure_distance(const char *typed, const struct variable_name *known) {
    enum {
        EDIT = 2
    };
    size_t length = strlen(known->text);
    size_t row[sizeof(known->text)];
    for (size_t index = 0; index <= length; index++) {
        row[index] = EDIT * index;
    }

    for (; *typed != 0; typed++) {
        size_t diagonal = row[0];
        row[0] += EDIT;
        for (size_t index = 1; index <= length; index++) {
            char letter = known->text[index - 1];
            size_t replaced = diagonal + (*typed != letter) + (toupper((uint8_t)*typed) != letter);
            diagonal = row[index];
            row[index] = MIN(replaced, MIN(row[index], row[index - 1]) + EDIT);
        }
    }
    return row[length];
}

static void consider(struct nearest *nearest, const char *typed, const char *flag_name) {
    struct variable_name known = options_variable(flag_name);
    size_t distance = measure_distance(typed, &known);
    if (distance < nearest->distance) {
        *nearest = (struct nearest){known, distance};
    }
}

/* The command's own flags come first, so they win a tie. */
static struct nearest find_nearest(const struct command_line *line, const char *typed) {
    struct nearest nearest = {.distance = SIZE_MAX};
    for (size_t index = 0; index < line->flag_count; index++) {
        consider(&nearest, typed, line->flags[index].name);
    }

    char names[sizeof(all_flags)];
    memcpy(names, all_flags, sizeof(names));
    char *rest = names;
    for (const char *name; (name = strtok_r(rest, " ", &rest)) != NULL;) {
        consider(&nearest, typed, name);
    }
    return nearest;
}

static bool is_ours(const char *name) {
    for (size_t index = 0; index < ARRAY_LENGTH(foreign_patterns); index++) {
        if (fnmatch(foreign_patterns[index], name, 0) == 0) {
            return false;
        }
    }
    return fnmatch("STATIONDB_*", name, FNM_CASEFOLD) == 0;
}

void variables_warn_of_unknown(const struct command_line *line) {
    for (char **entry = environ; *entry != NULL; entry++) {
        size_t length = strcspn(*entry, "=");
        struct variable_name typed;
        snprintf(typed.text, sizeof(typed.text), "%.*s", (int)length, *entry);
        if (!is_ours(typed.text) || strlen(*entry + length) <= strlen("=")) {
            continue;
        }

        struct nearest nearest = find_nearest(line, typed.text);
        if (nearest.distance > 0) {
            fprintf(stderr, "%s: warning: %s is no setting, and is ignored; the nearest is %s\n",
                    line->command, typed.text, nearest.name.text);
        }
    }
}
