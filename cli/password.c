#include "cli/password.h"

#include <bsd/readpassphrase.h>
#include <bsd/string.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Says what is wrong with the contents of a file, or else copies the password out of them. */
static const char *take_line(char *contents, size_t length, struct password *password) {
    if (strlen(contents) != length) {
        return "is not UTF-8 text";
    }
    if (strncmp(contents, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        contents += strlen(BYTE_ORDER_MARK);
    }

    char *end = contents + strcspn(contents, "\r\n");
    if (end[strspn(end, "\r\n\t ")] != '\0') {
        return "has more than one line";
    }

    *end = '\0';
    if (strlcpy(password->text, contents, sizeof(password->text)) > PASSWORD_MAX_BYTES) {
        return "is longer than 1024 bytes";
    }
    return end == contents ? "is empty" : NULL;
}

enum status password_read_file(const char *path, struct password *password, struct error *error) {
    /* The path is left out of these messages, in case the password was typed in its place. */
    bool is_standard_input = strcmp(path, "-") == 0;
    FILE *file = is_standard_input ? stdin : fopen(path, "re");
    if (file == NULL) {
        return error_from_errno(error, errno, "opening", "the password file");
    }

    char contents[2 * PASSWORD_MAX_BYTES] = "";
    setvbuf(file, NULL, _IONBF, 0);
    size_t length = fread(contents, 1, sizeof(contents) - 1, file);
    int code = ferror(file) ? errno : 0;
    if (!is_standard_input) {
        fclose(file);
    }

    const char *problem = take_line(contents, length, password);
    explicit_bzero(contents, sizeof(contents));
    if (code != 0) {
        return error_from_errno(error, code, "reading", "the password file");
    }
    return problem == NULL ? STATUS_OK
                           : error_set(error, STATUS_INVALID, "the password file %s", problem);
}

enum status password_ask_twice(struct password *password, struct error *error) {
    char first[2 * PASSWORD_MAX_BYTES] = "";
    char second[sizeof(first)] = "";
    bool has_asked = isatty(STDIN_FILENO) &&
                     readpassphrase("Password: ", first, sizeof(first), RPP_REQUIRE_TTY) != NULL &&
                     readpassphrase("Once more: ", second, sizeof(second), RPP_REQUIRE_TTY) != NULL;
    const char *problem = strcmp(first, second) != 0 ? "was not the same both times"
                                                     : take_line(first, strlen(first), password);
    explicit_bzero(first, sizeof(first));
    explicit_bzero(second, sizeof(second));

    if (!has_asked) {
        return error_set(error, STATUS_INVALID,
                         "there is no terminal to ask for the password; see --help for other ways");
    }
    return problem == NULL ? STATUS_OK
                           : error_set(error, STATUS_INVALID, "the password %s", problem);
}

void password_wipe(struct password *password) {
    explicit_bzero(password, sizeof(*password));
}
